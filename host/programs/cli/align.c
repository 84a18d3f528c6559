/* fallway align. */
#include <stdlib.h>
#include <string.h>

#include "programs/cli/align_output.h"
#include "programs/cli/align_scores.h"
#include "programs/cli/commands.h"

#define MODE_VITERBI (FWY_ALIGN_INFIX + 1)

static struct {
    int mode;
    int format;
    score_arguments scores;
    uint64_t open;
    uint64_t extend;
    bool has_gap_cost;
    uint64_t top;
    double min_score;
    bool has_min_score;
    bool both_strands;
    bool all_sites;
    bool iupac;
    bool pairs;
    bool cigar;
    bool aligned;
    bool header;
} arguments = {.scores = {.match = 5, .mismatch = -4}, .open = 11, .extend = 1};

typedef struct align_job {
    const cli *frame;
    fwy_align_options options;
    fwy_matrix *matrix;
    fwy_sequences *queries;
    fwy_profiles *profiles;
    fwy_sequences *targets;
    uint64_t *pair_starts;
} align_job;

static fwy_status check_usage(const cli *frame)
{
    CLI_TRY(check_score_arguments(frame, &arguments.scores));
    if (arguments.iupac && arguments.scores.matrix)
        return cli_fail(FWY_BAD_ARGUMENT, "--iupac takes --match and --mismatch, not --matrix");
    if (arguments.mode == MODE_VITERBI && arguments.pairs)
        return cli_fail(FWY_BAD_ARGUMENT, "--pairs is for sequences, not for profiles");
    return FWY_OK;
}

static bool has_letters(const fwy_sequences *sequences)
{
    for (size_t index = 0; index < fwy_sequences_count(sequences); index++)
        if (fwy_sequences_get(sequences, index).length > 0)
            return true;
    return false;
}

/* The library trusts a caller that gives it a matrix. But --match says nothing of the alphabet, so
 * nucleotides against protein must be caught here. */
static fwy_status open_uniform_matrix(align_job *self)
{
    const bool has_nucleotide_queries =
        self->queries && fwy_sequences_are_nucleotides(self->queries);
    const bool has_nucleotide_targets = fwy_sequences_are_nucleotides(self->targets);
    if (self->queries && has_nucleotide_queries != has_nucleotide_targets &&
        has_letters(self->queries) && has_letters(self->targets))
        return cli_fail(FWY_BAD_INPUT,
                        "the %s look like nucleotides and the %s like protein: translate the one, "
                        "or give --matrix in place of --match if they are of one kind",
                        has_nucleotide_queries ? "queries" : "targets",
                        has_nucleotide_queries ? "targets" : "queries");
    return fwy_matrix_open_uniform((int)arguments.scores.match, (int)arguments.scores.mismatch,
                                   has_nucleotide_queries && has_nucleotide_targets, &self->matrix);
}

static fwy_status open_iupac_matrix(align_job *self)
{
    if (has_letters(self->targets) && !fwy_sequences_are_nucleotides(self->targets))
        return cli_fail(FWY_BAD_INPUT,
                        "--iupac is for nucleotides, and the targets look like protein");
    for (size_t index = 0; self->queries && index < fwy_sequences_count(self->queries); index++) {
        const fwy_sequence query = fwy_sequences_get(self->queries, index);
        for (size_t place = 0; place < query.length; place++)
            if (!strchr("ACGTURYMKSWHBVDNXI", query.letters[place]))
                return cli_fail(FWY_BAD_INPUT,
                                "--iupac is for nucleotides, and %s has the letter %c", query.id,
                                query.letters[place]);
    }
    return fwy_matrix_open_iupac((int)arguments.scores.match, (int)arguments.scores.mismatch,
                                 &self->matrix);
}

static fwy_status open_inputs(align_job *self)
{
    const char *const queries = cli_operand(self->frame, 0);
    const fwy_sequences_options how = {sizeof how, cli_reader_flags(), self->frame->engine};
    if (arguments.scores.matrix)
        CLI_TRY(fwy_matrix_open(arguments.scores.matrix, NULL, &self->matrix));
    CLI_TRY(arguments.mode == MODE_VITERBI ? fwy_profiles_open(queries, NULL, &self->profiles)
                                           : fwy_sequences_open(queries, &how, &self->queries));
    CLI_TRY(fwy_sequences_open(cli_operand(self->frame, 1), &how, &self->targets));
    const bool has_no_queries = self->queries && fwy_sequences_count(self->queries) == 0;
    if (has_no_queries || fwy_sequences_count(self->targets) == 0)
        cli_warn("%s holds no sequences",
                 cli_input_name(cli_operand(self->frame, !has_no_queries)));
    if (arguments.iupac)
        return open_iupac_matrix(self);
    return arguments.scores.has_match ? open_uniform_matrix(self) : FWY_OK;
}

