/* fallway search. */
#include <inttypes.h>

#include "programs/cli/align_scores.h"
#include "programs/cli/commands.h"
#include "programs/cli/search_output.h"

enum {
    FORMAT_TSV,
    FORMAT_PRETTY
};

static const char *const alphabets[] = {"auto", "protein", "nucleotide", NULL};

static struct {
    double evalue;
    uint64_t top;
    int format;
    const char *columns;
    bool header;
    score_arguments scores;
    uint64_t gap_existence;
    uint64_t gap_extend;
    bool has_gap_existence;
    bool has_gap_extend;
    int query_alphabet;
    int database_alphabet;
    uint64_t genetic_code;
    bool no_composition;
    uint64_t database_letters;
    bool quiet;
} arguments = {.evalue = 10};

typedef struct search_job {
    const cli *frame;
    fwy_matrix *matrix; /* if the user chose it */
    fwy_matrix *usual_matrix;
    fwy_sequences *queries;
    search_printer printer;
    fwy_search_summary summary;
} search_job;

static void search_job_close(search_job *self)
{
    fwy_matrix_close(self->matrix);
    fwy_matrix_close(self->usual_matrix);
    fwy_sequences_close(self->queries);
}

static fwy_status check_usage(const cli *frame)
{
    CLI_TRY(check_score_arguments(frame, &arguments.scores));
    if (!(arguments.evalue > 0))
        return cli_fail(FWY_BAD_ARGUMENT, "--evalue must be above 0");
    if (arguments.has_gap_existence != arguments.has_gap_extend)
        return cli_fail(FWY_BAD_ARGUMENT, "give --gap-existence and --gap-extend together");
    if (arguments.format == FORMAT_PRETTY && (arguments.columns || arguments.header))
        return cli_fail(FWY_BAD_ARGUMENT, "--columns and --header are for --format tsv");
    return FWY_OK;
}

static fwy_status open_inputs(search_job *self)
{
    const score_arguments *const scores = &arguments.scores;
    if (scores->matrix)
        CLI_TRY(fwy_matrix_open(scores->matrix, NULL, &self->matrix));
    if (scores->has_match)
        CLI_TRY(fwy_matrix_open_uniform((int)scores->match, (int)scores->mismatch, true,
                                        &self->matrix));
    CLI_TRY(fwy_matrix_open("BLOSUM62", NULL, &self->usual_matrix));
    const fwy_sequences_options how = {sizeof how, cli_reader_flags(), self->frame->engine};
    return fwy_sequences_open(cli_operand(self->frame, 0), &how, &self->queries);
}

static fwy_status search_into(search_job *self, FILE *file)
{
    const fwy_search_options options = {
        .struct_size = sizeof options,
        .flags = arguments.no_composition ? FWY_SEARCH_NO_COMPOSITION : 0,
        .evalue = arguments.evalue,
        .top = arguments.top,
        .matrix = self->matrix,
        .gap_existence = (int32_t)arguments.gap_existence,
        .gap_extend = (int32_t)arguments.gap_extend,
        .query_alphabet = (fwy_alphabet)arguments.query_alphabet,
        .database_alphabet = (fwy_alphabet)arguments.database_alphabet,
        .genetic_code = arguments.genetic_code,
        .database_letters = arguments.database_letters,
        .reader_flags = cli_reader_flags() | FWY_READER_MAP,
        .summary = &self->summary,
    };
    self->printer.queries = self->queries;
    self->printer.matrix = self->matrix ? self->matrix : self->usual_matrix;
    self->printer.file = file;
    if (arguments.header)
        search_print_header(&self->printer);
    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    CLI_TRY(fwy_buffer_open_sink(search_print, &self->printer, &sink));
    const fwy_status status =
        fwy_search_file(self->frame->engine, self->queries, cli_operand(self->frame, 1), &options,
                        sink, self->frame->call);
    const char *const message = fwy_error_message();
    if (status == FWY_BAD_INPUT && strstr(message, "give the query alphabet"))
        return cli_fail(status, "%s with --query-alphabet", message);
    if (status == FWY_BAD_INPUT && strstr(message, "give the database alphabet"))
        return cli_fail(status, "%s with --database-alphabet", message);
    return status;
}

static void print_summary(const search_job *self)
{
    const fwy_search_summary *const done = &self->summary;
    const size_t query_count = fwy_sequences_count(self->queries);
    if (query_count == 0 || done->target_count == 0) {
        cli_warn("%s holds no sequences",
                 cli_input_name(cli_operand(self->frame, query_count > 0)));
        return;
    }
    char scores[32];
    snprintf(scores, sizeof scores, "scores %" PRId32 "/%" PRId32, done->match, done->mismatch);
    if (!arguments.quiet)
        cli_warn("%zu %s %s against %" PRIu64 " %s %s (%" PRIu64 " letters), %s, gaps %" PRId32
                 "/%" PRId32 ": %" PRIu64 " %s",
                 query_count, alphabets[done->query_alphabet],
                 query_count == 1 ? "query" : "queries", done->target_count,
                 alphabets[done->database_alphabet], done->target_count == 1 ? "target" : "targets",
                 done->database_letters, done->matrix ? done->matrix : scores, done->gap_existence,
                 done->gap_extend, done->hit_count, done->hit_count == 1 ? "hit" : "hits");
}

