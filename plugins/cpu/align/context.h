/* What the threads of one job share, and what each has to itself. */
#ifndef FALLWAY_CPU_ALIGN_CONTEXT_H
#define FALLWAY_CPU_ALIGN_CONTEXT_H

#include <stdatomic.h>

#include "common/align/job.h"
#include "common/util.h"

typedef struct align_context {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t total; /* cells */
    _Atomic uint64_t done;
    _Atomic fwy_job_status status;
    struct align_thread *threads; /* one for each lane of parallel_for */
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
    uint64_t unreported;        /* cells */
    const void *letters_source; /* what ROOM_LETTERS was last made from */
    void *scratch[SCRATCH_COUNT];
    size_t scratch_sizes[SCRATCH_COUNT];
} align_thread;

bool align_context_open(align_context *self, const fwy_host *host, const fwy_job *job);
void align_context_close(align_context *self);

static inline bool align_continues(const align_context *self)
{
    return atomic_load_explicit(&self->status, memory_order_relaxed) == FWY_JOB_OK;
}

/* Aligned for vectors. The contents are lost if it has to grow. NULL ends the job. */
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
