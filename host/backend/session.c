/* A session's life. Its traffic is in exchange.c. */
#include "backend/session.h"

#include <stdlib.h>

#include "os/fork.h"

#define MOST_IDLE_AREAS 4

/* The reply that a worker sends unasked. */
#define PROBE_SERIAL 1

static void probe_in_worker(session *self, progress *caller, const plugin_setup *setup,
                            const char *program, reply *answer)
{
    if (!worker_start(&self->worker, program, setup, answer))
        return;
    self->worker_pid = self->worker.process.pid;
    while (worker_listen(&self->worker, PROBE_SERIAL, self->limits, answer) == WORKER_BUSY)
        if (progress_poll(caller, 0)) {
            reply_refuse(answer, FWY_JOB_CANCELLED, "cancelled");
            return;
        }
}

/* Takes the lock held, and drops it. */
static void shut_down_if_due(session *self)
{
    const bool is_due = self->is_over && self->users == 0 && !self->is_shut_down;
    self->is_shut_down |= is_due;
    monitor_unlock(&self->monitor);
    if (!is_due)
        return;

    if (self->plugin)
        plugin_close(self->plugin);
    worker_close(&self->worker, self->is_blameless && !self->pending, self->limits);
    holdings_free(&self->holdings);
    while (self->idle_areas) {
        staging_area *const idle = self->idle_areas;
        self->idle_areas = idle->next;
        staging_area_free(idle);
    }
}

session *session_open(progress *caller, const plugin_setup *setup, const char *worker_program,
                      worker_limits limits, reply *answer)
{
    answer->description = (device_description){0};
    session *const self = calloc(1, sizeof *self);
    if (!self) {
        reply_refuse(answer, FWY_JOB_NO_MEMORY, "out of memory");
        return NULL;
    }
    monitor_init(&self->monitor);
    self->limits = limits;
    self->generation = fork_generation();
    self->references = 1;
    self->last_serial = PROBE_SERIAL;

    if (worker_program)
        probe_in_worker(self, caller, setup, worker_program, answer);
    else
        self->plugin = plugin_open(setup, answer);
    reply_distrust(answer, true);
    if (answer->status == FWY_JOB_OK) {
        self->description = answer->description;
        return self;
    }
    session_end(self, false);
    session_release(self);
    return NULL;
}

session *session_retain(session *self)
{
    self->references++;
    return self;
}

void session_release(session *self)
{
    if (--self->references > 0 || self->generation != fork_generation())
        return;
    monitor_destroy(&self->monitor);
    free(self);
}

bool session_enter(session *self)
{
    monitor_lock(&self->monitor);
    const bool may_enter = !self->is_over;
    self->users += may_enter;
    monitor_unlock(&self->monitor);
    if (may_enter)
        session_retain(self);
    return may_enter;
}

void session_leave(session *self)
{
    monitor_lock(&self->monitor);
    self->users--;
    shut_down_if_due(self);
    session_release(self);
}

void session_end(session *self, bool is_blameless)
{
    monitor_lock(&self->monitor);
    if (!self->is_over)
        self->is_blameless = is_blameless;
    self->is_over = true;
    monitor_notify(&self->monitor);
    shut_down_if_due(self);
}

bool session_is_alive(const session *self)
{
    return !self->is_over && self->generation == fork_generation();
}

bool session_is_unused(session *self)
{
    monitor_lock(&self->monitor);
    const bool is_unused = self->users == 0 && self->resident_count == 0 && !self->pending;
    monitor_unlock(&self->monitor);
    return is_unused;
}

void session_discard(session *self, uint64_t resident)
{
    if (self->generation != fork_generation())
        return;
    monitor_lock(&self->monitor);
    if (!self->is_over)
        holdings_discard(&self->holdings, resident);
    self->resident_count--;
    monitor_unlock(&self->monitor);
}

bool session_wants_sweeping(session *self)
{
    monitor_lock(&self->monitor);
    const bool wants =
        !self->is_over && !self->is_busy && !self->pending && holdings_have_drops(&self->holdings);
    monitor_unlock(&self->monitor);
    return wants;
}

staging_area *session_take_staging(session *self)
{
    monitor_lock(&self->monitor);
    staging_area *taken = self->idle_areas;
    if (taken)
        self->idle_areas = taken->next;
    monitor_unlock(&self->monitor);
    if (taken)
        return taken;

    taken = calloc(1, sizeof *taken);
    if (taken)
        taken->is_shared = session_is_isolated(self);
    return taken;
}

void session_return_staging(session *self, staging_area *used)
{
    monitor_lock(&self->monitor);
    size_t idle_count = 0;
    for (const staging_area *idle = self->idle_areas; idle; idle = idle->next)
        idle_count++;
    const bool is_kept = idle_count < MOST_IDLE_AREAS;
    if (is_kept) {
        used->next = self->idle_areas;
        self->idle_areas = used;
    }
    monitor_unlock(&self->monitor);
    if (!is_kept)
        staging_area_free(used);
}
