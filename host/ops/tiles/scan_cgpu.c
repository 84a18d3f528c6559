/* CGPU's index comes last, which is too late for a pipe. So tiles are found by their own headers,
 * and the index must then say the same. */
#include <inttypes.h>
#include <libdeflate.h>

#include "ops/tiles/scanner.h"

/* Beyond this many tiles, those with the same remainder share a digest: memory stays bounded, and
 * only the tile named in a message may be the wrong one of them. */
#define MOST_DIGESTS (UINT64_C(1) << 22)

cgpu_footer cgpu_footer_for(uint64_t index_offset, uint64_t tile_count)
{
    cgpu_footer footer = {.index_offset = index_offset,
                          .index_size = (uint32_t)cgpu_index_size(tile_count),
                          .version = CGPU_VERSION,
                          .signature = CGPU_SIGNATURE};
    footer.crc = libdeflate_crc32(0, &footer, offsetof(cgpu_footer, crc));
    return footer;
}

fwy_status cgpu_check_footer(const scanner *self, const uint8_t *data)
{
    const cgpu_footer expected =
        cgpu_footer_for(self->index_offset - self->origin, self->tile_count);
    if (memcmp(data, &expected, sizeof expected) != 0)
        return fail(FWY_BAD_INPUT, "the CGPU footer is damaged: its signature, sizes or CRC-32 "
                                   "checksum are wrong, or the file is truncated");
    return FWY_OK;
}

static fwy_status read_footer(scanner *self, container_part *next)
{
    self->next = NULL;
    return cgpu_check_footer(self, next->data);
}

static const container_part_kind footer = {read_footer, "footer", sizeof(cgpu_footer)};

/* XORs an entry's CRC into its tile's digest: once for the tile's header and once for the index.
 * The result is 0 if the two agree. */
static uint32_t toggle_digest(scanner *self, uint64_t number, const void *entry)
{
    uint32_t *const digests = (uint32_t *)self->table.data;
    return digests[number % MOST_DIGESTS] ^= libdeflate_crc32(0, entry, sizeof(cgpu_index_entry));
}

static fwy_status read_index_entry(scanner *self, container_part *next)
{
    const uint64_t number = self->index_number++;
    if (toggle_digest(self, number, next->data) != 0 && number + MOST_DIGESTS >= self->tile_count)
        return fail(FWY_BAD_INPUT,
                    "tile %" PRIu64 ": its header and its index entry, at byte %" PRIu64
                    ", disagree on its offset, size or CRC-32 checksum",
                    number, self->position);
    if (self->index_number == self->tile_count)
        self->next = &footer;
    return FWY_OK;
}

static fwy_status read_index_header(scanner *self, container_part *next)
{
    static const container_part_kind index_entry = {read_index_entry, "index",
                                                    sizeof(cgpu_index_entry)};
    if (load_u32(next->data) != self->tile_count)
        return fail(FWY_BAD_INPUT,
                    "the header gives a tile count of %" PRIu64
                    ", but no index of that size is at byte %" PRIu64,
                    self->tile_count, self->position);
    if (self->plain_position != self->plain_size)
        return fail(FWY_BAD_INPUT,
                    "the header gives a plain size of %" PRIu64 ", but the tiles hold %" PRIu64,
                    self->plain_size, self->plain_position);
    self->index_offset = self->position;
    self->next = self->tile_count == 0 ? &footer : &index_entry;
    return FWY_OK;
}

static const container_part_kind index_header = {read_index_header, "index",
                                                 sizeof(cgpu_index_header)};

/* A scanner that began in mid-file has not seen every tile, so it cannot check the index. It should
 * stop where the index starts; if it is asked for more, there is a gap before the index. */
static fwy_status refuse_gap(scanner *self, container_part *next)
{
    (void)next;
    return fail(FWY_BAD_INPUT,
                "the last tile ends at byte %" PRIu64 ", but the index is at byte %" PRIu64,
                self->position, self->index_offset);
}

static const container_part_kind gap = {refuse_gap, "index"};

static fwy_status note_tile(scanner *self, const cgpu_tile_header *header)
{
    if (self->tile_number < MOST_DIGESTS)
        TRY(bytes_append(&self->table, &(uint32_t){0}, sizeof(uint32_t)));
    const cgpu_index_entry entry = cgpu_entry_for(header, self->position - self->origin);
    toggle_digest(self, self->tile_number, &entry);
    return FWY_OK;
}

