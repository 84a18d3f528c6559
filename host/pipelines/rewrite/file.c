#include "pipelines/rewrite/file.h"

#include <sys/stat.h>

#include "base/options.h"
#include "dispatch/fixture.h"
#include "dispatch/frame.h"
#include "dispatch/stream.h"
#include "io/file.h"
#include "io/format.h"
#include "pipelines/rewrite/counts.h"
#include "pipelines/rewrite/jsonl.h"
#include "support/text.h"

#define KNOWN_FLAGS \
    (FWY_REWRITE_RAW | FWY_REWRITE_COMPRESSED | FWY_REWRITE_ALLOW_MISSING | FWY_REWRITE_DRY_RUN)
#define KNOWN_READER_FLAGS (FWY_READER_MAP | FWY_READER_ALLOW_NO_END_MARKER)
/* A search that an early match can end takes steps of this size. */
#define SEARCH_STEP MIB

/* ---- Telling text from the rest ------------------------------------------------------------- */

static bool has_zero(fwy_input head)
{
    return head.size > 0 && memchr(head.data, 0, min_u64(head.size, FILE_HEAD_SIZE));
}

static bool begins_record(fwy_input head)
{
    const char *const text = head.data;
    size_t at = text_bom_size(text, head.size);
    while (at < head.size && strchr(" \t\r\n", text[at]))
        at++;
    return at == head.size || text[at] == '{';
}

fwy_file_outcome file_judge(const fwy_rewrite_options *options, fwy_input head)
{
    const file_format *const format = head.size > 0 ? file_format_of(head, &(bool){0}) : NULL;
    const bool is_raw = options->flags & FWY_REWRITE_RAW;
    if (format && file_format_is_decoded(format) &&
        (!is_raw || options->flags & FWY_REWRITE_COMPRESSED))
        return FWY_FILE_COMPRESSED;
    if (!is_raw && (format || has_zero(head)))
        return FWY_FILE_BINARY;
    return options->field && !begins_record(head) ? FWY_FILE_NOT_JSON : FWY_FILE_NO_MATCH;
}

/* ---- The stages ----------------------------------------------------------------------------- */

typedef struct file_stages {
    file_pass *pass;
    subcall *own;
    fwy_reader *reader;
    fwy_stream *replacer;
    fwy_stream *compressor;
    fwy_buffer *sink; /* between those two, or in place of an output */
    fwy_status sink_status;
    char sink_message[ERROR_MESSAGE_SIZE];
} file_stages;

static void close_stages(file_stages *self)
{
    fwy_reader_close(self->reader);
    fwy_stream_close(self->replacer);
    fwy_stream_close(self->compressor);
    fwy_buffer_close(self->sink);
}

static fwy_status open_reader(file_stages *self)
{
    const uint64_t flags = self->pass->options->flags;
    const bool takes_anything = flags & FWY_REWRITE_RAW || self->pass->may_pass_over;
    const uint64_t decoding =
        flags & FWY_REWRITE_COMPRESSED
            ? (takes_anything ? FWY_READER_BINARY : FWY_READER_ONE_LAYER)
            : (takes_anything ? FWY_READER_RAW : FWY_READER_REFUSE_COMPRESSED);
    const fwy_reader_options options = {sizeof options,
                                        decoding | self->pass->options->reader_flags,
                                        .engine = self->own->call.engine};
    return fwy_reader_open(self->pass->path, &options, &self->reader);
}

static fwy_status read_first(file_stages *self, fwy_input *piece)
{
    file_pass *const pass = self->pass;
    const uint64_t flags = pass->options->flags;
    TRY(open_reader(self));
    const fwy_status status = fwy_reader_next(self->reader, piece, &self->own->user);
    if (status == FWY_BAD_INPUT && !(flags & FWY_REWRITE_COMPRESSED)) {
        char refusal[ERROR_MESSAGE_SIZE];
        COPY_TEXT(refusal, fwy_error_message());
        return fail(status,
                    "%s, or give --raw to take its bytes as they are, or --compressed to "
                    "edit within gzip, zstd and the like",
                    refusal);
    }
    TRY(status);
    if (!(flags & FWY_REWRITE_COMPRESSED))
        return FWY_OK;
    if (pass->may_pass_over) {
        if (!fwy_reader_container(self->reader, NULL))
            return FWY_OK;
        const fwy_file_outcome within = file_judge(pass->options, *piece);
        pass->outcome = within == FWY_FILE_COMPRESSED ? FWY_FILE_BINARY : within;
    } else if (!(flags & FWY_REWRITE_RAW) && has_zero(*piece)) {
        return fail(FWY_BAD_INPUT,
                    "%s: it holds binary data, such as tar or BAM, which a replacement could "
                    "damage; give --raw as well to edit those bytes",
                    file_display_name(pass->path));
    }
    return FWY_OK;
}

static bool take_replaced(void *context, const void *data, size_t size)
{
    file_stages *const self = context;
    if (!self->compressor)
        return true;
    call inner = call_within(&self->own->call);
    self->sink_status = stream_push(self->compressor, &inner, fwy_from_memory(data, size), false,
                                    self->pass->output);
    if (self->sink_status != FWY_OK)
        COPY_TEXT(self->sink_message, fwy_error_message());
    return self->sink_status == FWY_OK;
}

