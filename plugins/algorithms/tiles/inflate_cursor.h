/*
 * A decoder that walks a DEFLATE stream from any place, across blocks and gzip members.
 *
 * It writes bytes if the plain data before its place is known. If not, it writes 16-bit *symbols*:
 * a byte, or a marker that names one of the 32 KiB before the start. The markers lie before the
 * output as a window would, so matches copy them like anything else. With no output at all, it only
 * checks and counts.
 */
#ifndef FALLWAY_ALGORITHMS_TILES_INFLATE_CURSOR_H
#define FALLWAY_ALGORITHMS_TILES_INFLATE_CURSOR_H

#include <fallway/plugin/gzip.h>

#include "algorithms/tiles/inflate_codes.h"

#define WINDOW_SIZE FWY_INFLATE_WINDOW_SIZE
#define FIRST_MARKER 256 /* the oldest byte of the window */

/* A member that a cursor has passed the end of, and what its trailer says. */
typedef struct member_end {
    uint64_t produced; /* where it ends in the output */
    uint32_t checksum;
    uint32_t size;
} member_end;

typedef struct member_ends {
    member_end *list;
    size_t count;
    size_t capacity;
} member_ends;

bool member_ends_add(member_ends *self, member_end added);

typedef struct inflate_cursor inflate_cursor;

typedef struct inflate_kernels {
    /* Both decode literals and matches while that is safe without further checks, and stop short
     * of `stop_bit` and of anything unusual. */
    void (*decode_bytes)(inflate_cursor *self, uint64_t stop_bit);
    void (*decode_symbols)(inflate_cursor *self, uint64_t stop_bit);
    /* `meanings` has the byte for each symbol. */
    void (*resolve)(uint8_t *target, const uint16_t *symbols, size_t count,
                    const uint8_t *meanings);
} inflate_kernels;

struct inflate_cursor {
    const inflate_kernels *kernels;
    fwy_inflate_wrapper wrapper;
    packed_bits packed;
    uint64_t first_bit; /* where `packed` lies in the stream */

    /* Its checksum and member_size are not kept up. */
    fwy_inflate_place place;

    bool is_marking; /* `output` holds symbols */
    void *output;
    uint64_t room;
    uint64_t produced;
    int64_t member_start;      /* in the output; negative if the member began before it */
    const uint8_t *window_end; /* for bytes: the end of those that come before the output */
    member_ends *ends;         /* is added to */

    bool has_tables; /* for place.lengths */
    bool has_fixed_tables;
    inflate_tables tables;
};

typedef enum cursor_outcome {
    CURSOR_GOES_ON,
    CURSOR_HAS_ARRIVED,
    CURSOR_IS_FULL,
    CURSOR_IS_STUCK,  /* the next item is invalid, or the input ends within it */
    CURSOR_HAS_ENDED, /* what follows is for the host */
    CURSOR_LACKS_MEMORY,
} cursor_outcome;

/* Puts a zeroed cursor at the start of a job whose input `packed` holds. It has no output yet. */
void cursor_begin(inflate_cursor *self, const fwy_job *job, packed_bits packed);

/* Passes one item, and with an output any tokens before it that start before `stop_bit`. */
cursor_outcome cursor_step(inflate_cursor *self, uint64_t stop_bit);

/* Within a block, and with no output: passes tokens quickly, as the kernels would. */
void cursor_skip_tokens(inflate_cursor *self, uint64_t stop_bit);

/* Within a block: returns whether the place's codes are valid. */
bool cursor_build_tables(inflate_cursor *self);

/* For a caller that has moved the place past a block's end symbol. */
void cursor_end_block(inflate_cursor *self);

/* Codes that have lasted this many bits are taken to go on. */
#define LASTING_CODES_BITS (8 * MIB)

/* Decodes until it has arrived at the first tile boundary from `goal_bit` on, or pauses after the
 * first item that reaches `pause_bit`. A tile boundary is a block's header, or any token under
 * lasting codes. */
cursor_outcome cursor_advance(inflate_cursor *self, uint64_t goal_bit, uint64_t pause_bit);

/* Moves the cursor to a place that another has found. */
void cursor_jump(inflate_cursor *self, const fwy_inflate_place *place);

#endif
