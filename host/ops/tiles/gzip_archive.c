#include "ops/tiles/gzip_archive.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "io/decoders/gzip_header.h"
#include "ops/tiles/gzip_index.h"

/* A header's fixed part, and the longest extra field. */
#define TELLING_SIZE (65 * KIB)
/* A CRC is quickest on what has just been read into the cache. */
#define CHECKED_PIECE_SIZE (256 * KIB)
/* More than a stream leaves over when it needs more input. */
#define LEAST_PIECE_SIZE (2 * MIB)
#define LEAST_ROOM (4 * KIB)

DEFINE_SCOPED_HANDLE(fwy_buffer)

fwy_status archive_is_plain_gzip(const fwy_archive *self, bool *is_plain_gzip)
{
    SCOPED(bytes_free) bytes scratch = {0};
    const size_t size = min_u64(self->size, TELLING_SIZE);
    const uint8_t *data;
    TRY(archive_read(self, 0, size, &scratch, &data));
    bool is_cut;
    *is_plain_gzip = size >= 2 && memcmp(data, GZIP_SIGNATURE, 2) == 0 &&
                     bgzf_member_size(data, size, &is_cut) == 0 && !is_cut;
    return FWY_OK;
}

static fwy_status fail_stale(void)
{
    return fail(FWY_BAD_INPUT, "the index is stale: the file has changed or been damaged since it "
                               "was made; make it again with `fallway decompress --index`");
}

static fwy_status check_span(const fwy_archive *self, size_t span, bytes *scratch)
{
    const gzip_index_point *const point = &self->gzip_index->points[span];
    const uint64_t end = divide_up(point[1].bit, 8);
    uint32_t crc = 0;
    for (uint64_t at = point->bit / 8; at < end; at += CHECKED_PIECE_SIZE) {
        const uint64_t size = min_u64(end - at, CHECKED_PIECE_SIZE);
        const uint8_t *data;
        TRY(archive_read(self, at, size, scratch, &data));
        crc = libdeflate_crc32(crc, data, size);
    }
    return crc == point->span_crc ? FWY_OK : fail_stale();
}

/* The last span ends with a checksum of the plain bytes, so nearly any change shows in it. */
fwy_status gzip_archive_load(fwy_archive *self)
{
    tile_checkpoint end = {self->size, FWY_SIZE_UNKNOWN};
    if (self->index_file) {
        TRY(gzip_index_open(self->index_file, &self->gzip_index));
        const gzip_index *const index = self->gzip_index;
        if (index->points[index->span_count].bit != 8 * self->size)
            return fail_stale();
        SCOPED(bytes_free) bytes scratch = {0};
        TRY(check_span(self, index->span_count - 1, &scratch));
        end.plain_offset = index->points[index->span_count].plain_offset;
    }
    return bytes_append(&self->checkpoints, &end, sizeof end);
}

typedef struct range_reader {
    const fwy_archive *archive;
    call *call;
    uint64_t next; /* the first plain byte that is still wanted */
    uint64_t end;
    fwy_buffer *output;

    bytes scratch;
    gzip_piece piece;
    fwy_buffer *plain;
    gzip_stream stream;
} range_reader;

static fwy_status top_up(range_reader *self, uint64_t room)
{
    const uint64_t position = self->stream.place.bit / 8;
    const uint64_t left = self->archive->size - position;
    const uint64_t appetite = gzip_stream_appetite(&self->stream, room);
    const uint64_t size =
        min_u64(left, max_u64(min_u64(appetite, ARCHIVE_WINDOW_SIZE), LEAST_PIECE_SIZE));
    if (self->piece.input.data && self->piece.input.size - self->piece.offset >= size)
        return FWY_OK;
    const uint8_t *data;
    TRY(archive_read(self->archive, position, size, &self->scratch, &data));
    self->piece = (gzip_piece){fwy_from_memory(data, size), .is_last = size == left};
    return FWY_OK;
}

/* Decodes some way towards plain byte `goal`, and passes on what is wanted before it. */
static fwy_status advance(range_reader *self, uint64_t goal)
{
    gzip_stream *const stream = &self->stream;
    const uint64_t start = stream->plain_size;
    const uint64_t most = max_u64(gzip_usual_plain_size(self->call), 16 * MIB);
    const uint64_t room = min_u64(most, min_u64(goal - start, most) + LEAST_ROOM);
    TRY(top_up(self, room));
    buffer_clear(self->plain);
    TRY(gzip_stream_decode_some(stream, self->call, &self->piece, room, self->plain));

    const uint64_t first = self->next;
    self->next = max_u64(first, min_u64(min_u64(goal, self->end), stream->plain_size));
    if (self->next == first)
        return FWY_OK;
    const uint8_t *plain;
    TRY(input_view(self->call, fwy_from_buffer(self->plain), &plain));
    return buffer_append(self->call, self->output, plain + (first - start), self->next - first);
}

/* Each span is checked before any of its bytes are given out. */
static fwy_status read_by_index(range_reader *self)
{
    const gzip_index *const index = self->archive->gzip_index;
    size_t span = gzip_index_find(index, self->next);
    self->call->expected_work = self->end - index->points[span].plain_offset;
    progress_expect(self->call->progress, self->call->expected_work);
    for (; self->next < self->end; span++) {
        TRY(check_span(self->archive, span, &self->scratch));
        TRY(gzip_index_resume(index, span, &self->stream));
        self->piece = (gzip_piece){0};
        const uint64_t goal = min_u64(self->end, index->points[span + 1].plain_offset);
        while (self->next < goal && !self->stream.has_ended)
            TRY(advance(self, goal));
        if (self->next < goal)
            return fail_stale();
    }
    return FWY_OK;
}

/* Nothing vouches for the range until the end of its last member. */
static fwy_status read_from_start(range_reader *self)
{
    gzip_stream *const stream = &self->stream;
    gzip_stream_start(stream, FWY_INFLATE_GZIP, 0);
    self->call->expected_work = (uint64_t)(stream->ratio * (double)self->archive->size);
    progress_expect(self->call->progress, self->call->expected_work);
    const uint64_t offset = self->next;
    while (!stream->has_ended && stream->plain_size - stream->place.member_size < self->end)
        TRY(advance(self, UINT64_MAX));
    return archive_check_offset(offset, stream->plain_size);
}

fwy_status gzip_archive_read(const fwy_archive *self, call *call, uint64_t offset, uint64_t length,
                             fwy_buffer *output)
{
    SCOPED_HANDLE(fwy_buffer) plain = NULL;
    TRY(fwy_buffer_open(&plain));
    range_reader *const reader = malloc(sizeof *reader);
    if (!reader)
        return fail_no_memory();
    *reader = (range_reader){self, call, offset, offset + length, output, .plain = plain};
    const fwy_status status = self->gzip_index ? read_by_index(reader) : read_from_start(reader);
    if (status == FWY_OK)
        progress_finish(call->progress);
    bytes_free(&reader->scratch);
    free(reader);
    return status;
}
