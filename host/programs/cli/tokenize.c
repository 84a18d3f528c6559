/* fallway tokenize, detokenize and vocab build. */
#include <inttypes.h>
#include <sys/stat.h>

#include "programs/cli/commands.h"
#include "programs/cli/document_options.h"
#include "programs/cli/id_file.h"
#include "programs/cli/job.h"
#include "programs/cli/progress.h"
#include "support/util.h"

static struct {
    int format;
    bool count;
    bool skip_special;
} arguments;

typedef struct tokenize_job {
    const cli *frame;
    fwy_vocab *vocab;
    fwy_corpus_options options;
    cli_output output;
    id_writer writer;
    uint64_t document_length; /* so far */
    uint64_t skipped;
} tokenize_job;

typedef fwy_status job_fn(tokenize_job *self);

static fwy_status open_vocab(tokenize_job *self)
{
    return document_options_open_vocab(self->frame, &self->vocab);
}

/* The output is opened only once `prepare` has found nothing wrong. */
static fwy_status run_job(const cli *frame, job_fn *prepare, job_fn *write)
{
    tokenize_job self = {frame};
    fwy_status status = prepare(&self);
    if (status == FWY_OK)
        status = cli_output_open(frame->output_path, &self.output);
    if (status == FWY_OK)
        status = cli_output_close(&self.output, write(&self));
    fwy_vocab_close(self.vocab);
    return status;
}

/* ---- tokenize ------------------------------------------------------------------------------- */

static void note_skipped(void *context, const char *message)
{
    ((tokenize_job *)context)->skipped++;
    cli_warn("skipped %s", message);
}

static fwy_status prepare_tokenize(tokenize_job *self)
{
    if (arguments.count && arguments.format != ID_FORMAT_DECIMAL)
        return cli_fail(FWY_BAD_ARGUMENT, "--count and --format cannot go together");
    struct stat about;
    for (const char *const *path = job_inputs(); *path; path++)
        if (!cli_is_standard(*path) && stat(*path, &about) == 0 && S_ISDIR(about.st_mode))
            return cli_fail(FWY_IO_ERROR, "%s: Is a directory; `fallway corpus` reads those",
                            *path);
    CLI_TRY(open_vocab(self));
    fwy_corpus_options *const options = &self->options;
    CLI_TRY(document_options_read(self->vocab, options));
    if (arguments.format == ID_FORMAT_U16 && fwy_vocab_id_count(self->vocab) > UINT16_MAX + 1)
        return cli_fail(FWY_BAD_ARGUMENT,
                        "%s has ids up to %" PRIu32 ", too large for u16; use u32",
                        document_values.vocab, fwy_vocab_id_count(self->vocab) - 1);
    if (arguments.format == ID_FORMAT_U16 && options->eod > UINT16_MAX)
        return cli_fail(FWY_BAD_ARGUMENT, "--eod must be at most %d", UINT16_MAX);
    /* A count has no boundary that the text could forge, so its end id is one that none can give.
     */
    if (arguments.count && document_values.end_token)
        options->eod = UINT32_MAX;
    options->skipped = note_skipped;
    options->context = self;
    return FWY_OK;
}

static bool write_document(tokenize_job *self, const uint32_t *ids, uint64_t length, bool has_ended)
{
    if (!arguments.count)
        return id_writer_write(&self->writer, ids, length * sizeof *ids) &&
               (!has_ended || id_writer_end_document(&self->writer));
    self->document_length += length;
    if (has_ended) {
        fprintf(self->output.file, "%" PRIu64 "\n", self->document_length);
        self->document_length = 0;
    }
    return true;
}

static bool write_documents(void *context, const fwy_documents *batch)
{
    tokenize_job *const self = context;
    const uint64_t *const bounds = batch->offsets;
    for (size_t i = 0; i < batch->count; i++)
        if (!write_document(self, batch->ids + bounds[i], bounds[i + 1] - bounds[i],
                            i + 1 < batch->count || !batch->is_unfinished))
            return false;
    /* Someone may be waiting for the answer before they send the next line. */
    fflush(self->output.file);
    return true;
}

