/* A stream that decompresses plain gzip, and notes some of the places at which its jobs stop. */
#include <libdeflate.h>
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/stream.h"
#include "io/unpacker.h"
#include "ops/tiles/gzip_index.h"

#define USUAL_SPACING (16 * MIB)
#define LEAST_SPACING (64 * KIB)
#define STATE_LEVEL 1

typedef struct gzip_indexer {
    uint64_t spacing;
    fwy_buffer *index;
    struct libdeflate_compressor *compressor;
    bytes points;
    bytes states;
    gzip_index_point latest; /* its span_crc covers the whole bytes passed since */
    gzip_index_state state;
    gzip_stream stream;
} gzip_indexer;

static gzip_index_point point_here(const gzip_indexer *self)
{
    return (gzip_index_point){self->stream.place.bit, self->stream.plain_size, self->states.size};
}

static fwy_status begin_span(gzip_indexer *self)
{
    const size_t window_size = gzip_window_size(&self->stream.place);
    const size_t size = sizeof self->state.place + window_size;
    const size_t room = libdeflate_gzip_compress_bound(self->compressor, size);
    self->latest = point_here(self);
    self->state.place = self->stream.place;
    memcpy(self->state.window, self->stream.window, window_size);
    TRY(bytes_reserve(&self->states, room));
    self->states.size += libdeflate_gzip_compress(self->compressor, &self->state, size,
                                                  self->states.data + self->states.size, room);
    return FWY_OK;
}

/* `next` is the byte that holds the stream's next bit. */
static fwy_status end_span(gzip_indexer *self, const uint8_t *next)
{
    if (self->stream.place.bit % 8 != 0)
        self->latest.span_crc = libdeflate_crc32(self->latest.span_crc, next, 1);
    return bytes_append(&self->points, &self->latest, sizeof self->latest);
}

static fwy_status write_index(gzip_indexer *self, call *call)
{
    const gzip_index_point end = point_here(self);
    TRY(bytes_append(&self->points, &end, sizeof end));
    gzip_index_header header = {
        .version = GZIP_INDEX_VERSION,
        .table_crc = libdeflate_crc32(0, self->points.data, self->points.size),
        .span_count = self->points.size / sizeof end - 1,
    };
    memcpy(header.signature, GZIP_INDEX_SIGNATURE, sizeof header.signature);
    buffer_clear(self->index);
    TRY(buffer_append(call, self->index, &header, sizeof header));
    TRY(buffer_append(call, self->index, self->points.data, self->points.size));
    return buffer_append(call, self->index, self->states.data, self->states.size);
}

/* A span is ended once a further job in it would be too small to run well. */
static bool is_span_full(const gzip_indexer *self)
{
    const uint64_t passed = max_u64(self->stream.plain_size - self->latest.plain_offset,
                                    (self->stream.place.bit - self->latest.bit) / 8);
    return passed >= self->spacing - self->spacing / 4;
}

static fwy_status decode_piece(gzip_indexer *self, call *call, gzip_piece *piece,
                               fwy_buffer *output)
{
    gzip_stream *const stream = &self->stream;
    const uint8_t *data;
    TRY(input_view(call, piece->input, &data));
    for (uint64_t bit = UINT64_MAX; bit != stream->place.bit && !stream->has_ended;) {
        const uint64_t start = piece->offset;
        if (is_span_full(self) && start < input_size(piece->input)) {
            TRY(end_span(self, data + start));
            TRY(begin_span(self));
        }
        bit = stream->place.bit;
        const uint64_t room = self->latest.plain_offset + self->spacing - stream->plain_size;
        TRY(gzip_stream_decode_some(stream, call, piece, max_u64(room, KIB), output));
        if (piece->offset > start)
            self->latest.span_crc =
                libdeflate_crc32(self->latest.span_crc, data + start, piece->offset - start);
        if (stream->is_in_bgzf)
            return fail(FWY_BAD_INPUT, "this is BGZF, whose ranges can be read with no such index");
    }
    return FWY_OK;
}

static fwy_status step(void *state, call *call, fwy_input input, uint64_t offset, bool is_last,
                       fwy_buffer *output, uint64_t *consumed)
{
    gzip_indexer *const self = state;
    gzip_piece piece = {input, offset, is_last};
    const uint64_t expected = max_u64(call->expected_work, call->job_size);
    call->expected_work = unpacker_work_expected(call, expected, buffer_is_sink(output));
    call->job_size = 0;
    progress_expect(call->progress,
                    (uint64_t)((double)(input_size(input) - offset) * self->stream.ratio));
    const fwy_status status = decode_piece(self, call, &piece, output);
    call->expected_work = expected;
    *consumed = piece.offset - offset;
    TRY(status);
    progress_finish(call->progress);
    if (!is_last)
        return FWY_OK;
    TRY(end_span(self, NULL));
    return buffer_settle(self->index, write_index(self, call));
}

static void release(void *state)
{
    gzip_indexer *const self = state;
    libdeflate_free_compressor(self->compressor);
    bytes_free(&self->points);
    bytes_free(&self->states);
    free(self);
}

fwy_status fwy_gzip_index_stream_open(fwy_engine *engine, const fwy_gzip_index_options *options,
                                      fwy_buffer *index, fwy_stream **stream)
{
    static const stream_class class = {step, release};
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(index);
    fwy_gzip_index_options chosen;
    TRY(OPTIONS_READ(&chosen, options));
    if (chosen.spacing > 0 && (chosen.spacing < LEAST_SPACING || chosen.spacing > GIB))
        return fail(FWY_BAD_ARGUMENT, "an index's spacing must be from 64 KiB to 1 GiB");

    gzip_indexer *const self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->spacing = chosen.spacing > 0 ? chosen.spacing : USUAL_SPACING;
    self->index = index;
    self->compressor = libdeflate_alloc_compressor(STATE_LEVEL);
    gzip_stream_start(&self->stream, FWY_INFLATE_GZIP, 0);
    const fwy_status status = self->compressor ? begin_span(self) : fail_no_memory();
    if (status == FWY_OK)
        return stream_open(engine, &class, self, stream);
    release(self);
    return status;
}
