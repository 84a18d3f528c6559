/* The GPU driver's state for one job. */
#ifndef FALLWAY_GPU_REPLACE_DRIVER_H
#define FALLWAY_GPU_REPLACE_DRIVER_H

#include <fallway/plugin/replace.h>

#include "gpu/gpu.h"
#include "gpu/replace/piece.h"
#include "support/util.h"

enum {
    LITERAL_PROGRAM,
    SET_PROGRAM,
    CHARACTERS_PROGRAM
};

/* The piece in hand, and where its measurements go. */
typedef struct piece_measurement {
    replace_piece piece;
    gpu_ref text;
    gpu_ref matches;
    gpu_ref sums;
    gpu_ref notes;
} piece_measurement;

/* Measuring with the automaton. */
typedef struct set_search {
    const struct device_automaton *automaton;
    uint32_t rule_count;
    uint32_t count_copies; /* 0 if rules are not counted */
    uint32_t segment;
    uint32_t exit_width;
    uint64_t most_bytes; /* in a piece */
    gpu_ref steps;
    gpu_ref findings;
    gpu_ref symbols; /* these two are for matching by characters */
    gpu_ref lengths;
    gpu_ref exits;
    gpu_ref counts;
    gpu_ref totals;
} set_search;

/* Takes memory for pieces of about `piece_size`, or what suits the rules and the device. */
void set_search_open(gpu_job *gpu, const fwy_job *job, uint64_t piece_size, set_search *self);
void set_search_measure(gpu_job *gpu, const set_search *self, piece_measurement *found);

/* Adds the counts of the piece just measured to `totals`. */
void set_search_accept(gpu_job *gpu, const set_search *self);

static inline gpu_kernel *replace_kernel(gpu_job *gpu, int program, const char *name)
{
    return gpu_find_kernel(gpu, &gpu_replace.programs[program], name);
}

static inline gpu_grid grid_of_threads(uint64_t threads)
{
    return (gpu_grid){.groups = divide_up(threads, PIECE_GROUP), .group_size = PIECE_GROUP};
}

/* The offsets that the kernels may cover for a piece of `size` bytes at any alignment. */
static inline uint64_t padded_size(uint64_t size)
{
    return round_up(size + FWY_REPLACE_CONTEXT + VECTOR_BYTES - 1, TILE_BYTES);
}

#endif
