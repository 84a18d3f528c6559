#include "io/unpacker.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "dispatch/engine.h"
#include "io/decoders/decoders.h"
#include "io/decoders/gzip_header.h"
#include "os/limits.h"

/* One thread's steps start small, for the sake of small files, and grow to stay in its cache. */
#define FIRST_SERIAL_ROOM (64 * KIB)
#define MOST_SERIAL_ROOM (2 * MIB)

/* A file's compressed size is known, and backends are chosen by plain size. */
#define TYPICAL_RATIO 3
/* This many threads decode faster than one can write to a file. */
#define THREADS_THAT_OUTRUN_ONE 8

static const decoder_class *const library_decoders[CONTAINER_COUNT] = {
    [FWY_CONTAINER_BGZF] = &bgzf_decoder,     [FWY_CONTAINER_GZIP] = &gzip_decoder,
    [FWY_CONTAINER_ZSTD] = &zstd_decoder,     [FWY_CONTAINER_LZ4] = &lz4_decoder,
    [FWY_CONTAINER_SNAPPY] = &snappy_decoder, [FWY_CONTAINER_XZ] = &xz_decoder,
    [FWY_CONTAINER_BZIP2] = &bzip2_decoder,
};

uint64_t unpacker_work_expected(const call *call, uint64_t stored_size, bool feeds_one_thread)
{
    if (feeds_one_thread && call_threads(call) >= THREADS_THAT_OUTRUN_ONE)
        return 0;
    return min_u64(stored_size, UINT64_MAX / TYPICAL_RATIO) * TYPICAL_RATIO;
}

static void drop_decoder(unpacker *self)
{
    if (self->state && self->class->clear)
        self->class->clear(self->state);
    free(self->state);
    self->state = NULL;
}

void unpacker_clear(unpacker *self)
{
    drop_decoder(self);
    fwy_buffer_close(self->scratch);
    if (self->file.pool == &self->own_pool)
        pool_destroy(&self->own_pool);
}

static fwy_status use_decoder(unpacker *self, const decoder_class *class)
{
    if (self->state && class == self->class)
        return FWY_OK;
    drop_decoder(self);
    self->class = class;
    self->state = calloc(1, class->state_size);
    return self->state ? FWY_OK : fail_no_memory();
}

/* ---- Between streams ------------------------------------------------------------------------ */

static fwy_status fail_truncated(const unpacker *self)
{
    return fail(FWY_BAD_INPUT, "the file is truncated: %s%s%s is cut short at byte %" PRIu64,
                self->is_in_stream ? "its " : "it",
                self->is_in_stream ? fwy_container_name(self->container) : "",
                self->is_in_stream ? " data" : "", self->file.position + self->file.size);
}

static fwy_status fail_unknown(const unpacker *self, const file_format *format)
{
    if (self->file.position > 0)
        return fail(FWY_BAD_INPUT,
                    "what follows the %s data, from byte %" PRIu64
                    ", is not %s: it was appended, or is damaged",
                    fwy_container_name(self->container), self->file.position,
                    fwy_container_name(self->container));
    if (format)
        return fail(FWY_BAD_INPUT, "this is compressed with %s; decompress it with `%s`",
                    format->name, format->decoder);
    return fail(
        FWY_BAD_INPUT,
        "unknown format: not gzip, BGZF, zstd, LZ4, Snappy, xz, bzip2, GDeflate, CGPU or .crush "
        "(a bare tile has no signature, so its format must be named)");
}

static fwy_status begin_stream(unpacker *self, const file_format *format, fwy_container container)
{
    const decoder_class *class = self->backends ? self->backends->classes[container] : NULL;
    const bool is_small = self->file.is_last && self->file.size < SMALL_FILE_SIZE;
    if (!class || (is_small && !self->needs_backend && library_decoders[container]))
        class = library_decoders[container];
    if (!class)
        return fail(FWY_BAD_INPUT, "this is compressed with %s; first decompress it with `%s`",
                    format->name, format->decoder);
    if (!self->class)
        self->first_container = container;
    TRY(use_decoder(self, class));
    self->container = container;
    self->stream_start = self->file.position;
    self->is_in_stream = true;
    return FWY_OK;
}

