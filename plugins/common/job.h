/* What the bundled plugins share about running a job. */
#ifndef FALLWAY_COMMON_JOB_H
#define FALLWAY_COMMON_JOB_H

#include <fallway/plugin.h>

/* Sets the reason's message and returns `status`. */
fwy_job_status explain(fwy_reason *reason, fwy_job_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reports progress, and returns whether to go on. */
static inline bool job_continues(const fwy_host *host, const fwy_job *job, uint64_t done,
                                 uint64_t total)
{
    host->progress(job, done, total);
    return !host->cancelled(job);
}

/* Lets a job be cancelled, and show that it is alive, while it builds tables. */
typedef struct build_watch {
    const fwy_host *host;
    const fwy_job *job;
    uint64_t steps;
    bool is_cancelled;
} build_watch;

/* Tells the host now, and returns whether to go on. None of the job itself is done yet, so it is
 * the total that changes. */
static inline bool build_report(build_watch *self)
{
    self->is_cancelled =
        self->is_cancelled || !job_continues(self->host, self->job, 0, ++self->steps);
    return !self->is_cancelled;
}

/* Counts a step of at most a few microseconds, and returns whether to go on. */
static inline bool build_continues(build_watch *self)
{
    enum {
        STEPS_PER_REPORT = 1024
    };
    return ++self->steps % STEPS_PER_REPORT == 0 ? build_report(self) : !self->is_cancelled;
}

#endif
