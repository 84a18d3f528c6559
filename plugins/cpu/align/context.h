/* What the threads of one job share, and what each has to itself. */
#ifndef FALLWAY_CPU_ALIGN_CONTEXT_H
#define FALLWAY_CPU_ALIGN_CONTEXT_H

#include <stdatomic.h>

#include "common/align/job.h"
#include "common/util.h"

typedef struct crew {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t total; /* cells */
    _Atomic uint64_t done;
    _Atomic fwy_job_status status;
    struct hand *hands; /* one for each lane of parallel_for */
} crew;

/* Memory that a thread reuses from one step to the next. */
typedef enum room {
    ROOM_LETTERS,
    ROOM_ROWS,
    ROOM_PROFILE,
    ROOM_COLUMNS,
    ROOM_EDGES,
    ROOM_COUNT
} room;

typedef struct hand {
    _Alignas(64) crew *crew;
    uint64_t unreported; /* cells */
    const void *holds;   /* what ROOM_LETTERS was last made from */
    void *rooms[ROOM_COUNT];
    size_t room_sizes[ROOM_COUNT];
} hand;

bool crew_open(crew *self, const fwy_host *host, const fwy_job *job);
void crew_close(crew *self);

static inline bool crew_goes_on(const crew *self)
{
    return atomic_load_explicit(&self->status, memory_order_relaxed) == FWY_JOB_OK;
}

/* Aligned for vectors. The contents are lost if it has to grow. NULL ends the job. */
void *hand_room(hand *self, room which, size_t size);

void hand_report(hand *self);

/* Counts cells as done, and returns whether to go on. */
static inline bool hand_advance(hand *self, uint64_t cells)
{
    self->unreported += cells;
    if (self->unreported >= 8 * MIB)
        hand_report(self);
    return crew_goes_on(self->crew);
}

#endif