static fwy_status write_ids(tokenize_job *self)
{
    progress_count_bytes();
    fwy_status status = id_writer_open(&self->writer, &self->output, (id_format)arguments.format);
    if (status == FWY_OK)
        status = fwy_corpus_tokenize(self->frame->engine, self->vocab, job_inputs(), &self->options,
                                     write_documents, self, self->frame->call);
    if (status == FWY_OK && self->skipped > 0)
        cli_warn("bad records skipped: %" PRIu64, self->skipped);
    return id_writer_close(&self->writer, status);
}

static fwy_status run_tokenize(const cli *frame)
{
    return run_job(frame, prepare_tokenize, write_ids);
}

// clang-format off
#define FORMAT_OPTION \
    {"format", "FORMAT", "decimal (an id a line; the default), rows (a document a line), " \
     "little-endian u16 or u32, or npy", .choice = &arguments.format, .choices = id_format_names}
// clang-format on

const cli_command tokenize_command = {
    .name = "tokenize",
    .usage = "--vocab FILE [FILE...]",
    .summary = "turn text into a model's token ids",
    .description = "Each file is one document, unless --lines or --jsonl is given. No id is added\n"
                   "before or after a document, but for that of --eod. A file may be\n"
                   "compressed.",
    .examples = "fallway tokenize --vocab tokenizer.json notes.txt\n"
                "fallway tokenize --vocab cl100k_base.tiktoken --encoding cl100k --count *.md\n"
                "fallway tokenize --vocab gpt2.json --jsonl text --eod 50256 --format u16 a.jsonl",
    .options = (const option_spec[]){DOCUMENT_OPTIONS,
                                     FORMAT_OPTION,
                                     {"count", NULL, "print the number of ids of each document",
                                      .flag = &arguments.count},
                                     {0}},
    .most_operands = CLI_ANY_NUMBER,
    .has_output = true,
    .run = run_tokenize,
};

/* ---- detokenize ----------------------------------------------------------------------------- */

static fwy_status write_text(tokenize_job *self)
{
    const fwy_detokenize_options options = {
        sizeof options, arguments.skip_special ? FWY_DETOKENIZE_SKIP_SPECIAL : 0};
    return id_file_decode(self->frame, cli_operand(self->frame, 0), (id_format)arguments.format,
                          self->vocab, &options, &self->output);
}

static fwy_status run_detokenize(const cli *frame)
{
    return run_job(frame, open_vocab, write_text);
}

const cli_command detokenize_command = {
    .name = "detokenize",
    .usage = "--vocab FILE [FILE]",
    .summary = "turn token ids back into text",
    .description = "Decimal ids may be parted by white space or commas. A .npy needs no --format.",
    .examples = "echo 15496 995 | fallway detokenize --vocab gpt2.json\n"
                "fallway detokenize --vocab gpt2.json --format u16 train.bin -o train.txt",
    .options =
        (const option_spec[]){
            VOCAB_OPTIONS,
            FORMAT_OPTION,
            {"skip-special", NULL, "give no text for special tokens",
             .flag = &arguments.skip_special},
            {0},
        },
    .most_operands = 1,
    .has_output = true,
    .run = run_detokenize,
};

/* ---- vocab build ---------------------------------------------------------------------------- */

static fwy_status open_tokens(tokenize_job *self)
{
    const fwy_vocab_options options = {.struct_size = sizeof options, .token_list = true};
    return fwy_vocab_open(cli_operand(self->frame, 0), &options, &self->vocab);
}

static fwy_status write_dat(tokenize_job *self)
{
    return fwy_vocab_write_dat(self->frame->engine, self->vocab, self->output.sink,
                               self->frame->call);
}

static fwy_status run_vocab_build(const cli *frame)
{
    return run_job(frame, open_tokens, write_dat);
}

const cli_command vocab_build_command = {
    .name = "vocab build",
    .usage = "[TOKENS] -o FILE.dat",
    .summary = "make a Crayon .dat for greedy tokenizing",
    .description = "TOKENS is a JSON array of strings, a JSON object of tokens and their ids, an\n"
                   "RWKV vocabulary, or text with a token on each line, counted from id 0.",
    .examples = "fallway vocab build tokens.json -o tokens.dat",
    .most_operands = 1,
    .has_output = true,
    .run = run_vocab_build,
};