static fwy_align_options options_of(const align_job *self)
{
    /* SAM's primary line is a query's best, so its hits must come sorted. */
    const bool needs_sorting = arguments.format == ALIGN_SAM && !arguments.pairs && !arguments.top;
    return (fwy_align_options){
        .struct_size = sizeof(fwy_align_options),
        .mode = self->profiles ? FWY_ALIGN_LOCAL : (fwy_align_mode)arguments.mode,
        .matrix = self->matrix,
        .gap_open = arguments.has_gap_cost ? (int32_t)arguments.open : 0,
        .gap_extend = arguments.has_gap_cost ? (int32_t)arguments.extend : 0,
        .has_gap_costs = arguments.has_gap_cost,
        .traceback = arguments.cigar || arguments.aligned || arguments.all_sites ||
                     arguments.format != ALIGN_TSV,
        .both_strands = arguments.both_strands,
        .has_min_score = arguments.has_min_score,
        .min_score = arguments.min_score,
        .top = needs_sorting ? SIZE_MAX : arguments.top,
        .flags = arguments.all_sites ? FWY_ALIGN_ALL_SITES : 0,
    };
}

static fwy_sequence member_of_pair(const align_job *self, size_t index)
{
    return fwy_sequences_get(index % 2 ? self->targets : self->queries, index / 2);
}

static fwy_status align_pairs(align_job *self, fwy_buffer *sink)
{
    const size_t count = fwy_sequences_count(self->queries);
    if (count != fwy_sequences_count(self->targets))
        return cli_fail(FWY_BAD_INPUT, "--pairs needs as many targets as queries, not %zu and %zu",
                        fwy_sequences_count(self->targets), count);
    SCOPED_HANDLE(fwy_buffer) letters = NULL;
    CLI_TRY(fwy_buffer_open(&letters));
    uint64_t *const starts = self->pair_starts = calloc(2 * count + 1, sizeof *starts);
    if (!starts)
        return cli_fail_no_memory();
    for (size_t index = 0; index < 2 * count; index++)
        starts[index + 1] = starts[index] + member_of_pair(self, index).length;
    void *data;
    CLI_TRY(fwy_buffer_resize(letters, starts[2 * count], &data));
    for (size_t index = 0; index < 2 * count; index++) {
        const fwy_sequence member = member_of_pair(self, index);
        if (member.length > 0)
            memcpy((char *)data + starts[index], member.letters, member.length);
    }
    return fwy_align_pairs(self->frame->engine, fwy_from_buffer(letters), starts, count,
                           &self->options, sink, self->frame->call);
}

static fwy_status align_into(align_job *self, fwy_buffer *sink)
{
    const cli *const frame = self->frame;
    if (arguments.pairs)
        return align_pairs(self, sink);
    if (self->profiles)
        return fwy_align_profiles(frame->engine, self->profiles, self->targets, &self->options,
                                  sink, frame->call);
    return fwy_align(frame->engine, self->queries, self->targets, &self->options, sink,
                     frame->call);
}

static fwy_status run_job(align_job *self)
{
    CLI_TRY(check_usage(self->frame));
    CLI_TRY(open_inputs(self));
    self->options = options_of(self);
    if (self->profiles && self->options.traceback)
        return cli_fail(FWY_BAD_ARGUMENT, "--mode viterbi gives scores only, as TSV");
    cli_output output;
    CLI_TRY(cli_output_open(self->frame->output_path, &output));
    align_printer printer = {
        .format = (align_format)arguments.format,
        .has_header = arguments.header,
        .has_strands = arguments.both_strands,
        .has_alignments = self->options.traceback,
        .has_rows = arguments.aligned,
        .has_scores = arguments.pairs,
        .queries = self->queries,
        .profiles = self->profiles,
        .targets = self->targets,
        .file = output.file,
    };
    SCOPED_HANDLE(fwy_buffer) sink = NULL;
    fwy_status status = fwy_buffer_open_sink(align_print, &printer, &sink);
    if (status == FWY_OK)
        status = align_print_begin(&printer);
    if (status == FWY_OK)
        status = align_into(self, sink);
    align_print_end(&printer, status);
    return cli_output_close(&output, status);
}

