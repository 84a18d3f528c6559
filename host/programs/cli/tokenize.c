/* fallway tokenize, detokenize and vocab build. */
#include <inttypes.h>
#include <stdlib.h>
#include <wchar.h>

#include "programs/cli/commands.h"
#include "programs/cli/documents.h"
#include "programs/cli/id_file.h"
#include "support/util.h"

static struct {
    const char *vocab;
    const char *encoding;
    bool lowercase;
    bool keep_case;
    uint64_t unknown_id;
    bool has_unknown_id;
    int special;
    int format;
    bool lines;
    const char *field;
    const char *end_token;
    bool count;
} arguments;

typedef struct tokenize_job {
    const cli *frame;
    fwy_vocab *vocab;
    fwy_tokenize_options options;
    uint32_t end_id;
    bool guards_end_id; /* no document may contain it */
    const char *path;   /* of the file that is being read as a stream */
    cli_output output;
    id_writer writer;
    fwy_buffer *ids;
    uint64_t *id_offsets;
} tokenize_job;

typedef fwy_status job_fn(tokenize_job *self);

static fwy_status open_vocab(tokenize_job *self)
{
    if (!arguments.vocab)
        return cli_fail(FWY_BAD_ARGUMENT, "name a vocabulary with --vocab FILE");
    if (cli_is_standard(arguments.vocab) && cli_reads_standard_input(self->frame))
        return cli_fail(FWY_BAD_ARGUMENT,
                        "the vocabulary and the input cannot both be standard input");
    const fwy_vocab_options options = {.struct_size = sizeof options,
                                       .encoding = arguments.encoding,
                                       .lowercase = arguments.lowercase,
                                       .has_unknown_id = arguments.has_unknown_id,
                                       .unknown_id = (uint32_t)arguments.unknown_id,
                                       .flags = arguments.keep_case ? FWY_VOCAB_KEEP_CASE : 0};
    return fwy_vocab_open(arguments.vocab, &options, &self->vocab);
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
    free(self.id_offsets);
    fwy_buffer_close(self.ids);
    fwy_vocab_close(self.vocab);
    return status;
}

/* ---- tokenize ------------------------------------------------------------------------------- */

static fwy_status find_end_id(tokenize_job *self)
{
    const char *const token = arguments.end_token;
    if (token[0] == '\0' || token[strspn(token, "0123456789")] != '\0')
        return fwy_vocab_find(self->vocab, token, strlen(token), &self->end_id);
    const uint64_t id = strtoull(token, NULL, 10);
    const uint32_t most = arguments.format == ID_FORMAT_U16 ? UINT16_MAX : UINT32_MAX;
    if (id > most)
        return cli_fail(FWY_BAD_ARGUMENT, "--eod must be at most %" PRIu32, most);
    self->end_id = (uint32_t)id;
    return FWY_OK;
}

static fwy_status prepare_tokenize(tokenize_job *self)
{
    if (arguments.lines && arguments.field)
        return cli_fail(FWY_BAD_ARGUMENT, "--lines and --jsonl cannot go together");
    if (arguments.count && arguments.format != ID_FORMAT_DECIMAL)
        return cli_fail(FWY_BAD_ARGUMENT, "--count and --format cannot go together");
    CLI_TRY(open_vocab(self));
    if (arguments.format == ID_FORMAT_U16 && fwy_vocab_id_count(self->vocab) > UINT16_MAX + 1)
        return cli_fail(FWY_BAD_ARGUMENT,
                        "%s has ids up to %" PRIu32 ", too large for u16; use u32", arguments.vocab,
                        fwy_vocab_id_count(self->vocab) - 1);
    self->options =
        (fwy_tokenize_options){sizeof self->options, (fwy_special_tokens)arguments.special};
    if (!arguments.end_token)
        return FWY_OK;
    /* A document that mentions the end token must not seem to end there. */
    self->guards_end_id = arguments.special != FWY_SPECIAL_ALLOW && !arguments.count;
    if (arguments.special == FWY_SPECIAL_DEFAULT)
        self->options.special = FWY_SPECIAL_AS_TEXT;
    return find_end_id(self);
}

