#include "backend/queue.h"

#include <stdio.h>

#include "os/futex.h"
#include "support/util.h"

typedef struct queue_waiter {
    struct queue_waiter *next;
} queue_waiter;

void exchange_init(exchange *self, request_kind kind)
{
    /* The arrays are most of it, and are read only up to their counts. */
    memset(&self->request, 0, offsetof(request, drops));
    self->request.kind = kind;
    self->segments.count = 0;
}

static mailbox *mailbox_of(const session *self, const exchange *asked)
{
    return &self->worker.page->mailboxes[asked->request.mailbox];
}

/* ---- Places. Static functions here are called with the session's lock held. ----------------- */

static bool has_no_limit(const session *self)
{
    return !session_is_isolated(self) && session_is_concurrent(self);
}

static uint32_t place_count(const session *self)
{
    return session_is_isolated(self) ? WIRE_MAILBOXES : 1;
}

static void take_place(session *self, exchange *asked)
{
    uint32_t index = 0;
    while (self->places[index].state != PLACE_FREE)
        index++;
    self->places[index].state = PLACE_RESERVED;
    self->places_taken++;
    asked->request.mailbox = index;
}

static void refuse_as_over(const session *self, exchange *asked)
{
    reply_refuse(&asked->reply, FWY_JOB_FAILED, "%s",
                 self->end_reason.message[0] ? self->end_reason.message : "it was stopped");
}

bool queue_try_reserve(session *self, exchange *asked)
{
    if (has_no_limit(self))
        return true;
    monitor_lock(&self->monitor);
    const bool has_room = !self->waiters && 2 * self->places_taken < place_count(self);
    if (has_room)
        take_place(self, asked);
    monitor_unlock(&self->monitor);
    return has_room;
}

bool queue_reserve(session *self, progress *caller, exchange *asked)
{
    if (has_no_limit(self))
        return true;
    queue_waiter waiter = {0};
    monitor_lock(&self->monitor);
    queue_waiter **link = &self->waiters;
    while (*link)
        link = &(*link)->next;
    *link = &waiter;

    bool is_cancelled = false;
    while (!is_cancelled && !self->is_over &&
           (self->waiters != &waiter || self->places_taken == place_count(self))) {
        monitor_wait_for(&self->monitor, TICK);
        monitor_unlock(&self->monitor);
        is_cancelled = progress_poll(caller, 0);
        monitor_lock(&self->monitor);
    }
    const bool is_placed = !is_cancelled && !self->is_over;
    if (is_placed)
        take_place(self, asked);
    else if (is_cancelled)
        reply_refuse(&asked->reply, FWY_JOB_CANCELLED, "cancelled");
    else
        refuse_as_over(self, asked);

    for (link = &self->waiters; *link != &waiter; link = &(*link)->next)
        continue;
    *link = waiter.next;
    if (self->waiters)
        monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    return is_placed;
}

void queue_unreserve(session *self, const exchange *asked)
{
    if (has_no_limit(self))
        return;
    monitor_lock(&self->monitor);
    session_free_place(self, &self->places[asked->request.mailbox]);
    monitor_unlock(&self->monitor);
}

/* ---- Requests ------------------------------------------------------------------------------- */

/* One that has been answered uses nothing, though it keeps its place until the supervisor looks. */
static bool has_working_orphan(const session *self)
{
    for (uint32_t i = 0; session_is_isolated(self) && i < WIRE_MAILBOXES; i++)
        if (self->places[i].state == PLACE_ORPHANED &&
            self->worker.page->mailboxes[i].state != MAILBOX_ANSWERED)
            return true;
    return false;
}

/* Notes what the request shows the plugin, and adds what the plugin should drop. With the lock
 * held. Returns false, having answered the exchange, if it cannot go. */
static bool admit(session *self, exchange *asked, segment **forgotten)
{
    if (self->is_over) {
        refuse_as_over(self, asked);
        return false;
    }
    if (holdings_reserve(&self->holdings) != FWY_OK) {
        reply_refuse(&asked->reply, FWY_JOB_NO_MEMORY, "out of host memory");
        return false;
    }
    const request_segments *const used = &asked->segments;
    for (uint32_t i = 0; i < used->count; i++) {
        request_span *const span = &asked->request.spans[i];
        span->brings_descriptor = used->mapped[i] && holdings_add(&self->holdings, used->mapped[i]);
        if (!used->named[i] || !self->description.has_retain)
            continue;
        holdings_add(&self->holdings, used->named[i]);
        if (!session_is_isolated(self) && (span->memory.flags & FWY_MEMORY_PINNABLE))
            used->named[i]->is_pinned_here = true;
    }
    /* An orphan may still be using a resident buffer that its caller has closed. */
    holdings_take_drops(&self->holdings, !has_working_orphan(self), &asked->request, forgotten);
    return true;
}

static void unwatch_forgotten(const request *served, segment *const *forgotten)
{
    for (uint32_t i = 0; i < served->drop_count; i++)
        if (forgotten[i])
            segment_unwatch(forgotten[i]);
}

