#include <inttypes.h>

#include "ops/tiles/scanner.h"

static uint32_t table_entry(const scanner *self, uint64_t number)
{
    return load_u32(self->table.data + number * sizeof(uint32_t));
}

/* The first tile starts at 0, so its entry is used for the last tile's size. */
static uint64_t tile_start(const scanner *self, uint64_t number)
{
    return number == 0 ? 0 : table_entry(self, number);
}

uint64_t gdeflate_tile_offset(const scanner *self, uint64_t number)
{
    const uint64_t first = self->origin + GDEFLATE_HEADER_SIZE + self->table.size;
    if (number < self->tile_count || number == 0)
        return first + tile_start(self, number);
    return first + tile_start(self, number - 1) + table_entry(self, 0);
}

static fwy_status read_tile(scanner *self, container_part *next)
{
    const uint64_t end = gdeflate_tile_offset(self, self->tile_number + 1);
    if (end < self->position)
        return fail(FWY_BAD_INPUT, "the table has the next tile start before it");
    next->is_tile = true;
    next->tile = (fwy_tile){
        .size = (uint32_t)(end - self->position),
        .plain_size =
            (uint32_t)min_u64(self->plain_size - self->plain_position, GDEFLATE_TILE_SIZE),
    };
    if (part_has(next, next->tile.size) && self->tile_number + 1 == self->tile_count)
        self->next = NULL;
    return FWY_OK;
}

static fwy_status read_head(scanner *self, container_part *next)
{
    static const container_part_kind tile = {.read = read_tile};
    const uint64_t count = load_u16(next->data + GDEFLATE_COUNT_AT);
    const uint32_t sizes = load_u32(next->data + GDEFLATE_SIZES_AT);
    const uint32_t last_size = sizes >> GDEFLATE_TILE_SIZE_BITS;
    if (!BEGINS_WITH(next->data, GDEFLATE_SIGNATURE) ||
        sizes - (last_size << GDEFLATE_TILE_SIZE_BITS) != GDEFLATE_TILE_SIZE_CODE)
        return fail(FWY_BAD_INPUT, "unknown GDeflate header: its tiles are not of 64 KiB");
    if (last_size > (count == 0 ? 0 : GDEFLATE_TILE_SIZE))
        return fail(FWY_BAD_INPUT,
                    "the GDeflate header gives its last tile an impossible size of %" PRIu32,
                    last_size);
    const size_t table_size = count * sizeof(uint32_t);
    if (!part_has(next, GDEFLATE_HEADER_SIZE + table_size))
        return FWY_OK;

    const uint64_t shortfall = last_size == 0 ? 0 : GDEFLATE_TILE_SIZE - last_size;
    TRY(scanner_claim_plain_size(self, count * GDEFLATE_TILE_SIZE - shortfall));
    TRY(bytes_append(&self->table, next->data + GDEFLATE_HEADER_SIZE, table_size));
    self->origin = self->position;
    self->tile_count = count;
    self->is_past_head = true;
    self->next = count == 0 ? NULL : &tile;
    return FWY_OK;
}

static fwy_status read_demo_prefix(scanner *self, container_part *next)
{
    self->next = &gdeflate_head;
    return scanner_claim_plain_size(self, load_u64(next->data + strlen(GDEFLATE_DEMO_SIGNATURE)));
}

const container_part_kind gdeflate_head = {read_head, "header", GDEFLATE_HEADER_SIZE};
const container_part_kind gdeflate_demo_prefix = {read_demo_prefix, "header",
                                                  GDEFLATE_DEMO_PREFIX_SIZE};