static fwy_status finish(unpacker *self)
{
    if (self->file.position == 0)
        return fail(FWY_BAD_INPUT, "the input is empty, so it has no format");
    if (self->file.awaits_end_marker && !self->allows_no_end_marker)
        return fail(FWY_BAD_INPUT, BGZF_LACKS_END_MARKER);
    if (self->file.awaits_end_marker && self->file.call->engine)
        call_log(self->file.call, FWY_LOG_WARN, "the BGZF end-of-file marker is missing");
    self->has_finished = true;
    return FWY_OK;
}

/* Passes over what lies between two streams, or begins the next. */
static fwy_status find_stream(unpacker *self)
{
    decoding *const file = &self->file;
    if (file->size == 0)
        return file->is_last ? finish(self) : FWY_OK;
    if (self->is_raw_deflate)
        return begin_stream(self, &raw_deflate_format, FWY_CONTAINER_RAW_DEFLATE);
    if (file->data[0] == 0 && self->class && self->class->may_be_padded) {
        while (file->size > 0 && file->data[0] == 0)
            decoding_consume(file, 1);
        return FWY_OK;
    }

    bool wants_more;
    const file_format *const format =
        compression_of(fwy_from_memory(file->data, file->size), &wants_more);
    if (!format || format->kind == FILE_FORMAT_OTHER_COMPRESSION)
        return wants_more ? FWY_OK : fail_unknown(self, format);
    if (format->kind == FILE_FORMAT_SKIPPABLE) {
        if (!self->class)
            self->first_container = self->container = format->container;
        file->to_skip = skippable_frame_size(file->data, file->size);
        return FWY_OK;
    }
    if (format->container != FWY_CONTAINER_GZIP)
        return begin_stream(self, format, format->container);
    const bool is_bgzf = bgzf_member_size(file->data, file->size, &wants_more) > 0;
    if (wants_more && !file->is_last)
        return FWY_OK;
    return begin_stream(self, format, is_bgzf ? FWY_CONTAINER_BGZF : FWY_CONTAINER_GZIP);
}

/* ---- Within a stream ------------------------------------------------------------------------ */

/* If no backend is left, a library takes over wherever it needs to know nothing of what went by. */
static fwy_status step_or_fall_back(unpacker *self)
{
    decoding *const file = &self->file;
    const decoding before = *file;
    const size_t filled = fwy_buffer_size(file->output);
    const fwy_status status = self->class->step(self->state, file);
    const decoder_class *const library = library_decoders[self->container];
    const bool is_at_start =
        before.position == self->stream_start || self->container == FWY_CONTAINER_BGZF;
    if (!call_may_do_without_backend(file->call, status) || self->needs_backend || !library ||
        !is_at_start)
        return status;
    *file = before;
    decoding_retract(file, fwy_buffer_size(file->output) - filled);
    TRY(use_decoder(self, library));
    return self->class->step(self->state, file);
}

static fwy_status deliver_scratch(unpacker *self, fwy_buffer *output)
{
    const uint8_t *plain;
    TRY(input_view(self->file.call, fwy_from_buffer(self->scratch), &plain));
    const size_t size = fwy_buffer_size(self->scratch);
    const fwy_status status = buffer_append(self->file.call, output, plain, size);
    buffer_clear(self->scratch);
    return status;
}

fwy_status unpacker_check_size(const unpacker *self, uint64_t plain_size)
{
    if (self->most_plain_size && plain_size > self->most_plain_size)
        return fail(FWY_BAD_INPUT, "it decompresses to more than the limit of %" PRIu64 " bytes",
                    self->most_plain_size);
    return FWY_OK;
}