/* A failure ends the session at once, so that no waiting request follows it. */
static void accept_reply(session *self, exchange *asked)
{
    reply_distrust(&asked->reply, asked->request.kind == REQUEST_INFO);
    if (asked->reply.status == FWY_JOB_FAILED)
        session_end(self, &asked->reply.result.reason);
}

typedef struct local_watch {
    job_watch watch;
    heartbeat heartbeat;
    progress *caller;
} local_watch;

static void poll_local_caller(pool_waiter *waiter)
{
    local_watch *const self = CONTAINER_OF(waiter, local_watch, watch.waiter);
    if (progress_poll(self->caller, heartbeat_fraction(&self->heartbeat)))
        self->heartbeat.is_cancelled = true;
}

void queue_serve_here(session *self, progress *caller, exchange *asked)
{
    segment *forgotten[REQUEST_MAX_DROPS];
    monitor_lock(&self->monitor);
    const bool is_admitted = admit(self, asked, forgotten);
    monitor_unlock(&self->monitor);
    if (is_admitted) {
        local_watch local = {
            .watch = {{progress_is_watched(caller) ? poll_local_caller : NULL}, &local.heartbeat},
            .caller = caller,
        };
        plugin_serve(self->plugin, &asked->request, &local.watch, &asked->reply);
        unwatch_forgotten(&asked->request, forgotten);
        accept_reply(self, asked);
    }
    queue_unreserve(self, asked);
}

void queue_send(session *self, exchange *asked)
{
    mailbox *const box = mailbox_of(self, asked);
    box->is_running = false;
    box->heartbeat = (heartbeat){.has_beaten = true};
    box->state = MAILBOX_WAITING;

    /* The lock keeps requests in the order in which the descriptors were noted. */
    segment *forgotten[REQUEST_MAX_DROPS];
    monitor_lock(&self->monitor);
    self->places[asked->request.mailbox].state = PLACE_SENT;
    if (admit(self, asked, forgotten)) {
        int fds[REQUEST_MAX_SPANS];
        size_t fd_count = 0;
        const uint32_t count = asked->segments.count;
        request_span *const spans = asked->request.spans;
        for (uint32_t i = 0; i < count; i++)
            if (spans[i].brings_descriptor)
                fds[fd_count++] = asked->segments.mapped[i]->file.fd;
        if (asked->request.kind == REQUEST_IMPORT)
            fds[fd_count++] = asked->request.descriptor;
        /* None of our stack goes to the worker. */
        request_clear_unused(&asked->request, count);
        unwatch_forgotten(&asked->request, forgotten);
        worker_send(&self->worker, &asked->request, fds, fd_count);
    } else {
        box->reply = asked->reply;
        box->state = MAILBOX_ANSWERED;
    }
    const bool has_company = self->places_taken > 1;
    monitor_unlock(&self->monitor);
    if (has_company && session_is_concurrent(self))
        futex_raise(&self->worker.page->doorbell);
}

bool queue_collect(session *self, exchange *asked)
{
    const mailbox *const box = mailbox_of(self, asked);
    const bool is_answered = box->state == MAILBOX_ANSWERED;
    if (!is_answered && !self->is_worker_lost)
        return false;
    if (is_answered) {
        memcpy(&asked->reply, &box->reply,
               asked->request.kind == REQUEST_INFO ? sizeof(reply) : offsetof(reply, description));
        accept_reply(self, asked);
    }
    monitor_lock(&self->monitor);
    if (!is_answered) {
        refuse_as_over(self, asked);
        session_expose_if_lingering(self, &asked->segments);
    }
    self->round = max_u64(self->round, asked->request.turn);
    session_free_place(self, &self->places[asked->request.mailbox]);
    monitor_unlock(&self->monitor);
    return true;
}

void queue_wait(session *self, const exchange *asked, uint64_t nanoseconds)
{
    mailbox *const box = mailbox_of(self, asked);
    const uint32_t seen = box->state;
    if (seen != MAILBOX_ANSWERED && !self->is_worker_lost)
        futex_wait(&box->state, seen, nanoseconds);
}

double queue_fraction(const session *self, const exchange *asked)
{
    return heartbeat_fraction(&mailbox_of(self, asked)->heartbeat);
}

void queue_cancel(session *self, const exchange *asked)
{
    mailbox_of(self, asked)->heartbeat.is_cancelled = true;
}

/* ---- Orphans -------------------------------------------------------------------------------- */

/* Memory with a second owner is replaced before it is next written, so the worker cannot harm
 * whatever its first owner does with it next. */
static void leave_orphan(session *self, const exchange *asked, bool is_overdue)
{
    queue_place *const place = &self->places[asked->request.mailbox];
    monitor_lock(&self->monitor);
    place->state = PLACE_ORPHANED;
    place->is_overdue = is_overdue;
    place->kept.count = asked->segments.count;
    for (uint32_t i = 0; i < place->kept.count; i++) {
        place->kept.named[i] = segment_retain(asked->segments.named[i]);
        place->kept.mapped[i] = segment_retain(asked->segments.mapped[i]);
    }
    if (self->is_worker_lost)
        session_bury_orphan(self, place);
    monitor_unlock(&self->monitor);
}