#define FORGED_END                                                                             \
    "the text itself gives the id of --eod, which would end the document early; choose an id " \
    "that text cannot give, or pass --special allow"

/* An end token that is not special, as in any greedy vocabulary, cannot be taken as text. */
static bool forges_end(const tokenize_job *self, const void *ids, size_t count)
{
    _Static_assert(sizeof(wchar_t) == sizeof(uint32_t), "wmemchr searches ids");
    return self->guards_end_id && count > 0 && wmemchr(ids, (wchar_t)self->end_id, count);
}

/* `count` is the number of its ids, which under --count have not been written. */
static fwy_status end_document(tokenize_job *self, uint64_t count)
{
    if (arguments.count) {
        fprintf(self->output.file, "%" PRIu64 "\n", count + (arguments.end_token != NULL));
        return FWY_OK;
    }
    if (arguments.end_token && !id_writer_write(&self->writer, &self->end_id, sizeof self->end_id))
        return FWY_IO_ERROR;
    return id_writer_end_document(&self->writer) ? FWY_OK : FWY_IO_ERROR;
}

static fwy_status write_batch(tokenize_job *self, document_batch batch)
{
    const uint64_t *const bounds = self->id_offsets;
    const void *data = NULL;
    if (self->ids)
        CLI_TRY(fwy_buffer_view(self->ids, &data, self->frame->call));
    for (size_t i = 0; i < batch.count; i++) {
        const uint64_t length = bounds[i + 1] - bounds[i];
        const uint32_t *const ids = data ? (const uint32_t *)data + bounds[i] : NULL;
        if (ids && forges_end(self, ids, length))
            return cli_fail(FWY_BAD_INPUT, "%s:%" PRIu64 ": " FORGED_END, batch.file_name,
                            batch.lines[i]);
        if (ids && !id_writer_write(&self->writer, ids, length * sizeof *ids))
            return FWY_IO_ERROR;
        CLI_TRY(end_document(self, length));
    }
    return FWY_OK;
}

/* The library does not say which document is bad, so halves of the batch are tried to find it. */
static fwy_status tokenize_batch(void *context, document_batch batch)
{
    tokenize_job *const self = context;
    free(self->id_offsets);
    self->id_offsets = malloc((batch.count + 1) * sizeof *self->id_offsets);
    if (!self->id_offsets)
        return cli_fail_no_memory();
    for (size_t left = batch.count; left > 0; batch.count = min_u64(batch.count, left)) {
        const fwy_status status = fwy_tokenize_batch(
            self->frame->engine, self->vocab, batch.text, batch.offsets, batch.count,
            &self->options, self->ids, self->id_offsets, self->frame->call);
        if (status == FWY_BAD_INPUT && batch.count == 1)
            return cli_fail(status, "%s:%" PRIu64 ": %s", batch.file_name, batch.lines[0],
                            fwy_error_message());
        if (status == FWY_BAD_INPUT) {
            batch.count /= 2;
            continue;
        }
        CLI_TRY(status == FWY_OK ? write_batch(self, batch) : status);
        batch.offsets += batch.count;
        batch.lines += batch.count;
        left -= batch.count;
    }
    return FWY_OK;
}

/* The sink for a file that is one document. */
static bool take_ids(void *context, const void *ids, size_t size)
{
    tokenize_job *const self = context;
    if (forges_end(self, ids, size / sizeof(uint32_t))) {
        cli_print_failure("%s: " FORGED_END,
                          cli_is_standard(self->path) ? "standard input" : self->path);
        return false;
    }
    if (!arguments.count)
        return id_writer_write(&self->writer, ids, size);
    self->writer.count += size / sizeof(uint32_t);
    return true;
}

static fwy_status tokenize_file(tokenize_job *self, const char *path)
{
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    CLI_TRY(fwy_tokenize_stream_open(self->frame->engine, self->vocab, &self->options, &stream));
    self->path = path;
    const uint64_t before = self->writer.count;
    CLI_TRY(cli_feed(self->frame, CLI_INPUT_TEXT, path, stream, self->ids));
    return end_document(self, self->writer.count - before);
}

