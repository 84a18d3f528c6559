/*
 * decompress_tiles, variant FWY_TILES_STREAM: goes on decoding one DEFLATE stream of any length,
 * bare or wrapped as gzip or zlib. The host knows no tiles in it; a backend finds its own.
 *
 *   parameters  fwy_inflate_params
 *   input 0     the stream, from the byte that holds the place's bit
 *   input 1     fwy_inflate_place: where to start. Its phase is not FWY_INFLATE_BETWEEN.
 *   input 2     the window: the last min(member_size, FWY_INFLATE_WINDOW_SIZE) plain bytes
 *   output 0    the plain bytes that follow; it has room for at least one match
 *   output 1    fwy_inflate_place: where the job stopped
 *
 * The stream is a series of *items*: a block's header with its code lengths, a literal, a match, an
 * end symbol, a byte of a stored block, a member's trailer, and the next member's header with any
 * zero bytes before it. A job may stop after any item, and `consumed` is then the number of whole
 * bytes before the new place. Only in gzip may it pass a member's header, and only a valid one
 * of at most 1 MiB.
 *
 * A job must pass at least one item, unless input 0 is shorter than FWY_INFLATE_LEAST_INPUT and
 * is_last is 0. If an item is invalid, or the stream ends within one, a job either stops before it
 * or returns FWY_JOB_BAD_INPUT. The host then asks the reference for the place and the cause.
 *
 * Validity is that of RFC 1950 to 1952, as zlib reads them:
 *
 * - A dynamic block has at most 286 literal/length codes and 30 distance codes, and has one for the
 *   end symbol. A repeat must not run past the last code length.
 * - Code lengths must make a complete code. But a literal/length or distance code may be a single
 *   codeword of one bit, and a distance code may be empty. A codeword that it lacks is invalid.
 * - Symbols 286 and 287, and distance symbols 30 and 31, are invalid.
 * - A distance must not reach before its member's first byte.
 * - A trailer must agree with its member. Bare DEFLATE has none.
 */
#ifndef FALLWAY_PLUGIN_GZIP_H
#define FALLWAY_PLUGIN_GZIP_H

#include <fallway/plugin/tiles.h>

enum {
    FWY_INFLATE_IN_PLACE = 1,
    FWY_INFLATE_IN_WINDOW = 2,
    FWY_INFLATE_OUT_PLACE = 1
};

#define FWY_INFLATE_WINDOW_SIZE 32768
#define FWY_INFLATE_LEAST_INPUT 512 /* more than the longest block header */
#define FWY_INFLATE_MAX_INPUT (UINT32_C(1) << 28)
#define FWY_INFLATE_MAX_OUTPUT (UINT32_C(1) << 30)

typedef enum fwy_inflate_wrapper {
    FWY_INFLATE_GZIP = 0,
    FWY_INFLATE_ZLIB = 1,
    FWY_INFLATE_BARE = 2
} fwy_inflate_wrapper;

typedef struct fwy_inflate_params {
    uint32_t wrapper;
    uint32_t reserved;
} fwy_inflate_params;

/* What comes next. In all but the first two, the place's bit is a multiple of 8. */
typedef enum fwy_inflate_phase {
    FWY_INFLATE_BLOCK = 0,   /* a block's header */
    FWY_INFLATE_CODED = 1,   /* a literal, a match or the end symbol */
    FWY_INFLATE_STORED = 2,  /* a byte of a stored block */
    FWY_INFLATE_TRAILER = 3, /* the member's trailer, where bare DEFLATE stops */
    FWY_INFLATE_BETWEEN = 4  /* another member, or nothing */
} fwy_inflate_phase;

/* With the window, all that is needed to go on. Positions count from the start of the stream. */
typedef struct fwy_inflate_place {
    uint64_t bit;
    /* About where `lengths` last changed, and at most `bit`. It is a hint: codes that have lasted
     * long are likely to last, so tiles can be guessed within their block. */
    uint64_t codes_bit;
    uint64_t member;        /* how many members have begun */
    uint64_t member_offset; /* the byte at which the last of them has its header */
    uint64_t member_size;   /* its plain bytes so far */
    uint32_t checksum;      /* of those: CRC-32 for gzip, Adler-32 for zlib, and otherwise 0 */
    uint16_t stored_left;   /* in FWY_INFLATE_STORED: the block's bytes still to come, at least 1 */
    uint8_t phase;
    uint8_t is_final; /* within a block: 1 if it is its member's last, and otherwise 0 */
    /* In FWY_INFLATE_CODED: the lengths of 288 literal/length codewords and then of 32 distance
     * codewords. Each is at most 15, but the host has not checked that they make valid codes. */
    uint8_t lengths[320];
} fwy_inflate_place;

#endif
