#include "ops/tiles/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "ops/tiles/gzip_archive.h"
#include "ops/tiles/gzip_index.h"
#include "ops/tiles/stream_archive.h"

fwy_status archive_read(const fwy_archive *self, uint64_t offset, uint64_t size, bytes *scratch,
                        const uint8_t **data)
{
    if (!self->path) {
        *data = self->memory + offset;
        return FWY_OK;
    }
    TRY(bytes_reserve(scratch, size));
    *data = scratch->data;
    for (uint64_t done = 0; done < size;) {
        const ssize_t got =
            pread(self->fd, scratch->data + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return fail(FWY_BAD_INPUT, "the file has shrunk since it was opened");
        if (got < 0 && errno != EINTR)
            return fail_errno("%s", self->path);
        done += got > 0 ? (uint64_t)got : 0;
    }
    return FWY_OK;
}

scanner archive_seek(const fwy_archive *self, size_t index)
{
    scanner placed = self->head;
    placed.is_seeking = true;
    placed.tile_number = index;
    placed.position = archive_checkpoints(self)[index].offset;
    placed.plain_position = archive_checkpoints(self)[index].plain_offset;
    return placed;
}

fwy_status archive_check_end(const scanner *ended, tile_checkpoint end)
{
    if (ended->plain_position == end.plain_offset)
        return FWY_OK;
    return fail(FWY_BAD_INPUT,
                "tile %" PRIu64 ": it ends at plain byte %" PRIu64 ", but the index says %" PRIu64,
                ended->tile_number - 1, ended->plain_position, end.plain_offset);
}

fwy_status archive_check_offset(uint64_t offset, uint64_t plain_size)
{
    if (offset <= plain_size)
        return FWY_OK;
    return fail(FWY_BAD_INPUT,
                "the range starts at %" PRIu64 ", past the end of the %" PRIu64 " plain bytes",
                offset, plain_size);
}

fwy_status archive_blame(const fwy_archive *self, fwy_status status)
{
    if (status != FWY_BAD_INPUT)
        return status;
    if (self->index_file)
        error_prefix("going by the index %s", self->index_file);
    return self->path ? fail_within(status, "%s", self->path) : status;
}

static fwy_status read_head(fwy_archive *self)
{
    SCOPED(bytes_free) bytes scratch = {0};
    scanner *const head = &self->head;
    for (uint64_t wanted = CGPU_ALIGNMENT; !head->is_past_head;) {
        const uint64_t left = self->size - head->position;
        const uint64_t size = min_u64(wanted, left);
        const uint8_t *data;
        TRY(archive_read(self, head->position, size, &scratch, &data));
        container_part found;
        TRY(scanner_read(head, data, size, size == left, &found));
        wanted = max_u64(wanted, found.size);
    }
    return FWY_OK;
}

static fwy_status choose_index(fwy_archive *self, const char *named, const char *suffix)
{
    if (named ? !*named : !self->path)
        return FWY_OK;
    char *path;
    if (asprintf(&path, "%s%s", named ? named : self->path, named ? "" : suffix) < 0)
        return fail_no_memory();
    if (named || access(path, F_OK) == 0)
        self->index_file = path;
    else
        free(path);
    return FWY_OK;
}

static fwy_status open_file(fwy_archive *self, const char *path)
{
    self->path = strdup(path);
    if (!self->path)
        return fail_no_memory();
    self->fd = open(path, O_RDONLY | O_CLOEXEC);
    const off_t size = self->fd < 0 ? -1 : lseek(self->fd, 0, SEEK_END);
    if (size < 0)
        return fail_errno("%s", path);
    self->size = (uint64_t)size;
    return FWY_OK;
}

static fwy_status load(fwy_archive *self, const char *path, const fwy_archive_options *theirs)
{
    fwy_archive_options options;
    TRY(OPTIONS_READ(&options, theirs));
    if (path)
        TRY(open_file(self, path));
    bool is_plain_gzip;
    TRY(archive_is_plain_gzip(self, &is_plain_gzip));
    if (is_plain_gzip) {
        self->head.container = FWY_CONTAINER_GZIP;
        TRY(choose_index(self, options.index_file, GZIP_INDEX_SUFFIX));
        return gzip_archive_load(self);
    }
    TRY(stream_archive_load(self));
    if (is_stream_container(self->head.container))
        return FWY_OK;
    TRY(read_head(self));
    if (self->head.container == FWY_CONTAINER_BGZF)
        TRY(choose_index(self, options.index_file, ".gzi"));
    return archive_find_tiles(self);
}

static fwy_status open_archive(const char *path, const void *data, size_t size,
                               const fwy_archive_options *options, fwy_archive **archive)
{
    fwy_archive *const self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (fwy_archive){.fd = -1, .memory = data, .size = size, .head = scanner_start()};
    const fwy_status status = archive_blame(self, load(self, path, options));
    if (status == FWY_OK)
        *archive = self;
    else
        fwy_archive_close(self);
    return status;
}

fwy_status fwy_archive_open(const char *path, const fwy_archive_options *options,
                            fwy_archive **archive)
{
    REQUIRE(archive);
    *archive = NULL;
    REQUIRE(path);
    return open_archive(path, NULL, 0, options, archive);
}

fwy_status fwy_archive_open_memory(const void *data, size_t size,
                                   const fwy_archive_options *options, fwy_archive **archive)
{
    REQUIRE(archive);
    *archive = NULL;
    REQUIRE(data || size == 0);
    return open_archive(NULL, data ? data : "", size, options, archive);
}

void fwy_archive_close(fwy_archive *archive)
{
    if (!archive)
        return;
    if (archive->fd >= 0)
        close(archive->fd);
    gzip_index_close(archive->gzip_index);
    scanner_clear(&archive->head);
    bytes_free(&archive->checkpoints);
    bytes_free(&archive->tile_hashes);
    free(archive->index_file);
    free(archive->path);
    free(archive);
}

fwy_container fwy_archive_container(const fwy_archive *archive)
{
    return archive->head.container;
}

fwy_tile_format fwy_archive_tile_format(const fwy_archive *archive)
{
    if (archive->head.container <= FWY_CONTAINER_CGPU)
        return scanner_tile_format(&archive->head);
    return archive->head.container == FWY_CONTAINER_ZSTD ? FWY_TILE_FORMAT_ZSTD
                                                         : FWY_TILE_FORMAT_DEFLATE;
}

size_t fwy_archive_tile_count(const fwy_archive *archive)
{
    return archive->checkpoints.size / sizeof(tile_checkpoint) - 1;
}

uint64_t fwy_archive_plain_size(const fwy_archive *archive)
{
    return archive_checkpoints(archive)[fwy_archive_tile_count(archive)].plain_offset;
}

static fwy_status describe_tile(const fwy_archive *self, size_t index, fwy_tile *tile)
{
    SCOPED(bytes_free) bytes scratch = {0};
    TRY(scanner_check_end_marker(&self->head));
    const tile_checkpoint *const start = &archive_checkpoints(self)[index];
    const uint64_t size = min_u64(start[1].offset - start->offset, ARCHIVE_WINDOW_SIZE);
    const uint8_t *data;
    TRY(archive_read(self, start->offset, size, &scratch, &data));
    scanner placed = archive_seek(self, index);
    *tile = (fwy_tile){0};
    /* A .gzi may leave out empty members. */
    do {
        const uint64_t at = placed.position - start->offset;
        container_part found;
        TRY(scanner_read(&placed, data + at, size - at, true, &found));
        if (!found.is_tile)
            continue;
        *tile = found.tile;
        tile->offset += start->offset + at;
    } while (tile->plain_size == 0 && placed.position - start->offset < size);
    return archive_check_end(&placed, start[1]);
}

fwy_status fwy_archive_tile(const fwy_archive *archive, size_t index, fwy_tile *tile,
                            uint64_t *plain_offset)
{
    REQUIRE(archive && tile);
    REQUIRE(index < fwy_archive_tile_count(archive));
    if (plain_offset)
        *plain_offset = archive_checkpoints(archive)[index].plain_offset;
    if (archive->head.container != FWY_CONTAINER_ZSTD)
        return archive_blame(archive, describe_tile(archive, index, tile));
    *tile = stream_archive_tile(archive, index);
    return FWY_OK;
}