static fwy_status tokenize_files(tokenize_job *self)
{
    const bool has_lines = arguments.lines || arguments.field;
    if (!has_lines)
        CLI_TRY(fwy_buffer_open_sink(take_ids, self, &self->ids));
    else if (!arguments.count)
        CLI_TRY(fwy_buffer_open(&self->ids));
    for (size_t i = 0; i < max_u64(self->frame->operand_count, 1); i++) {
        const char *const path = cli_operand(self->frame, i);
        CLI_TRY(has_lines ? documents_read(path, arguments.field, tokenize_batch, self)
                          : tokenize_file(self, path));
    }
    return FWY_OK;
}

static fwy_status write_ids(tokenize_job *self)
{
    fwy_status status = id_writer_open(&self->writer, &self->output, (id_format)arguments.format);
    if (status == FWY_OK)
        status = tokenize_files(self);
    return id_writer_close(&self->writer, status);
}

static fwy_status run_tokenize(const cli *frame)
{
    return run_job(frame, prepare_tokenize, write_ids);
}

// clang-format off
#define SHARED_OPTIONS                                                                           \
    {"vocab", "FILE", "a Crayon .dat or JSON, an RWKV vocabulary, a vocab.txt, a .tiktoken file " \
     "or a tokenizer.json, gzipped or not", .text = &arguments.vocab, .is_single = true},        \
    {"encoding", "NAME", "for a .tiktoken file: r50k, cl100k or o200k",                          \
     .text = &arguments.encoding},                                                               \
    {"lowercase", NULL, "for a vocab.txt: the model is uncased; by default its "                 \
     "tokenizer_config.json or its tokens decide", .flag = &arguments.lowercase},                \
    {"no-lowercase", NULL, "for a vocab.txt: the model is cased", .flag = &arguments.keep_case}, \
    {"format", "FORMAT", "decimal (an id a line; the default), rows (a document a line), "       \
     "little-endian u16 or u32, or npy", .choice = &arguments.format, .choices = id_format_names}
// clang-format on

const cli_command tokenize_command = {
    .name = "tokenize",
    .usage = "--vocab FILE [FILE...]",
    .summary = "turn text into a model's token ids",
    .description = "Each file is one document, unless --lines or --jsonl is given. No id is added\n"
                   "before or after a document, but for that of --eod. A gzipped file is\n"
                   "decompressed.",
    .examples = "fallway tokenize --vocab tokenizer.json notes.txt\n"
                "fallway tokenize --vocab cl100k_base.tiktoken --encoding cl100k --count *.md\n"
                "fallway tokenize --vocab gpt2.json --jsonl text --eod 50256 --format u16 a.jsonl",
    .options =
        (const option_spec[]){
            SHARED_OPTIONS,
            {"lines", NULL, "each line is a document", .flag = &arguments.lines},
            {"jsonl", "FIELD", "each line is a JSON object, and this field of it a document",
             .text = &arguments.field},
            {"eod", "ID", "end each document with this id, or with the token of this text",
             .text = &arguments.end_token},
            {"count", NULL, "print the number of ids of each document", .flag = &arguments.count},
            {"special", "allow|text",
             "allow special tokens in the text, or take them as text; the default is text under "
             "--eod, and otherwise that of the vocabulary's own library",
             .choice = &arguments.special,
             .choices = (const char *const[]){"default", "allow", "text", NULL}},
            {"unknown-id", "ID",
             "for a greedy vocabulary: the id of a byte that starts no token; by default that of "
             "its <unk>",
             .number = &arguments.unknown_id, .most = UINT32_MAX,
             .given = &arguments.has_unknown_id},
            {0}},
    .most_operands = CLI_ANY_NUMBER,
    .has_output = true,
    .run = run_tokenize,
};

/* ---- detokenize ----------------------------------------------------------------------------- */

static fwy_status write_text(tokenize_job *self)
{
    return id_file_decode(self->frame, cli_operand(self->frame, 0), (id_format)arguments.format,
                          self->vocab, &self->output);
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
    .options = (const option_spec[]){SHARED_OPTIONS, {0}},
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
