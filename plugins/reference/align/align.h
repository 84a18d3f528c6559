#ifndef FALLWAY_REFERENCE_ALIGN_ALIGN_H
#define FALLWAY_REFERENCE_ALIGN_ALIGN_H

#include "common/align/job.h"

/* Counts cells, for progress and cancellation. */
typedef struct meter {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t done;
    uint64_t total;
    uint64_t next_report;
} meter;

/* Returns whether to go on. */
static inline bool meter_add(meter *self, uint64_t cells)
{
    enum {
        CELLS_PER_REPORT = 1 << 20
    };
    self->done += cells;
    if (self->done < self->next_report)
        return true;
    self->next_report = self->done + CELLS_PER_REPORT;
    return job_continues(self->host, self->job, self->done < self->total ? self->done : self->total,
                         self->total);
}

fwy_job_status pair_score(meter *meter, sequence query, sequence target, int32_t *score);

/* `runs` has room for a run per letter. */
fwy_job_status pair_path(meter *meter, sequence query, sequence target, fwy_align_path *path,
                         uint32_t *runs);

fwy_job_status viterbi_score(meter *meter, profile model, sequence target, fwy_align_flanks flanks,
                             float *score);

#endif
