/* Where an archive's tiles are. Whatever says so is checked here only for order and bounds; the
 * tiles themselves confirm it as they are read. */
#include <inttypes.h>

#include "io/file.h"
#include "io/format.h"
#include "ops/tiles/archive.h"

/* No BGZF member is smaller than the end marker, which bounds the size of a .gzi. */
#define SMALLEST_MEMBER (sizeof BGZF_END_MARKER - 1)
#define SCAN_WINDOW_SIZE MIB
#define SIGNATURE_WINDOW_SIZE 64

static fwy_status add(fwy_archive *self, tile_checkpoint next)
{
    const size_t count = self->checkpoints.size / sizeof next;
    const tile_checkpoint before =
        count ? archive_checkpoints(self)[count - 1] : (tile_checkpoint){0};
    if (next.offset > self->size)
        return fail(FWY_BAD_INPUT,
                    "tile %zu: it ends at byte %" PRIu64 ", so the file of %" PRIu64
                    " bytes is truncated",
                    count - (count > 0), next.offset, self->size);
    if (count && (next.offset <= before.offset || next.plain_offset < before.plain_offset))
        return fail(FWY_BAD_INPUT, "tile %zu: its offset is not after that of the tile before",
                    count);
    return bytes_append(&self->checkpoints, &next, sizeof next);
}

static fwy_status read_gzi(fwy_archive *self, bytes *contents)
{
    const size_t limit =
        sizeof(uint64_t) + (self->size / SMALLEST_MEMBER + 1) * sizeof(tile_checkpoint);
    TRY(file_read_all(self->index_file, FWY_READER_RAW, limit, contents));
    if (contents->size % sizeof(tile_checkpoint) != sizeof(uint64_t) ||
        load_u64(contents->data) != contents->size / sizeof(tile_checkpoint))
        return fail(FWY_BAD_INPUT, "its size does not match its count of entries");
    for (size_t at = sizeof(uint64_t); at < contents->size; at += sizeof(tile_checkpoint)) {
        tile_checkpoint next;
        memcpy(&next, contents->data + at, sizeof next);
        TRY(add(self, next));
    }
    contents->size = 0;
    /* The last member must be scanned, to see whether it is the end marker. */
    if (archive_checkpoints(self)[fwy_archive_tile_count(self)].offset == self->size)
        self->checkpoints.size -= sizeof(tile_checkpoint);
    return FWY_OK;
}

/* Scans the members that no index has listed. */
static fwy_status find_bgzf_tiles(fwy_archive *self, bytes *scratch)
{
    TRY(add(self, (tile_checkpoint){0}));
    if (self->index_file)
        TRY(read_gzi(self, scratch));
    scanner members = archive_seek(self, fwy_archive_tile_count(self));
    while (members.position < self->size) {
        const uint64_t start = members.position;
        const uint64_t end = min_u64(start + SCAN_WINDOW_SIZE, self->size);
        const uint8_t *data;
        TRY(archive_read(self, start, end - start, scratch, &data));
        while (members.position < end) {
            container_part found;
            TRY(scanner_read(&members, data + (members.position - start), end - members.position,
                             end == self->size, &found));
            if (!part_is_whole(&found))
                break;
            /* Padding counts with the member before it. */
            if (!found.is_tile)
                self->checkpoints.size -= sizeof(tile_checkpoint);
            TRY(add(self, (tile_checkpoint){members.position, members.plain_position}));
        }
    }
    self->head.is_after_end_marker = members.is_after_end_marker;
    return FWY_OK;
}

/* Its table says nothing of what follows the stream, which a range would silently leave out. */
static fwy_status check_not_joined(const fwy_archive *self, bytes *scratch)
{
    const uint64_t end = archive_checkpoints(self)[fwy_archive_tile_count(self)].offset;
    const uint64_t size = min_u64(self->size - end, SIGNATURE_WINDOW_SIZE);
    if (size == 0)
        return FWY_OK;
    const uint8_t *data;
    TRY(archive_read(self, end, size, scratch, &data));
    const file_format *const next = compression_of(fwy_from_memory(data, size), &(bool){0});
    return next ? fail(FWY_BAD_INPUT,
                       "%s is joined to it at byte %" PRIu64
                       ", so it can only be decoded from its start, as from a pipe",
                       next->name, end)
                : FWY_OK;
}

static fwy_status find_gdeflate_tiles(fwy_archive *self, bytes *scratch)
{
    const scanner *const head = &self->head;
    for (uint64_t number = 0; number <= head->tile_count; number++)
        TRY(add(self, (tile_checkpoint){gdeflate_tile_offset(head, number),
                                        min_u64(number * GDEFLATE_TILE_SIZE, head->plain_size)}));
    return check_not_joined(self, scratch);
}

static fwy_status find_cgpu_tiles(fwy_archive *self, bytes *scratch)
{
    scanner *const head = &self->head;
    const uint64_t index_size = cgpu_index_size(head->tile_count);
    const uint64_t tail_size = index_size + sizeof(cgpu_footer);
    if (tail_size > self->size - head->position)
        return fail(FWY_BAD_INPUT, "the file is truncated: it cannot hold %" PRIu64 " tiles",
                    head->tile_count);
    head->index_offset = self->size - tail_size;
    const uint8_t *tail;
    TRY(archive_read(self, head->index_offset, tail_size, scratch, &tail));
    TRY(cgpu_check_footer(head, tail + index_size));

    uint64_t plain_offset = 0;
    for (uint64_t at = sizeof(cgpu_index_header); at < index_size; at += sizeof(cgpu_index_entry)) {
        cgpu_index_entry entry;
        memcpy(&entry, tail + at, sizeof entry);
        TRY(add(self, (tile_checkpoint){head->origin + entry.offset, plain_offset}));
        plain_offset += entry.plain_size;
    }
    if (plain_offset != head->plain_size)
        return fail(FWY_BAD_INPUT,
                    "the header gives a plain size of %" PRIu64 ", but the index one of %" PRIu64,
                    head->plain_size, plain_offset);
    return add(self, (tile_checkpoint){head->index_offset, plain_offset});
}

fwy_status archive_find_tiles(fwy_archive *self)
{
    SCOPED(bytes_free) bytes scratch = {0};
    if (self->head.container == FWY_CONTAINER_GDEFLATE)
        return find_gdeflate_tiles(self, &scratch);
    return self->head.container == FWY_CONTAINER_BGZF ? find_bgzf_tiles(self, &scratch)
                                                      : find_cgpu_tiles(self, &scratch);
}
