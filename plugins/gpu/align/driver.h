/* The GPU driver of align. */
#ifndef FALLWAY_GPU_ALIGN_DRIVER_H
#define FALLWAY_GPU_ALIGN_DRIVER_H

#include "common/align_job.h"
#include "gpu/align/layout.h"
#include "gpu/gpu.h"
#include "support/util.h"

enum {
    PROGRAM_SWEEP, /* four of them: add 1 if local, and 2 if traced */
    PROGRAM_WALK = PROGRAM_SWEEP + 4,
    PROGRAM_DPX,
    PROGRAM_VITERBI /* and one more for each further shape */
};

/* Lanes, and nodes for each; the first that holds a profile is used. */
#define VITERBI_SHAPES(X) \
    X(32, 3) X(32, 6) X(32, 9) X(32, 12) X(64, 12) X(128, 12) X(256, 12) X(256, 32) X(256, 128)

extern const gpu_program align_programs[];

/* The cells that each kernel does in a microsecond on one compute unit, for gpu_pace. */
#define DPX_SPEED 40000
#define SWEEP_SPEED 16000
#define TRACED_SWEEP_SPEED 4000
#define VITERBI_SPEED 5000

/* Counts the cells that a job has launched. */
typedef struct align_pacer {
    gpu_job *gpu;
    uint64_t total;
    uint64_t done;
} align_pacer;

/* Comes before each launch. Returns whether to go on. */
bool pace(align_pacer *self, uint64_t cells, uint64_t speed);

/* Scratch memory that is used again and again. Zeroed, it has none yet. */
typedef struct scratch_arena {
    gpu_ref memory;
    uint64_t size;
} scratch_arena;

/* The contents are lost if it has to grow. */
gpu_ref arena_reserve(gpu_job *gpu, scratch_arena *self, uint64_t size);

static inline gpu_grid thread_for_each(uint64_t count)
{
    return (gpu_grid){divide_up(count, ALIGN_GROUP), ALIGN_GROUP};
}

/* What every kernel of a pairwise job works on. */
typedef struct pairwise_job {
    gpu_job *gpu;
    align_pacer pacer;
    const fwy_align_scoring *scoring;
    gpu_ref rules; /* the scoring, on the device */
    gpu_ref queries;
    gpu_ref targets;
    gpu_ref starts; /* of the pairs, unless it is a search */
    gpu_ref results;

    bool is_traced;
    gpu_ref drafts; /* a word for each letter */
    gpu_ref run_counts;
} pairwise_job;

/* Collects pairs, and has them computed with others of their size. */
typedef struct sweeper sweeper;

/* The most pairs that it holds back. */
#define SWEEPER_CAPACITY (UINT32_C(1) << 17)

/* NULL after an error. */
sweeper *sweeper_open(pairwise_job *pairwise, uint64_t most_pairs);

/* The place for one more pair, to be filled before the next call. */
sweep_pair *sweeper_add(sweeper *self);

void sweeper_flush(sweeper *self);

/* Runs pairs of the job itself: at least one, and at most its capacity. */
void sweeper_run_pairs(sweeper *self, const item_list *sequences, uint32_t first, uint32_t end);
void sweeper_close(sweeper *self);

/* Scores the targets that suit the DPX kernel, if any do, and gives the rest to the sweeper. */
void search_database(pairwise_job *pairwise, sweeper *rest, const fwy_job *job);

void search_profiles(gpu_job *gpu, const fwy_job *job);

#endif
