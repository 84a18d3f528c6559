/* Threads for work that no caller waits for: asynchronous calls, and backends that are starting.
 * They start as they are needed, and each does one job at a time. */
#ifndef FALLWAY_BASE_RUNNERS_H
#define FALLWAY_BASE_RUNNERS_H

#include <stdatomic.h>

#include "base/progress.h"
#include "os/thread.h"

#define RUNNERS_MOST_THREADS 64
#define RUNNERS_MOST_WAITING 1024

typedef struct runner_job {
    void (*run)(struct runner_job *self);
    /* From this time on, running it would end it at once, so it need not wait for a free thread.
     * 0 is never. */
    _Atomic uint64_t expiry;
    struct runner_job *next;
} runner_job;

typedef struct runners {
    monitor monitor;
    runner_job *waiting; /* in order */
    uint32_t waiting_count;
    uint32_t running_count;
    uint32_t thread_count;
    pthread_t threads[RUNNERS_MOST_THREADS + 1]; /* one more, for the jobs that expire */
    atomic_bool is_closing;
} runners;

/* Also for a forked child, where it forgets the parent's threads and jobs. */
void runners_init(runners *self);

/* Runs the jobs that are left, which should look at `is_closing`. */
void runners_destroy(runners *self);

/* Waits while the queue is full. */
fwy_status runners_post(runners *self, runner_job *job, progress *caller);

/* Starts the job at once, however full the queue. Returns false if it can have no thread. */
bool runners_post_urgent(runners *self, runner_job *job);

#endif
