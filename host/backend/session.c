/* A session's life. Its traffic is in queue.c. */
#include "backend/session.h"

#include <stdlib.h>

#include "os/fork.h"
#include "os/futex.h"
#include "support/util.h"

/* Enough for one large call, or for a full queue of small ones. */
#define MOST_IDLE_STAGING (768 * MIB)
#define MOST_IDLE_LOCAL_AREAS 4

/* How long a worker that was told to release its device gets to go. */
#define EXIT_PATIENCE (2 * SECOND)

static void probe_in_worker(session *self, progress *caller, const plugin_setup *setup,
                            const char *program, reply *answer)
{
    if (!worker_start(&self->worker, program, setup, answer))
        return;
    self->worker_pid = self->worker.process.pid;
    self->is_supervised = true;
    const uint64_t limit = self->settings->startup_timeout;
    uint64_t silence = 0;
    for (uint64_t looked = clock_now();
         worker_listen(&self->worker, TICK, answer) == WORKER_QUIET;) {
        /* A wait far longer than we asked for means that we were suspended, and it perhaps too. */
        const uint64_t now = clock_now();
        silence += min_u64(now - looked, 2 * TICK);
        looked = now;
        if (progress_poll(caller, 0)) {
            reply_refuse(answer, FWY_JOB_CANCELLED, "cancelled");
            return;
        }
        if (limit > 0 && silence >= limit) {
            reply_refuse(answer, FWY_JOB_FAILED, "it hung: no progress for %g s while starting",
                         (double)limit / (double)SECOND);
            return;
        }
    }
}

session *session_open(progress *caller, const backend_settings *settings, const plugin_setup *setup,
                      const char *worker_program, reply *answer)
{
    answer->description = (device_description){0};
    session *const self = calloc(1, sizeof *self);
    if (!self) {
        reply_refuse(answer, FWY_JOB_NO_MEMORY, "out of memory");
        return NULL;
    }
    monitor_init(&self->monitor);
    self->settings = settings;
    self->generation = fork_generation();
    self->references = 2; /* the caller's, and its own until it is shut down */

    if (worker_program)
        probe_in_worker(self, caller, setup, worker_program, answer);
    else
        self->plugin = plugin_open(setup, answer);
    reply_distrust(answer, true);
    if (answer->status == FWY_JOB_OK) {
        self->description = answer->description;
        return self;
    }
    session_end(self, &answer->result.reason);
    session_stop_worker(self);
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

/* Takes the lock held, and drops it. */
static void shut_down_if_due(session *self)
{
    const bool is_due =
        self->is_over && self->users == 0 && !self->is_supervised && !self->is_shut_down;
    self->is_shut_down |= is_due;
    monitor_unlock(&self->monitor);
    if (!is_due)
        return;

    if (self->plugin)
        plugin_close(self->plugin);
    worker_free(&self->worker);
    holdings_free(&self->holdings);
    while (self->idle_areas) {
        staging_area *const idle = self->idle_areas;
        self->idle_areas = idle->next;
        staging_area_free(idle);
    }
    session_release(self);
}

/* The lock orders its changes, so they need no atomic step of their own. */
static void count_users(session *self, int change)
{
    atomic_store_explicit(&self->users, self->users + (uint32_t)change, memory_order_relaxed);
}

bool session_enter(session *self)
{
    monitor_lock(&self->monitor);
    const bool may_enter = !self->is_over;
    count_users(self, may_enter);
    monitor_unlock(&self->monitor);
    return may_enter;
}

void session_leave(session *self)
{
    monitor_lock(&self->monitor);
    count_users(self, -1);
    shut_down_if_due(self);
}

void session_end(session *self, const fwy_reason *failure)
{
    monitor_lock(&self->monitor);
    if (!self->is_over && failure)
        self->end_reason = *failure;
    if (!self->is_over && session_is_isolated(self)) {
        if (failure)
            worker_disconnect(&self->worker);
        else
            worker_send(&self->worker, &(request){.kind = REQUEST_RELEASE}, NULL, 0);
    }
    self->is_over = true;
    monitor_notify(&self->monitor);
    shut_down_if_due(self);
}

void session_stop_worker(session *self)
{
    if (!session_is_isolated(self))
        return;
    monitor_lock(&self->monitor);
    bool is_trusted = !self->end_reason.message[0];
    for (uint32_t i = 0; i < WIRE_MAILBOXES; i++)
        is_trusted &= !self->places[i].is_overdue;
    monitor_unlock(&self->monitor);
    const uint64_t timeout = self->settings->timeout;
    const uint64_t patience = timeout ? min_u64(timeout, EXIT_PATIENCE) : EXIT_PATIENCE;
    self->is_worker_lingering = !worker_stop(&self->worker, is_trusted ? patience : 0);
    self->is_worker_lost = true;

    monitor_lock(&self->monitor);
    for (uint32_t i = 0; i < WIRE_MAILBOXES; i++) {
        mailbox *const box = &self->worker.page->mailboxes[i];
        if (self->places[i].state == PLACE_ORPHANED)
            session_bury_orphan(self, &self->places[i]);
        else if (self->places[i].state == PLACE_SENT && box->state != MAILBOX_ANSWERED)
            futex_post(&box->state, MAILBOX_LOST);
    }
    self->is_supervised = false;
    shut_down_if_due(self);
}

void session_free_place(session *self, queue_place *place)
{
    place->state = PLACE_FREE;
    place->is_overdue = false;
    place->silence = 0;
    self->places_taken--;
    if (self->waiters)
        monitor_notify(&self->monitor);
}

void session_expose_if_lingering(const session *self, const request_segments *used)
{
    for (uint32_t i = 0; self->is_worker_lingering && i < used->count; i++)
        if (used->mapped[i])
            used->mapped[i]->is_exposed = true;
}

void session_bury_orphan(session *self, queue_place *place)
{
    const mailbox *const box = &self->worker.page->mailboxes[place - self->places];
    if (box->state != MAILBOX_ANSWERED)
        session_expose_if_lingering(self, &place->kept);
    else if (box->reply.status == FWY_JOB_OK && box->reply.resident)
        holdings_discard(&self->holdings, box->reply.resident);
    for (uint32_t i = 0; i < place->kept.count; i++) {
        segment_release(place->kept.named[i]);
        segment_release(place->kept.mapped[i]);
    }
    session_free_place(self, place);
}

bool session_is_alive(const session *self)
{
    return !self->is_over && self->generation == fork_generation();
}

bool session_is_unused(session *self)
{
    monitor_lock(&self->monitor);
    const bool is_unused = self->users == 0 && self->resident_count == 0 && self->places_taken == 0;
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
    monitor_unlock(&self->monitor);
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
    size_t count = 0;
    uint64_t size = 0;
    for (const staging_area *idle = self->idle_areas; idle; idle = idle->next, count++)
        size += staging_area_size(idle);
    const bool is_kept = count < (used->is_shared ? WIRE_MAILBOXES : MOST_IDLE_LOCAL_AREAS) &&
                         size < MOST_IDLE_STAGING;
    if (is_kept) {
        used->next = self->idle_areas;
        self->idle_areas = used;
    }
    monitor_unlock(&self->monitor);
    if (!is_kept)
        staging_area_free(used);
}
