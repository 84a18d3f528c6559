/*
 * decompress_tiles: decodes a batch of independent tiles, all of one format.
 *
 *   input 0   bytes that hold the tiles, at any alignment, in any order, perhaps with gaps
 *   input 1   fwy_tile_entry[n], n at least 1
 *   output 0  the plain tiles, back to back in the entries' order; it is exactly their size
 *   output 1  uint8_t[n]: a fwy_tile_verdict for each
 *
 * There are no parameters and no state. A job does every tile: it consumes all of input 0 and fills
 * both outputs. The host has checked the entries, but not the tiles, whose bytes may be anything.
 * A damaged tile gets its verdict and zeros for its plain bytes, and does not disturb the others.
 *
 * ---- What the formats share ----
 *
 * Integers are little-endian. A word is 32 bits, which leave it lowest first. A plain field arrives
 * lowest bit first, a Huffman code highest bit first. Codes are canonical (RFC 1951, 3.2.2), and
 * symbols and their extra bits are those of RFC 1951, 3.2.5. A match copies forward byte by byte,
 * so it may overlap itself. The CRC is gzip's CRC-32 of the plain bytes.
 *
 * A tile is damaged if it needs bits past its end, has a distance of 0 or one that reaches before
 * its first byte, yields other than plain_size bytes, or fails its CRC.
 *
 * A set of code lengths must make a complete code, with two exceptions: a single code of length 1
 * matches either bit, and so does symbol 0 in a code with no lengths at all.
 *
 * ---- FWY_TILES_CRUSH_V1 ----
 *
 * With n sub-streams, plain byte i is byte i / n of sub-stream i % n. The tile is n 32-bit starts,
 * counted from the end of that table, then the sub-streams. The first starts at 0; each ends where
 * the next starts, the last at the tile's end. Their tokens are 00 and a literal; 01, a 16-bit
 * length and a 16-bit distance within the sub-stream's own output; and FF, which is the last byte.
 *
 * ---- FWY_TILES_CRUSH_V2 ----
 *
 * The tile is whole rows of 32 words, and lane k reads word k of each row in turn. Lane 0 opens
 * with one ignored bit and a 2-bit field that is 1. Token t then lies wholly in lane t % 32: a
 * literal, a length with its distance, or symbol 256, which ends the tile. The code has the lengths
 * of RFC 1951's fixed one for symbols 0 to 285 only, so its 9-bit values are 396 to 507 and the
 * four above are invalid. Distance codes are 5 bits, up to 29. No rows at all are an empty tile.
 *
 * ---- FWY_TILES_GDEFLATE ----
 *
 * 32 lanes have a bit buffer each, and start with words 0 to 31. A step reads from one lane; if
 * that leaves it fewer than 32 bits, it takes the tile's next word. After the final block there
 * must be no word left. Blocks are DEFLATE's, with these changes:
 *
 * - Lane 0 reads the 3-bit block header as one step, and a dynamic block's three counts as another.
 * - A stored block has a 16-bit length on lane 0 and no padding; byte j is a step on lane j % 32.
 * - Precode length j is a step on lane j. Then item j, with its extra bits, is one on lane j % 32.
 *   A repeat must not run past the last code length.
 * - The body visits lanes in a ring from lane 0, a step each. A lane reads a literal, or a length
 *   that reserves its place in the output; on its next visit it reads that match's distance and
 *   nothing else. After symbol 256 each other lane is visited once more, only for a distance.
 * - Symbol 285 is 3 plus 16 extra bits, 286 and 287 are invalid, and distance symbols 30 and 31
 *   continue the series with 14 extra bits.
 *
 * ---- FWY_TILES_DEFLATE ----
 *
 * One RFC 1951 stream whose last bit is in the tile's last byte, read as libdeflate reads it:
 * symbols 286 and 287 stand for 285, and distance symbols 30 and 31 for 29. A repeat that runs past
 * the last code length is cut short by libdeflate before 1.16 and refused since; a backend may do
 * either.
 *
 * A backend must take every stream that zlib takes. It may refuse one that only libdeflate takes,
 * which no compressor writes, and the host then redoes the job elsewhere: without blame if the job
 * was declined, and as after a failure if the tile was called damaged. Like ISA-L, a backend may
 * overlook an incomplete code, provided that it checks every size and checksum.
 *
 * ---- FWY_TILES_ZSTD, FWY_TILES_LZ4 and FWY_TILES_SNAPPY ----
 *
 * These follow their own specifications, in place of all that is said above of bits and codes.
 *
 * - zstd: exactly one frame of RFC 8878, with no dictionary and a window of up to 2 GiB. Its own
 *   checksum is checked if it has one. A match may reach as far as the tile's first byte.
 * - LZ4: one block, with no frame. No match starts in its last 11 bytes or covers any of its
 * last 5.
 * - Snappy: the raw format, which begins with the plain size. The entry's CRC is CRC-32C, as in
 *   Snappy's framing format, though not masked.
 *
 * libzstd and liblz4 overlook some faults, such as a bit stream that is not used up or a distance
 * of 0. A backend may do so too, provided that it checks every size and checksum.
 */
