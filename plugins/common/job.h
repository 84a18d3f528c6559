/* What the bundled plugins share about running a job. */
#ifndef FALLWAY_COMMON_JOB_H
#define FALLWAY_COMMON_JOB_H

#include <fallway/plugin.h>

/* Sets the reason's message and returns `status`. */
fwy_job_status job_fail(fwy_reason *reason, fwy_job_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reports progress, and returns whether to go on. */
static inline bool job_continues(const fwy_host *host, const fwy_job *job, uint64_t done,
                                 uint64_t total)
{
    host->progress(job, done, total);
    return !host->cancelled(job);
}

#endif