void queue_abandon(session *self, progress *caller, exchange *asked, uint64_t deadline)
{
    queue_cancel(self, asked);
    while (!queue_collect(self, asked)) {
        /* A cancelled call has one grace in all, however many requests it abandons. */
        if (progress_poll(caller, 0))
            deadline = min_u64(deadline, caller->polled_at + QUEUE_CANCEL_GRACE);
        const uint64_t now = clock_now();
        if (now >= deadline) {
            /* One that is only waiting for its turn says nothing against the worker. */
            leave_orphan(self, asked, mailbox_of(self, asked)->is_running);
            reply_refuse(&asked->reply, FWY_JOB_CANCELLED, "cancelled");
            return;
        }
        queue_wait(self, asked, min_u64(deadline - now, TICK));
    }
}

fwy_job_status queue_ask(session *self, progress *caller, exchange *asked)
{
    if (!queue_reserve(self, caller, asked))
        return asked->reply.status;
    if (!session_is_isolated(self)) {
        queue_serve_here(self, caller, asked);
        return asked->reply.status;
    }
    queue_send(self, asked);
    while (!queue_collect(self, asked)) {
        if (progress_poll(caller, 0)) {
            queue_abandon(self, caller, asked, UINT64_MAX);
            break;
        }
        queue_wait(self, asked, TICK);
    }
    return asked->reply.status;
}

bool queue_may_write_late(session *self)
{
    if (!session_is_alive(self))
        return true;
    monitor_lock(&self->monitor);
    const bool may_write = self->is_over || has_working_orphan(self);
    monitor_unlock(&self->monitor);
    return may_write;
}

/* ---- For the supervisor --------------------------------------------------------------------- */

static bool is_pending(const queue_place *place, const mailbox *box)
{
    return place->state >= PLACE_SENT && box->state != MAILBOX_ANSWERED;
}

bool queue_watch(session *self, uint64_t elapsed, fwy_reason *hang)
{
    mailbox *const boxes = self->worker.page->mailboxes;
    bool is_any_running = false;
    bool is_any_preparing = false;
    uint64_t longest_silence = 0;
    monitor_lock(&self->monitor);
    for (uint32_t i = 0; i < WIRE_MAILBOXES; i++) {
        queue_place *const place = &self->places[i];
        const bool is_waiting = is_pending(place, &boxes[i]);
        is_any_running |= is_waiting && boxes[i].is_running;
        is_any_preparing |= is_waiting && boxes[i].heartbeat.is_preparing;
        if (place->state == PLACE_ORPHANED && !is_waiting)
            session_bury_orphan(self, place);
    }
    for (uint32_t i = 0; i < WIRE_MAILBOXES; i++) {
        queue_place *const place = &self->places[i];
        heartbeat *const signs = &boxes[i].heartbeat;
        if (!is_pending(place, &boxes[i]))
            continue;
        /* Progress is no excuse for ignoring a cancellation. Waiting for another job is an excuse.
         */
        const bool is_alive = (atomic_exchange(&signs->has_beaten, false) &&
                               (!signs->is_cancelled || signs->is_preparing)) ||
                              (is_any_running && !boxes[i].is_running) ||
                              (is_any_preparing && !signs->is_preparing);
        place->silence = is_alive ? 0 : place->silence + elapsed;
        longest_silence = max_u64(longest_silence, place->silence);
    }
    monitor_unlock(&self->monitor);

    const uint64_t limit =
        is_any_preparing ? self->settings->startup_timeout : self->settings->timeout;
    if (limit == 0 || longest_silence < limit)
        return true;
    snprintf(hang->message, sizeof hang->message, "it hung: no progress for %g s%s",
             (double)limit / (double)SECOND, is_any_preparing ? " while starting" : "");
    return false;
}

bool queue_is_overdue(session *self)
{
    bool is_overdue = false;
    monitor_lock(&self->monitor);
    for (uint32_t i = 0; i < WIRE_MAILBOXES; i++)
        is_overdue |= self->places[i].is_overdue;
    monitor_unlock(&self->monitor);
    return is_overdue;
}

void queue_sweep(session *self)
{
    monitor_lock(&self->monitor);
    const bool is_due = self->places_taken == 0 && holdings_have_drops(&self->holdings);
    monitor_unlock(&self->monitor);
    exchange sweep;
    exchange_init(&sweep, REQUEST_NOTHING);
    if (!is_due || !queue_try_reserve(self, &sweep))
        return;
    if (!session_is_isolated(self)) {
        queue_serve_here(self, &(progress){0}, &sweep);
        return;
    }
    /* The supervisor is what notices a hang, so it must not wait for the reply. */
    queue_send(self, &sweep);
    leave_orphan(self, &sweep, false);
}