#ifndef FALLWAY_PLUGIN_TILES_H
#define FALLWAY_PLUGIN_TILES_H

#include <fallway/plugin.h>

typedef enum fwy_tiles_variant {
    FWY_TILES_CRUSH_V1 = 0,
    FWY_TILES_CRUSH_V2 = 1,
    FWY_TILES_GDEFLATE = 2,
    FWY_TILES_DEFLATE = 3,
    FWY_TILES_STREAM = 4, /* it has spans and rules of its own, in plugin/gzip.h */
    FWY_TILES_ZSTD = 8,
    FWY_TILES_LZ4 = 9,
    FWY_TILES_SNAPPY = 10
} fwy_tiles_variant;

enum {
    FWY_TILES_IN_PACKED = 0,
    FWY_TILES_IN_ENTRIES = 1,
    FWY_TILES_OUT_PLAIN = 0,
    FWY_TILES_OUT_VERDICTS = 1
};

#define FWY_TILES_MAX_PACKED_SIZE (UINT32_C(3) << 20)
#define FWY_TILES_MAX_PLAIN_SIZE (UINT32_C(1) << 20)
#define FWY_TILES_MAX_GDEFLATE_PLAIN_SIZE (UINT32_C(1) << 16)
/* For zstd, LZ4 and Snappy, since Parquet's pages often pass 1 MiB. */
#define FWY_TILES_MAX_PAGE_PACKED_SIZE (UINT32_C(6) << 20)
#define FWY_TILES_MAX_PAGE_PLAIN_SIZE (UINT32_C(4) << 20)

enum {
    FWY_ENTRY_HAS_CRC = 1 << 0,
    /* The tile's bytes are the plain ones, whatever the variant. Its two sizes are equal. */
    FWY_ENTRY_STORED = 1 << 1
};

typedef struct fwy_tile_entry {
    uint64_t packed_offset; /* within input 0 */
    uint64_t plain_offset;  /* within output 0: the sum of the plain sizes before it */
    uint32_t packed_size;
    uint32_t plain_size;
    uint32_t crc;
    uint16_t flags;
    uint16_t sub_streams; /* crush v1: 1 to 255 */
} fwy_tile_entry;

/* The host asks the reference about each tile that a backend calls damaged, and reports the cause
 * that the reference gives. So FWY_VERDICT_DAMAGED is all that another backend need say. */
typedef enum fwy_tile_verdict {
    FWY_VERDICT_GOOD = 0,
    FWY_VERDICT_DAMAGED = 1,
    FWY_VERDICT_TRUNCATED = 2,    /* it needs bits past its end */
    FWY_VERDICT_TRAILING = 3,     /* it goes on after its last token */
    FWY_VERDICT_BAD_HEADER = 4,   /* a block type, stored length or table of sub-streams */
    FWY_VERDICT_BAD_CODE = 5,     /* code lengths that make no Huffman code */
    FWY_VERDICT_BAD_SYMBOL = 6,   /* a symbol or token that the format lacks */
    FWY_VERDICT_BAD_DISTANCE = 7, /* 0, or before the tile's first byte */
    FWY_VERDICT_TOO_LONG = 8,     /* it yields more than plain_size */
    FWY_VERDICT_TOO_SHORT = 9,    /* or less */
    FWY_VERDICT_BAD_CRC = 10
} fwy_tile_verdict;

#endif
