/*
 * Finds a container's tiles, front to back, in whatever pieces its bytes arrive.
 *
 * A container is a series of parts: headers, tiles, index entries. Each has a function that reads
 * it and names the next. One that lacks bytes changes nothing, and is called again with more.
 * Nothing is allocated for a size until the bytes behind it have been seen.
 */
#ifndef FALLWAY_OPS_TILES_SCANNER_H
#define FALLWAY_OPS_TILES_SCANNER_H

#include "base/bytes.h"
#include "base/error.h"
#include "ops/tiles/containers.h"

typedef struct scanner scanner;

/* The part at the scanner's position. */
typedef struct container_part {
    const uint8_t *data;
    uint64_t available;
    /* Set by the part's reader. */
    uint64_t size;
    bool is_tile;
    fwy_tile tile; /* its offset is within the part */
} container_part;

/* Says that the part has at least `size` bytes, and returns whether they are there. */
static inline bool part_has(container_part *self, uint64_t size)
{
    self->size = size;
    return size <= self->available;
}

static inline bool part_is_whole(const container_part *self)
{
    return self->size <= self->available;
}

typedef struct container_part_kind {
    fwy_status (*read)(scanner *self, container_part *next);
    const char *name;  /* for messages; NULL for a tile */
    size_t least_size; /* `read` is called only once this many bytes are there */
} container_part_kind;

/* Begin with scanner_start(). */
struct scanner {
    const container_part_kind *next; /* NULL after the container's last part */
    bool is_past_head;
    fwy_container container;
    uint64_t position;
    uint64_t tile_number;
    uint64_t plain_position;

    /* What the headers claim. BGZF has none. */
    uint64_t origin; /* where the container proper starts, past any wrapper */
    bool has_plain_size;
    uint64_t plain_size;
    uint64_t tile_count;

    /* GDeflate: the starts of the tiles. CGPU: digests of their headers, to check the index with.
     */
    bytes table;
    bool is_seeking; /* it is a copy that starts in mid-file, and must leave `table` alone */

    bool is_after_end_marker; /* BGZF */

    uint64_t index_offset; /* CGPU */
    uint64_t index_number;
    bool has_wrapper_crc;
    uint32_t wrapper_crc;
    uint32_t running_crc;
};

scanner scanner_start(void);
void scanner_clear(scanner *self);

fwy_tile_format scanner_tile_format(const scanner *self);

/* Reads one part from `data`, which begins at the scanner's position, and moves past it if it is
 * whole. With `is_last` no more will come, and one that is not whole is bad input. */
fwy_status scanner_read(scanner *self, const uint8_t *data, uint64_t size, bool is_last,
                        container_part *next);

/* Bad input if it is BGZF, and the latest member was not the end marker. */
fwy_status scanner_check_end_marker(const scanner *self);

/* For the readers of parts. */
extern const container_part_kind bgzf_member;
extern const container_part_kind gdeflate_demo_prefix;
extern const container_part_kind gdeflate_head;
extern const container_part_kind crush_wrapper;
extern const container_part_kind cgpu_head;

/* Takes a plain size from a header, which must agree with any that a wrapper gave. */
fwy_status scanner_claim_plain_size(scanner *self, uint64_t plain_size);

/* Where a GDeflate tile starts in the file, by the table. With the tile count, where the last ends.
 */
uint64_t gdeflate_tile_offset(const scanner *self, uint64_t number);

/* Checks the footer at the end of an index that starts at self->index_offset. */
fwy_status cgpu_check_footer(const scanner *self, const uint8_t *data);

#endif