static fwy_status decode(unpacker *self, fwy_buffer *output)
{
    decoding *const file = &self->file;
    const bool is_direct = self->class->takes_any_output ||
                           (buffer_owns_memory(output) && !buffer_is_resident(output));
    if (!is_direct && !self->scratch)
        TRY(fwy_buffer_open(&self->scratch));
    file->output = is_direct ? output : self->scratch;
    file->has_ended = false;

    const size_t filled = fwy_buffer_size(file->output);
    const uint64_t counted = file->call->progress->completed;
    TRY(step_or_fall_back(self));
    const size_t made = fwy_buffer_size(file->output) - filled;
    self->plain_size += made;
    self->is_in_stream = !file->has_ended;
    if (file->has_ended)
        self->checked_size = self->plain_size;
    TRY(unpacker_check_size(self, self->plain_size));
    if (!is_direct)
        TRY(deliver_scratch(self, output));
    if (made == 0 || file->call->progress->completed > counted)
        return progress_check(file->call->progress);

    call_note(file->call, FWY_OPERATION_DECOMPRESS, "%s is decoded on the host's threads",
              fwy_container_name(self->container));
    const double ratio = (double)self->plain_size / (double)max_u64(file->position, 1);
    progress_expect(file->call->progress, made + (uint64_t)(ratio * (double)file->size));
    return call_advance(file->call, made);
}

static fwy_status advance(unpacker *self, fwy_buffer *output)
{
    decoding *const file = &self->file;
    if (file->to_skip == 0)
        return self->is_in_stream ? decode(self, output) : find_stream(self);
    const size_t skipped = min_u64(file->to_skip, file->size);
    decoding_consume(file, skipped);
    file->to_skip -= skipped;
    return FWY_OK;
}

static fwy_status begin_turn(unpacker *self, call *call, const unpacker_turn *turn)
{
    decoding *const file = &self->file;
    if (!self->has_begun) {
        file->pool = call->engine ? &call->engine->pool : &self->own_pool;
        const bool is_small = turn->is_last && input_size(turn->input) < SMALL_FILE_SIZE;
        if (!call->engine)
            pool_init(&self->own_pool, is_small ? 1 : limit_on_processors());
        file->decode_tiles = self->backends ? self->backends->decode_tiles : NULL;
        self->has_begun = true;
    }
    TRY(input_view(call, turn->input, &file->data));
    file->call = call;
    file->input = turn->input;
    file->offset = turn->offset;
    file->data += turn->offset;
    file->size = input_size(turn->input) - turn->offset;
    file->is_last = turn->is_last;
    file->is_whole = turn->is_whole;
    return FWY_OK;
}

fwy_status unpacker_run(unpacker *self, call *call, unpacker_turn turn, fwy_buffer *output)
{
    TRY(begin_turn(self, call, &turn));
    decoding *const file = &self->file;
    const uint64_t start = self->plain_size;
    for (uint64_t made = 0; made < turn.enough && !self->has_finished;
         made = self->plain_size - start) {
        const uint64_t allowed =
            self->most_plain_size ? self->most_plain_size - self->plain_size : UINT64_MAX;
        file->batch_room = max_u64(min_u64(turn.room - made, allowed), 1);
        file->enough = turn.enough - made;
        file->serial_room = min_u64(min_u64(file->enough, MOST_SERIAL_ROOM),
                                    max_u64(self->plain_size, FIRST_SERIAL_ROOM));

        const uint64_t passed = file->position + self->plain_size;
        const uint64_t to_skip = file->to_skip;
        const bool was_in_stream = self->is_in_stream;
        TRY(advance(self, output));
        const bool is_stuck = passed == file->position + self->plain_size &&
                              to_skip == file->to_skip && was_in_stream == self->is_in_stream &&
                              !self->has_finished;
        if (is_stuck)
            return file->is_last ? fail_truncated(self) : FWY_OK;
    }
    return FWY_OK;
}
