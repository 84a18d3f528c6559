/* Follows a stream through one wave, over the device's guesses where they hold, and lists what the
 * device must decode. It runs on the host and writes no plain bytes. */
#ifndef FALLWAY_GPU_TILES_INFLATE_PLAN_H
#define FALLWAY_GPU_TILES_INFLATE_PLAN_H

#include "algorithms/tiles/inflate_cursor.h"
#include "common/build_progress.h"
#include "gpu/tiles/inflate_layout.h"

/* The room in each list. Past it, guesses are left out or the wave ends early. */
typedef struct wave_limits {
    uint32_t found;
    uint32_t probes;
    uint32_t runs;
    uint32_t read_codes;
    uint32_t trailers;
} wave_limits;

/* Enough to stop before a trailer that turns out to be wrong. */
typedef struct passed_trailer {
    member_end end;
    uint64_t bit;
    uint64_t member;
    uint64_t member_offset;
} passed_trailer;

typedef struct wave_plan {
    wave_limits most;
    wave_limits count;
    uint32_t tile_count;
    uint32_t end_bit;     /* the wave ends with the first item that reaches it */
    uint64_t plain_start; /* in the job's output */

    /* The device fills these two. */
    found_header *found;
    probe_result *results;

    token_probe *probes;
    token_run *runs;
    run_tile *tiles;
    uint8_t (*read_codes)[CODE_SET_SIZE]; /* numbered on from the last that could be found */
    passed_trailer *trailers;

    inflate_cursor cursor;

    /* The rest is the plan's own. */
    member_ends ends;
    uint32_t codes;                    /* that are in force */
    const found_header *unread_header; /* if the cursor has yet to be given those codes */
    uint64_t unguessed_bits;           /* walked under them, while the probes had others */
    uint64_t tile_cost;
    uint32_t next_found;
    uint32_t next_probe;
} wave_plan;

/* For waves of at most `wave_input` bytes of the job's input, which `packed` holds. NULL if memory
 * runs out. */
wave_plan *plan_open(const fwy_job *job, packed_bits packed, uint64_t wave_input);
void plan_close(wave_plan *self);

static inline uint32_t plan_bit(const wave_plan *self)
{
    return (uint32_t)(self->cursor.place.bit - self->cursor.first_bit);
}

static inline uint32_t plan_first_read_codes(const wave_plan *self)
{
    return FIRST_FOUND_CODES + self->most.found;
}

/* Starts a wave where the cursor is, which may produce up to `room` bytes. Returns false if the
 * place's codes are invalid. */
bool plan_begin(wave_plan *self, uint32_t end_bit, uint64_t room);

/* Once `found` is filled: cuts what follows each header into probes of `probe_bits`. */
void plan_probes(wave_plan *self, uint32_t probe_bits);

/* Once `results` is filled: makes the runs, and tiles of about `tile_size` bytes. CURSOR_GOES_ON
 * means that another wave should follow. */
cursor_outcome plan_runs(wave_plan *self, uint64_t tile_size, build_progress *progress);

#endif