static fwy_status run(const cli *frame)
{
    SCOPED(search_job_close)
    search_job self = {frame, .printer = {arguments.format == FORMAT_PRETTY},
                       .summary = {sizeof self.summary}};
    CLI_TRY(check_usage(frame));
    CLI_TRY(search_choose_columns(&self.printer, arguments.columns ? arguments.columns : "std"));
    CLI_TRY(open_inputs(&self));
    cli_output output;
    CLI_TRY(cli_output_open(frame->output_path, &output));
    CLI_TRY(cli_output_close(&output, search_into(&self, output.file)));
    print_summary(&self);
    return FWY_OK;
}

const cli_command search_command = {
    .name = "search",
    .usage = "QUERIES [DATABASE]",
    .summary = "find the relatives of sequences in a database, with E-values",
    .description =
        "QUERIES and DATABASE are FASTA or FASTQ, and may be compressed. Each may be\n"
        "protein or nucleotides, which are translated in six frames if the other is\n"
        "protein. Every alignment is exact, and the database needs no index.\n"
        "\n"
        "The output is BLAST's table: qseqid sseqid pident length mismatch gapopen\n"
        "qstart qend sstart send evalue bitscore. As in BLAST, a gap of k letters costs\n"
        "EXISTENCE + k * EXTEND.",
    .examples = "fallway search queries.fa uniprot.fa.gz --evalue 1e-3 --top 50\n"
                "fallway search proteins.fa genome.fa --genetic-code 11 --format pretty\n"
                "fallway search reads.fq genes.fa --top 1 --columns qseqid,stitle,evalue",
    .options =
        (const option_spec[]){
            {"evalue", "X", "keep hits whose E-value is at most X; 10 by default",
             .real = &arguments.evalue},
            {"top", "N", "keep each query's best N hits; all by default", .number = &arguments.top,
             .least = 1},
            {"format", "FORMAT", "tsv (the default), or pretty for the alignments",
             .choice = &arguments.format, .choices = (const char *const[]){"tsv", "pretty", NULL}},
            {"columns", "A,B",
             "std for the usual twelve, any of those, and score, nident, positive, ppos, gaps, "
             "qlen, slen, qcovhsp, qframe, sframe, sstrand, qseq, sseq and stitle",
             .text = &arguments.columns},
            {"header", NULL, "name the columns in a first line", .flag = &arguments.header},
            {"matrix", "NAME|FILE", "BLOSUM45, 50, 62 (the default), 80 or 90, or PAM30, 70 or 250",
             .text = &arguments.scores.matrix},
            {"match", "N", "the score of equal nucleotides, with --mismatch; 2 by default",
             .real = &arguments.scores.match, .given = &arguments.scores.has_match},
            {"mismatch", "N", "the score of different ones; -3 by default",
             .real = &arguments.scores.mismatch, .given = &arguments.scores.has_mismatch},
            {"gap-existence", "N",
             "BLAST's -gapopen, with --gap-extend; by default 11 with BLOSUM62, and 5 for "
             "nucleotides",
             .number = &arguments.gap_existence, .most = INT32_MAX,
             .given = &arguments.has_gap_existence},
            {"gap-extend", "N", "likewise 1, and 2 for nucleotides",
             .number = &arguments.gap_extend, .least = 1, .most = INT32_MAX,
             .given = &arguments.has_gap_extend},
            {"query-alphabet", "KIND",
             "protein or nucleotide; by default auto, which tells it from the letters",
             .choice = &arguments.query_alphabet, .choices = alphabets},
            {"database-alphabet", "KIND", "the same for the database",
             .choice = &arguments.database_alphabet, .choices = alphabets},
            {"genetic-code", "N", "translate with NCBI's table N; 1 by default",
             .number = &arguments.genetic_code, .least = 1, .most = UINT32_MAX},
            {"no-composition", NULL, "do not correct E-values for biased composition",
             .flag = &arguments.no_composition},
            {"database-letters", "N", "give the E-values of a whole database of N letters",
             .number = &arguments.database_letters, .least = 1},
            {"quiet", NULL, "do not say what was searched", 'q', .flag = &arguments.quiet},
            {0},
        },
    .least_operands = 1,
    .most_operands = 2,
    .has_output = true,
    .run = run,
};
