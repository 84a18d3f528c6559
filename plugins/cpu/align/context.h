/* What the threads of one align job share, and what each thread has to itself. Progress is
 * counted in cells of the dynamic programming matrices. */
#ifndef FALLWAY_CPU_ALIGN_CONTEXT_H
#define FALLWAY_CPU_ALIGN_CONTEXT_H

#include <stdatomic.h>

#include "common/align_job.h"
#include "support/util.h"

/* The code of padding, which scores 0 against every letter. */
#define NO_LETTER FWY_ALIGN_CODES

/* No table may have wider vectors than this, which sizes arrays and aligns scratch memory. */
#define ALIGN_MAX_VECTOR_SIZE 64

typedef struct align_context {
    const fwy_host *host;
    const fwy_job *job;
    const struct align_kernels *kernels;
    uint64_t total;
    _Atomic uint64_t done;
    _Atomic fwy_job_status status;
    struct align_thread *threads; /* One for each thread of parallel_for. */
} align_context;

/* Memory that a thread reuses from one step to the next. */
typedef enum align_scratch {
    SCRATCH_LETTERS,
    SCRATCH_ROWS,
    SCRATCH_PROFILE,
    SCRATCH_COLUMNS,
    SCRATCH_EDGES,
    SCRATCH_COUNT
} align_scratch;

typedef struct align_thread {
    _Alignas(64) align_context *context;
    uint64_t unreported;        /* Cells that have not yet been added to `done`. */
    const void *letters_source; /* What SCRATCH_LETTERS was last made from, to save remaking it. */
    void *scratch[SCRATCH_COUNT];
    size_t scratch_sizes[SCRATCH_COUNT];
} align_thread;

bool align_context_open(align_context *self, const fwy_host *host, const fwy_job *job,
                        const struct align_kernels *kernels);
void align_context_close(align_context *self);

static inline bool align_continues(const align_context *self)
{
    return atomic_load_explicit(&self->status, memory_order_relaxed) == FWY_JOB_OK;
}

/* Returns at least `size` bytes, aligned for vectors. The contents are lost if the memory has to
 * grow. If memory runs out, it fails the job and returns NULL. */
void *align_thread_scratch(align_thread *self, align_scratch which, size_t size);

void align_thread_report(align_thread *self);

/* Counts cells as done, and returns whether to go on. */
static inline bool align_thread_advance(align_thread *self, uint64_t cells)
{
    self->unreported += cells;
    if (self->unreported >= 8 * MIB)
        align_thread_report(self);
    return align_continues(self->context);
}

#endif
