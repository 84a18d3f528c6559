/* The entropy stage of a zstd block: listing its literals and sequences. A block needs little from
 * those before it for this, so many can be listed at once. */
#ifndef FALLWAY_IO_DECODERS_ZSTD_LISTING_H
#define FALLWAY_IO_DECODERS_ZSTD_LISTING_H

#include "support/util.h"
#include "support/zstd_tables.h"

/* Copies are made this many bytes at a time, so they may overrun by as much. */
#define COPY_STRIDE 16
/* The matches of later sequences are fetched early, from as far as this past the last. */
#define SEQUENCE_LOOKAHEAD 12

/* The codes that a block may take over from the one before. Zeroed, there are none. */
typedef struct zstd_codes {
    bool has_tree;
    uint8_t tree[ZSTD_DIRECT_WEIGHTS];
    struct {
        bool exists;
        unsigned log;
        short shares[ZSTD_MOST_SYMBOLS];
    } tables[ZSTD_FIELDS];
} zstd_codes;

/* A sequence may repeat a distance that was recent before its block, or that less a few bytes. Then
 * a stand-in takes its place, which is larger than any window. */
#define FIRST_STAND_IN UINT32_C(0xc0000000)
#define STAND_IN_SPAN (UINT32_C(1) << 24)

static inline uint32_t true_distance(uint32_t listed, const uint32_t recent[ZSTD_RECENT_OFFSETS])
{
    if (listed < FIRST_STAND_IN)
        return listed;
    const uint32_t index = (listed - FIRST_STAND_IN) / STAND_IN_SPAN;
    return recent[index] - (STAND_IN_SPAN - 1 - listed % STAND_IN_SPAN);
}

typedef struct listed_sequence {
    uint32_t literal_count;
    uint32_t match_length;
    uint32_t distance;
} listed_sequence;

typedef struct listed_block {
    /* From listing_prepare. */
    zstd_block header;
    const uint8_t *stored;
    unsigned limit;
    zstd_sections sections;
    unsigned stream_at;
    zstd_codes codes;

    /* From listing_decode. A stored block, or a run, is only literals. */
    bool is_sound;
    uint32_t plain_size;
    uint32_t literal_count;
    uint32_t recent[ZSTD_RECENT_OFFSETS]; /* after it */
    uint8_t literals[ZSTD_MAX_BLOCK_SIZE + COPY_STRIDE];
    listed_sequence sequences[ZSTD_MAX_BLOCK_SIZE / ZSTD_MIN_MATCH + SEQUENCE_LOOKAHEAD];

    /* The stored bytes, with room for reads of whole words to stray on either side. */
    uint8_t padded[ZSTD_MAX_BLOCK_SIZE + 2 * COPY_STRIDE];
} listed_block;

/* The serial part, for the block whose header and stored bytes are at `data`. It brings `codes` up
 * to date. False if the block is invalid. */
bool listing_prepare(listed_block *self, const uint8_t *data, unsigned limit, zstd_codes *codes);

/* The rest, on any thread. Afterwards the stored bytes are not needed. */
void listing_decode(listed_block *self);

#endif