static fwy_status run(const cli *frame)
{
    align_job self = {.frame = frame};
    const fwy_status status = run_job(&self);
    fwy_matrix_close(self.matrix);
    fwy_sequences_close(self.queries);
    fwy_profiles_close(self.profiles);
    fwy_sequences_close(self.targets);
    free(self.pair_starts);
    return status;
}

const cli_command align_command = {
    .name = "align",
    .usage = "QUERIES [TARGETS]\n"
             "--mode viterbi PROFILES [TARGETS]",
    .summary = "align sequences, or score them against profiles",
    .description =
        "QUERIES and TARGETS are FASTA or FASTQ, and PROFILES is HMMER3 text; any may be\n"
        "compressed. Each line of output is query id, target id and score.\n"
        "\n"
        "A gap of k letters costs OPEN + (k - 1) * EXTEND, as in parasail and EMBOSS.\n"
        "BLAST charges OPEN + k * EXTEND, so its 11 and 1 are --open 12 --extend 1 here.",
    .examples =
        "fallway align query.fa uniprot.fa.gz --top 10 --format pretty\n"
        "fallway align reads.fq amplicons.fa --both-strands --top 1 --format sam\n"
        "fallway align primers.fa genome.fa --mode infix --iupac --all-sites --min-score 70\n"
        "fallway align --mode viterbi Pkinase.hmm proteins.fa --min-score 20",
    .options =
        (const option_spec[]){
            {"mode", "MODE",
             "local (the default), global, semiglobal, infix (the whole query, anywhere in the "
             "target) or viterbi",
             .choice = &arguments.mode,
             .choices =
                 (const char *const[]){"local", "global", "semiglobal", "infix", "viterbi", NULL}},
            {"matrix", "NAME|FILE",
             "BLOSUM45, 50, 62, 80 or 90, PAM30, 70 or 250, NUC.4.4, or a file in NCBI's format; "
             "by default BLOSUM62, or NUC.4.4 for nucleotides",
             .text = &arguments.scores.matrix},
            {"match", "N", "the score of equal letters, in place of a matrix",
             .real = &arguments.scores.match, .given = &arguments.scores.has_match},
            {"mismatch", "N", "the score of different letters, such as -3",
             .real = &arguments.scores.mismatch, .given = &arguments.scores.has_mismatch},
            {"open", "N", "the cost of a gap's first letter; 11 by default",
             .number = &arguments.open, .most = INT32_MAX, .given = &arguments.has_gap_cost},
            {"extend", "N", "the cost of each further one; 1 by default",
             .number = &arguments.extend, .most = INT32_MAX, .given = &arguments.has_gap_cost},
            {"top", "N", "keep each query's best N hits, best first", .number = &arguments.top,
             .least = 1},
            {"min-score", "X", "keep hits that score at least X", .real = &arguments.min_score,
             .given = &arguments.has_min_score},
            {"all-sites", NULL,
             "give every site that has --min-score and overlaps no better one; implies --cigar",
             .flag = &arguments.all_sites},
            {"iupac", NULL,
             "let a query's R, Y, N and so on match the bases that they stand for; the scores are "
             "5 "
             "and -4 unless --match and --mismatch are given",
             .flag = &arguments.iupac},
            {"both-strands", NULL,
             "also try each query's reverse complement, and add a last column of + or -",
             .flag = &arguments.both_strands},
            {"pairs", NULL, "align the first query with the first target, and so on",
             .flag = &arguments.pairs},
            {"cigar", NULL,
             "add start and end on query and target (from 1), CIGAR, percent identity, gaps and "
             "gap columns",
             .flag = &arguments.cigar},
            {"aligned", NULL, "add those, and then both aligned strings",
             .flag = &arguments.aligned},
            {"header", NULL, "name the columns in a first line", .flag = &arguments.header},
            {"format", "FORMAT", "tsv (the default), sam or pretty", .choice = &arguments.format,
             .choices = (const char *const[]){"tsv", "sam", "pretty", NULL}},
            {0},
        },
    .least_operands = 1,
    .most_operands = 2,
    .has_output = true,
    .run = run,
};