static fwy_status read_tile(scanner *self, container_part *next)
{
    cgpu_tile_header header;
    memcpy(&header, next->data, sizeof header);
    if (header.version != CGPU_VERSION || (header.flags & ~(CGPU_TILE_STORED | CGPU_TILE_LAST)))
        return fail(FWY_BAD_INPUT, "unknown header: version %u, flags %u", header.version,
                    header.flags);
    next->is_tile = true;
    next->tile = (fwy_tile){.offset = sizeof header,
                            .size = header.size,
                            .plain_size = header.plain_size,
                            .crc = header.crc,
                            .has_crc = header.crc != 0,
                            .is_stored = header.flags & CGPU_TILE_STORED};
    if (!part_has(next, cgpu_padded_size(header.size)))
        return FWY_OK;
    if (self->tile_number + 1 == self->tile_count)
        self->next = self->is_seeking ? &gap : &index_header;
    return self->is_seeking ? FWY_OK : note_tile(self, &header);
}

static fwy_status read_head(scanner *self, container_part *next)
{
    static const container_part_kind tile = {read_tile, NULL, sizeof(cgpu_tile_header)};
    cgpu_header header;
    memcpy(&header, next->data, sizeof header);
    if (!BEGINS_WITH(header.signature, CGPU_SIGNATURE))
        return fail(FWY_BAD_INPUT, "unknown header: no CGPU container is at byte %" PRIu64,
                    self->position);
    if (header.version != CGPU_VERSION)
        return fail(FWY_BAD_INPUT, "unknown header: CGPU version %" PRIu32 "; only %d can be read",
                    header.version, CGPU_VERSION);
    if (header.tile_count > CGPU_MAX_TILES)
        return fail(FWY_BAD_INPUT, "the header gives an impossible tile count of %" PRIu64,
                    header.tile_count);
    if (!part_has(next, cgpu_head_size(header.tile_count)))
        return FWY_OK;
    self->origin = self->position;
    self->tile_count = header.tile_count;
    self->is_past_head = true;
    self->next = header.tile_count == 0 ? &index_header : &tile;
    return scanner_claim_plain_size(self, header.plain_size);
}

/* The time and mode of the original file, which a filter has no use for. */
static fwy_status skip_metadata(scanner *self, container_part *next)
{
    if (part_has(next, sizeof(uint16_t) + load_u16(next->data)))
        self->next = &cgpu_head;
    return FWY_OK;
}

static fwy_status read_wrapper(scanner *self, container_part *next)
{
    static const container_part_kind metadata = {skip_metadata, "metadata", sizeof(uint16_t)};
    if (next->data[CRUSH_PLUGIN_AT] != CRUSH_PLUGIN_CGPU)
        return fail(FWY_BAD_INPUT,
                    "this .crush file is from plugin %u, so it has no tiles; only "
                    "those from the GPU plugin, %d, can be read",
                    next->data[CRUSH_PLUGIN_AT], CRUSH_PLUGIN_CGPU);
    const uint32_t flags = load_u32(next->data + CRUSH_FLAGS_AT);
    if (flags & ~(uint32_t)(CRUSH_HAS_CRC | CRUSH_HAS_METADATA))
        return fail(FWY_BAD_INPUT, "unknown header: .crush flags %#" PRIx32, flags);
    if (flags & CRUSH_HAS_CRC) {
        if (!part_has(next, CRUSH_HEADER_SIZE + sizeof(uint32_t)))
            return FWY_OK;
        self->has_wrapper_crc = true;
        self->wrapper_crc = load_u32(next->data + CRUSH_HEADER_SIZE);
    }
    self->next = flags & CRUSH_HAS_METADATA ? &metadata : &cgpu_head;
    return scanner_claim_plain_size(self, load_u64(next->data + CRUSH_PLAIN_SIZE_AT));
}

const container_part_kind cgpu_head = {read_head, "header", sizeof(cgpu_header)};
const container_part_kind crush_wrapper = {read_wrapper, "header", CRUSH_HEADER_SIZE};
