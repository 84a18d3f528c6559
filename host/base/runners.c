#include "base/runners.h"

#include "support/util.h"

/* However few threads could be started, this many stay free for the jobs that expire. */
#define SPARE_THREADS 1

/* With the lock held. */
static runner_job *take_job(runners *self)
{
    const bool is_full = self->running_count + SPARE_THREADS >= self->thread_count;
    const uint64_t now = is_full ? clock_now() : 0;
    runner_job **link = &self->waiting;
    while (is_full && *link && ((*link)->expiry == 0 || (*link)->expiry > now))
        link = &(*link)->next;
    runner_job *const taken = *link;
    if (taken) {
        *link = taken->next;
        if (self->waiting_count-- >= RUNNERS_MOST_WAITING)
            monitor_notify(&self->monitor);
    }
    return taken;
}

static void *serve(void *argument)
{
    runners *const self = argument;
    monitor_lock(&self->monitor);
    while (self->waiting || !self->is_closing) {
        runner_job *const job = take_job(self);
        if (job) {
            self->running_count++;
            monitor_unlock(&self->monitor);
            job->run(job);
            monitor_lock(&self->monitor);
            self->running_count--;
        } else if (self->waiting) {
            monitor_wait_for(&self->monitor, TICK);
        } else {
            monitor_wait(&self->monitor);
        }
    }
    monitor_unlock(&self->monitor);
    return NULL;
}

/* With the lock held. Returns whether one more job would have a thread at once. */
static bool ensure_free_thread(runners *self)
{
    const uint32_t wanted = self->running_count + self->waiting_count + 1 + SPARE_THREADS;
    while (self->thread_count < min_u64(wanted, COUNT_OF(self->threads)) &&
           thread_start(&self->threads[self->thread_count], "fallway-call", serve, self))
        self->thread_count++;
    return self->thread_count >= wanted;
}

/* With the lock held. */
static void enqueue(runners *self, runner_job **link, runner_job *job)
{
    job->next = *link;
    *link = job;
    self->waiting_count++;
    monitor_notify(&self->monitor);
}

fwy_status runners_post(runners *self, runner_job *job, progress *caller)
{
    monitor_lock(&self->monitor);
    while (self->waiting_count >= RUNNERS_MOST_WAITING) {
        monitor_wait_for(&self->monitor, TICK);
        monitor_unlock(&self->monitor);
        TRY(progress_check(caller));
        monitor_lock(&self->monitor);
    }
    runner_job **link = &self->waiting;
    while (*link)
        link = &(*link)->next;
    const bool is_posted = ensure_free_thread(self) || self->thread_count > SPARE_THREADS;
    if (is_posted)
        enqueue(self, link, job);
    monitor_unlock(&self->monitor);
    return is_posted ? FWY_OK : fail(FWY_NO_MEMORY, "cannot start a thread");
}

bool runners_post_urgent(runners *self, runner_job *job)
{
    monitor_lock(&self->monitor);
    /* Behind a busy thread it might wait for the very call that is waiting for it. */
    const bool is_posted = ensure_free_thread(self);
    if (is_posted)
        enqueue(self, &self->waiting, job);
    monitor_unlock(&self->monitor);
    return is_posted;
}

void runners_init(runners *self)
{
    *self = (runners){0};
    monitor_init(&self->monitor);
}

void runners_destroy(runners *self)
{
    monitor_lock(&self->monitor);
    self->is_closing = true;
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    for (uint32_t i = 0; i < self->thread_count; i++)
        thread_join(self->threads[i]);
    monitor_destroy(&self->monitor);
}
