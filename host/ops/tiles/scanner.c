#include "ops/tiles/scanner.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "ops/tiles/batch.h"
#include "support/tile_format.h"

/* The most plain bytes that one compressed byte can yield: a longest match in 2 bits, or in 13. */
#define DEFLATE_BEST_RATIO (MAX_MATCH * 8 / 2)
#define CRUSH_V2_BEST_RATIO (MAX_MATCH * 8 / 13 + 1)

/* Chooses the container by its signature. It consumes nothing, so the first part sees it too. */
static fwy_status read_signature(scanner *self, container_part *next)
{
    static const struct {
        const char *signature;
        fwy_container container;
        const container_part_kind *first;
    } known[] = {
        {GZIP_SIGNATURE, FWY_CONTAINER_BGZF, &bgzf_member},
        {GDEFLATE_SIGNATURE, FWY_CONTAINER_GDEFLATE, &gdeflate_head},
        {GDEFLATE_DEMO_SIGNATURE, FWY_CONTAINER_GDEFLATE, &gdeflate_demo_prefix},
        {CRUSH_SIGNATURE, FWY_CONTAINER_CGPU, &crush_wrapper},
        {CGPU_SIGNATURE, FWY_CONTAINER_CGPU, &cgpu_head},
    };
    for (size_t index = 0; index < COUNT_OF(known); index++) {
        const size_t length = strlen(known[index].signature);
        if (next->available > 0 &&
            memcmp(next->data, known[index].signature, min_u64(length, next->available)) != 0)
            continue;
        if (part_has(next, length)) {
            self->container = known[index].container;
            self->next = known[index].first;
            self->is_past_head = self->container == FWY_CONTAINER_BGZF;
            next->size = 0;
        }
        return FWY_OK;
    }
    return fail(FWY_BAD_INPUT,
                "unknown format: not BGZF, GDeflate, CGPU or .crush (a bare tile has "
                "no signature, so its format must be named)");
}

scanner scanner_start(void)
{
    static const container_part_kind signature = {read_signature, "signature"};
    return (scanner){.next = &signature};
}

void scanner_clear(scanner *self)
{
    bytes_free(&self->table);
}

fwy_tile_format scanner_tile_format(const scanner *self)
{
    static const fwy_tile_format formats[] = {[FWY_CONTAINER_BGZF] = FWY_TILE_FORMAT_DEFLATE,
                                              [FWY_CONTAINER_GDEFLATE] = FWY_TILE_FORMAT_GDEFLATE,
                                              [FWY_CONTAINER_CGPU] = FWY_TILE_FORMAT_CRUSH_V2};
    return formats[self->container];
}

fwy_status scanner_check_end_marker(const scanner *self)
{
    const bool is_cut = self->container == FWY_CONTAINER_BGZF && !self->is_after_end_marker;
    return is_cut ? fail(FWY_BAD_INPUT, BGZF_LACKS_END_MARKER) : FWY_OK;
}

fwy_status scanner_claim_plain_size(scanner *self, uint64_t plain_size)
{
    if (self->has_plain_size && self->plain_size != plain_size)
        return fail(FWY_BAD_INPUT,
                    "the header gives a plain size of %" PRIu64 ", and its wrapper one of %" PRIu64,
                    plain_size, self->plain_size);
    self->has_plain_size = true;
    self->plain_size = plain_size;
    return FWY_OK;
}

/* Refuses a plain size that the tile could never fill, so a small file cannot claim much memory. */
static fwy_status check_tile(fwy_tile_format format, const fwy_tile *tile)
{
    TRY(check_tile_sizes(format, tile));
    const uint64_t ratio =
        format == FWY_TILE_FORMAT_CRUSH_V2 ? CRUSH_V2_BEST_RATIO : DEFLATE_BEST_RATIO;
    if (tile->plain_size > tile->size * ratio ||
        (format == FWY_TILE_FORMAT_GDEFLATE && tile->size <= ROW_SIZE))
        return fail(FWY_BAD_INPUT, "its %" PRIu32 " bytes cannot hold a plain size of %" PRIu32,
                    tile->size, tile->plain_size);
    return FWY_OK;
}

static fwy_status read_part(scanner *self, bool is_last, container_part *next)
{
    const container_part_kind *const kind = self->next;
    if (part_has(next, kind->least_size))
        TRY(kind->read(self, next));
    if (next->is_tile)
        TRY(check_tile(scanner_tile_format(self), &next->tile));
    if (part_is_whole(next) || !is_last)
        return FWY_OK;
    const uint64_t end = self->position + next->available;
    if (end == 0)
        return fail(FWY_BAD_INPUT, "the input is empty, so it has no format");
    if (kind->name)
        return fail(FWY_BAD_INPUT, "the file is truncated: it ends at byte %" PRIu64 ", in its %s",
                    end, kind->name);
    return fail(FWY_BAD_INPUT, "the file is truncated: it ends at byte %" PRIu64, end);
}

fwy_status scanner_read(scanner *self, const uint8_t *data, uint64_t size, bool is_last,
                        container_part *next)
{
    *next = (container_part){.data = data, .available = size};
    if (!self->next)
        return fail(FWY_BAD_INPUT, "the container ends at byte %" PRIu64 ", but the file goes on",
                    self->position);

    const bool is_tile = !self->next->name;
    const bool is_summed = self->has_wrapper_crc && !self->is_seeking;
    const fwy_status status = read_part(self, is_last, next);
    if (status != FWY_OK)
        return is_tile ? blame_tile(status, self->tile_number, self->position) : status;
    if (!part_is_whole(next))
        return FWY_OK;

    self->position += next->size;
    self->tile_number += next->is_tile;
    self->plain_position += next->tile.plain_size;
    if (is_summed)
        self->running_crc = libdeflate_crc32(self->running_crc, data, next->size);
    if (is_summed && !self->next && self->running_crc != self->wrapper_crc)
        return fail(FWY_BAD_INPUT, "the .crush header's CRC-32 checksum of the file is wrong");
    return FWY_OK;
}
