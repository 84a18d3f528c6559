#include "ops/tiles/gzip_index.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>

#include "ops/tiles/gzip_task.h"
#include "support/util.h"

/* More than any state takes, compressed. */
#define LONGEST_STORED_STATE (2 * sizeof(gzip_index_state))

static fwy_status fail_damaged_index(void)
{
    return fail(FWY_BAD_INPUT, "the index is damaged or truncated; make it again with "
                               "`fallway decompress --index`");
}

static fwy_status read_exactly(int fd, uint64_t offset, void *data, size_t size)
{
    const ssize_t got = TEMP_FAILURE_RETRY(pread(fd, data, size, (off_t)offset));
    if (got < 0)
        return fail_errno("the index");
    return (size_t)got == size ? FWY_OK : fail_damaged_index();
}

static uint64_t table_end(uint64_t span_count)
{
    return sizeof(gzip_index_header) + (span_count + 1) * sizeof(gzip_index_point);
}

static fwy_status read_header(int fd, uint64_t file_size, gzip_index_header *header)
{
    *header = (gzip_index_header){0};
    TRY(read_exactly(fd, 0, header, min_u64(file_size, sizeof *header)));
    if (memcmp(header->signature, GZIP_INDEX_SIGNATURE, sizeof header->signature) != 0)
        return fail(FWY_BAD_INPUT, "it is not an index of plain gzip, as `fallway decompress "
                                   "--index` writes");
    if (header->version > GZIP_INDEX_VERSION)
        return fail(FWY_BAD_INPUT, "the index has version %u, which needs a newer Fallway",
                    header->version);
    if (header->version == 0 || header->span_count == 0 || header->span_count > file_size ||
        table_end(header->span_count) > file_size)
        return fail_damaged_index();
    return FWY_OK;
}

static bool is_in_order(const gzip_index *self, uint64_t file_size)
{
    const gzip_index_point *const points = self->points;
    for (const gzip_index_point *point = points; point < points + self->span_count; point++) {
        if (point[1].bit <= point->bit || point[1].plain_offset < point->plain_offset ||
            point[1].state_offset - point->state_offset > LONGEST_STORED_STATE)
            return false;
    }
    return points->bit == 0 && points->plain_offset == 0 && points->state_offset == 0 &&
           table_end(self->span_count) + points[self->span_count].state_offset == file_size;
}

static fwy_status read_table(int fd, const char *path, gzip_index **index)
{
    const off_t file_size = lseek(fd, 0, SEEK_END);
    if (file_size < 0)
        return fail_errno("%s", path);
    gzip_index_header header;
    TRY(read_header(fd, (uint64_t)file_size, &header));
    const size_t size = table_end(header.span_count) - sizeof header;
    gzip_index *const self = *index = malloc(sizeof *self + size);
    if (!self)
        return fail_no_memory();
    *self = (gzip_index){fd, header.span_count};
    TRY(read_exactly(fd, sizeof header, self->points, size));
    const bool is_sound = libdeflate_crc32(0, self->points, size) == header.table_crc &&
                          is_in_order(self, (uint64_t)file_size);
    return is_sound ? FWY_OK : fail_damaged_index();
}

fwy_status gzip_index_open(const char *path, gzip_index **index)
{
    *index = NULL;
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("%s", path);
    const fwy_status status = read_table(fd, path, index);
    if (status != FWY_OK) {
        close(fd);
        free(*index);
        *index = NULL;
    }
    return status;
}

void gzip_index_close(gzip_index *self)
{
    if (self)
        close(self->fd);
    free(self);
}

size_t gzip_index_find(const gzip_index *self, uint64_t plain_offset)
{
    size_t span = 0;
    for (size_t step = (size_t)1 << (63 - __builtin_clzll(self->span_count)); step > 0; step /= 2) {
        if (span + step < self->span_count &&
            self->points[span + step].plain_offset <= plain_offset)
            span += step;
    }
    return span;
}

fwy_status gzip_index_resume(const gzip_index *self, size_t span, gzip_stream *stream)
{
    const gzip_index_point *const point = &self->points[span];
    const size_t stored_size = point[1].state_offset - point->state_offset;
    SCOPED(bytes_free) bytes scratch = {0};
    TRY(bytes_reserve(&scratch, sizeof(gzip_index_state) + stored_size));
    gzip_index_state *const state = (gzip_index_state *)scratch.data;
    TRY(read_exactly(self->fd, table_end(self->span_count) + point->state_offset, state + 1,
                     stored_size));

    struct libdeflate_decompressor *const decoder = libdeflate_alloc_decompressor();
    if (!decoder)
        return fail_no_memory();
    size_t size;
    const bool is_whole = libdeflate_gzip_decompress(decoder, state + 1, stored_size, state,
                                                     sizeof *state, &size) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decoder);
    if (!is_whole || size < sizeof state->place || !gzip_place_is_possible(&state->place) ||
        state->place.bit != point->bit ||
        size != sizeof state->place + gzip_window_size(&state->place))
        return fail_damaged_index();

    gzip_stream_start(stream, FWY_INFLATE_GZIP, 0);
    stream->place = state->place;
    stream->plain_size = point->plain_offset;
    memcpy(stream->window, state->window, size - sizeof state->place);
    const uint64_t span_size = (point[1].bit - point->bit) / 8 + 1;
    stream->ratio =
        (double)max_u64(point[1].plain_offset - point->plain_offset, span_size) / (double)span_size;
    return FWY_OK;
}