static fwy_status open_streams(file_stages *self)
{
    file_pass *const pass = self->pass;
    fwy_engine *const engine = self->own->call.engine;
    const fwy_replace_options results = {sizeof results, 0, &pass->matches, pass->counts};
    if (pass->options->field)
        TRY(jsonl_stream_open(engine, pass->rules, pass->options, &results, &self->replacer));
    else
        TRY(fwy_replace_stream_open(engine, pass->rules, &results, &self->replacer));
    fwy_compress_options packing = {sizeof packing};
    if (self->reader)
        fwy_stream_expect(self->replacer, fwy_reader_stored_size(self->reader));
    if (pass->output && self->reader && fwy_reader_container(self->reader, &packing.container))
        TRY(fwy_compress_stream_open(engine, &packing, &self->compressor));
    return pass->output && !self->compressor
               ? FWY_OK
               : fwy_buffer_open_sink(take_replaced, self, &self->sink);
}

static bool has_seen_enough(const file_pass *pass)
{
    return pass->stops_at_match && pass->matches.count > 0;
}

static fwy_status push_piece(file_stages *self, fwy_input piece, bool is_last)
{
    file_pass *const pass = self->pass;
    fwy_status status;
    do {
        const size_t size = pass->stops_at_match ? min_u64(piece.size, SEARCH_STEP) : piece.size;
        status = stream_push(self->replacer, &self->own->call, fwy_from_memory(piece.data, size),
                             is_last && size == piece.size, self->sink ? self->sink : pass->output);
        if (size == piece.size)
            break;
        piece = fwy_from_memory((const char *)piece.data + size, piece.size - size);
    } while (status == FWY_OK && !has_seen_enough(pass));
    if (self->sink_status != FWY_OK)
        return fail(self->sink_status, "%s", self->sink_message);
    return status == FWY_BAD_INPUT ? fail_within(status, "%s", file_display_name(pass->path))
                                   : status;
}

static fwy_status pump(file_stages *self, fwy_input piece)
{
    for (file_pass *const pass = self->pass;;) {
        TRY(push_piece(self, piece, piece.size == 0));
        const uint64_t position = max_u64(fwy_reader_stored_position(self->reader), pass->shown);
        TRY(subcall_advance(self->own, position - pass->shown));
        pass->shown = position;
        if (piece.size == 0 || has_seen_enough(pass))
            break;
        TRY(fwy_reader_next(self->reader, &piece, &self->own->user));
    }
    return self->compressor ? stream_push(self->compressor, &self->own->call, (fwy_input){0}, true,
                                          self->pass->output)
                            : FWY_OK;
}

fwy_status file_pass_run(file_pass *self, subcall *own)
{
    SCOPED(close_stages) file_stages stages = {self, own};
    self->matches = (fwy_matches){0};
    self->outcome = FWY_FILE_NO_MATCH;
    if (self->counts)
        memset(self->counts, 0, fwy_rules_count(self->rules) * sizeof *self->counts);
    fwy_input first;
    if (!self->contents)
        TRY(read_first(&stages, &first));
    if (self->outcome != FWY_FILE_NO_MATCH)
        return FWY_OK;
    TRY(open_streams(&stages));
    TRY(self->contents ? push_piece(&stages, *self->contents, true) : pump(&stages, first));
    self->outcome = self->matches.count > 0 ? FWY_FILE_MATCHED : FWY_FILE_NO_MATCH;
    return FWY_OK;
}

/* ---- One file to an output ------------------------------------------------------------------ */

fwy_status rewrite_begin(const fwy_rules *rules, const fwy_rewrite_options *theirs,
                         fwy_rewrite_options *ours)
{
    if (!rules)
        return fail(FWY_BAD_ARGUMENT, "the rules are NULL");
    TRY(OPTIONS_READ(ours, theirs));
    TRY(options_check_flags(ours->flags, KNOWN_FLAGS));
    TRY(options_check_flags(ours->reader_flags, KNOWN_READER_FLAGS));
    if (ours->match_count)
        *ours->match_count = 0;
    if (ours->counts)
        memset(ours->counts, 0, fwy_rules_count(rules) * sizeof *ours->counts);
    return FWY_OK;
}

typedef struct file_frame {
    call_frame common;
    const char *path;
} file_frame;

static fwy_status run_alone(void *pass, uint64_t index, subcall *own)
{
    (void)index;
    return file_pass_run(pass, own);
}

static fwy_status rewrite_file(call *call, const call_frame *given)
{
    const char *const path = ((const file_frame *)given)->path;
    fwy_rewrite_options options;
    TRY(rewrite_begin(given->prepared, given->options, &options));
    if (!path)
        return fail(FWY_BAD_ARGUMENT, "the path is NULL");
    if (options.flags & FWY_REWRITE_DRY_RUN)
        return fail(FWY_BAD_ARGUMENT, "a dry run is for fwy_rewrite_open");
    struct stat about;
    const bool is_regular =
        strcmp(path, "-") != 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode);
    call->has_delivered = !is_regular; /* since it cannot be read again */
    progress_expect(call->progress, is_regular ? (uint64_t)about.st_size : 0);
    file_pass pass = {given->prepared, &options, path, .output = given->output,
                      .counts = options.counts};
    TRY(subcalls_run(call, 1, run_alone, &pass));
    counts_add(options.match_count, &pass.matches.count, 1);
    return FWY_OK;
}

fwy_status fwy_replace_file(fwy_engine *engine, const fwy_rules *rules, const char *path,
                            const fwy_rewrite_options *options, fwy_buffer *output,
                            const fwy_call *call)
{
    const file_frame given = {{rewrite_file, engine, rules, {0}, options, output, call}, path};
    return frame_run(&given.common, sizeof given);
}
