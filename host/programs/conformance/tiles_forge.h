/* Forges tiles from random tokens, blocks and codes. They reach what no compressor writes: 15-bit
 * codewords for common symbols, empty blocks, the longest matches, and chosen flaws. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_TILES_FORGE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_TILES_FORGE_H

#include <fallway.h>

#include "programs/conformance/random.h"

#define FORGE_MAX_PLAIN_SIZE (200 * KIB)

/* Enough for any tile of that plain size: in crush v2, one lane may get all the longest tokens. */
#define FORGE_ROOM(plain_size) (4 * (size_t)(plain_size) + 16 * KIB)

typedef enum forge_flaw {
    FLAW_NONE,
    FLAW_DISTANCE, /* the first match reaches before the tile */
    FLAW_SYMBOL,   /* the first match is spelt with a symbol that RFC 1951 reserves */
} forge_flaw;

typedef struct forge_order {
    fwy_tile_format format;
    uint32_t plain_size;
    forge_flaw flaw;
    uint8_t *plain;
    uint8_t *packed;
    bool is_for_zlib; /* which refuses a header that counts the reserved symbols */
} forge_order;

/* Writes both forms of a tile, and describes it, with its CRC and at offset 0. */
fwy_tile forge_tile(rng *random, const forge_order *order);

/* That, for zstd, LZ4 and Snappy. Returns the tile's size. */
size_t forge_sequences(rng *random, const forge_order *order);

#endif
