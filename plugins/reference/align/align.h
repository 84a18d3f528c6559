/* What the parts of the reference aligner share. */
#ifndef FALLWAY_REFERENCE_ALIGN_ALIGN_H
#define FALLWAY_REFERENCE_ALIGN_ALIGN_H

#include "common/align_job.h"

/* Counts the matrix cells that have been computed, to report progress and notice cancellation. */
typedef struct cell_progress {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t done;
    uint64_t total;
    uint64_t next_report;
} cell_progress;

/* Counts `cells` as done, and returns false if the job has been cancelled. */
static inline bool progress_add(cell_progress *self, uint64_t cells)
{
    enum {
        CELLS_PER_REPORT = 1 << 20
    };
    self->done += cells;
    if (self->done < self->next_report)
        return true;
    self->next_report = self->done + CELLS_PER_REPORT;
    return job_continues(self->host, self->job, self->done, self->total);
}

fwy_job_status pair_score(cell_progress *progress, sequence query, sequence target, int32_t *score);

/* `runs` must have room for one CIGAR run for each letter of the pair. */
fwy_job_status pair_path(cell_progress *progress, sequence query, sequence target,
                         fwy_align_path *path, uint32_t *runs);

fwy_job_status viterbi_score(cell_progress *progress, profile model, sequence target,
                             fwy_align_flanks flanks, float *score);

#endif
