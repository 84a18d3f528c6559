/*
 * A session's traffic.
 *
 * A worker serves one request at a time, but its caller holds no lock between post and await: it
 * may be stuck in a sink, or making calls of its own. So whoever needs the worker next listens for
 * the pending reply on its owner's behalf, and files it in the owner's exchange.
 *
 * A caller that cancels does not wait long for a worker that is compiling or stuck. It leaves its
 * request behind as an orphan, so that a slow start still finishes and a hang still times out.
 *
 * Functions here that are not public are called with the session's lock held.
 */
#include "backend/session.h"

#include "support/util.h"

/* Together with a TICK or two to notice, this keeps a cancelled call under 100 ms. */
#define CANCEL_GRACE (40 * MILLISECOND)

void exchange_init(exchange *self, request_kind kind)
{
    /* The spans are most of it, and are read only up to their counts. */
    memset(&self->request, 0, offsetof(request, spans));
    self->request.kind = kind;
    self->is_answered = false;
}

static uint32_t span_count(const exchange *self)
{
    return self->request.input_count + self->request.output_count;
}

static void refuse(exchange *asked, fwy_job_status status, const char *why)
{
    reply_refuse(&asked->reply, status, "%s", why);
    asked->is_answered = true;
}

/* Returns whether the call is cancelled. */
static bool poll_call(session *self, progress *caller, double fraction)
{
    if (!progress_is_watched(caller))
        return false;
    monitor_unlock(&self->monitor);
    const bool is_cancelled = progress_poll(caller, fraction);
    monitor_lock(&self->monitor);
    return is_cancelled;
}

/* A failure ends the session at once, so that no waiting request follows it. */
static void file_reply(session *self, exchange *asked)
{
    reply_distrust(&asked->reply, asked->request.kind == REQUEST_INFO);
    if (!self->is_over && asked->reply.status == FWY_JOB_FAILED) {
        self->end_reason = asked->reply.result.reason;
        self->is_over = true;
    }
    asked->is_answered = true;
}

/* The worker may go on using the request's memory after its caller has returned. */
static void expose_memory(exchange *asked)
{
    for (uint32_t i = 0; i < span_count(asked); i++) {
        if (asked->mapped[i])
            asked->mapped[i]->is_exposed = true;
        asked->mapped[i] = NULL;
    }
}

/* Lets up to a TICK pass, listening to the worker if nobody else is. */
static void attend(session *self)
{
    if (self->is_busy || !self->pending) {
        monitor_wait_for(&self->monitor, TICK);
        return;
    }
    const uint64_t serial = self->pending->request.serial;
    reply heard;
    self->is_busy = true;
    monitor_unlock(&self->monitor);
    const worker_news news = worker_listen(&self->worker, serial, self->limits, &heard);
    monitor_lock(&self->monitor);
    self->is_busy = false;
    monitor_notify(&self->monitor);
    if (news == WORKER_BUSY)
        return;

    if (news != WORKER_ANSWERED && !worker_is_gone(&self->worker))
        expose_memory(self->pending);
    if (self->has_orphan && heard.status == FWY_JOB_OK && heard.resident)
        holdings_discard(&self->holdings, heard.resident);
    self->pending->reply = heard;
    file_reply(self, self->pending);
    self->pending = NULL;
    self->has_orphan = false;
}

void session_attend_orphan(session *self)
{
    monitor_lock(&self->monitor);
    if (self->has_orphan)
        attend(self);
    monitor_unlock(&self->monitor);
}

/* Waits until the backend can take the request, or else answers it. */
static bool await_turn(session *self, progress *caller, exchange *asked)
{
    bool is_cancelled = false;
    while ((self->is_busy || self->pending) && !self->is_over && !is_cancelled) {
        attend(self);
        is_cancelled = poll_call(self, caller, 0);
    }
    if (is_cancelled)
        refuse(asked, FWY_JOB_CANCELLED, "cancelled");
    else if (self->is_over)
        refuse(asked, FWY_JOB_FAILED,
               self->end_reason.message[0] ? self->end_reason.message
                                           : "it was lost in another call");
    else if (holdings_reserve(&self->holdings) != FWY_OK)
        refuse(asked, FWY_JOB_NO_MEMORY, "out of host memory");
    asked->request.serial = ++self->last_serial;
    return !asked->is_answered;
}

static void unwatch_forgotten(const request *served, segment *const *forgotten)
{
    for (uint32_t i = 0; i < served->drop_count; i++)
        if (forgotten[i])
            segment_unwatch(forgotten[i]);
}

static void post_to_worker(session *self, exchange *asked)
{
    int fds[REQUEST_MAX_SPANS];
    size_t fd_count = 0;
    request_span *const spans = asked->request.spans;
    for (uint32_t i = 0; i < span_count(asked); i++) {
        spans[i].brings_descriptor =
            asked->mapped[i] && holdings_add(&self->holdings, asked->mapped[i]);
        if (spans[i].brings_descriptor)
            fds[fd_count++] = asked->mapped[i]->file.fd;
        if (asked->named[i])
            holdings_add(&self->holdings, asked->named[i]);
    }
    /* None of our stack goes to the worker. */
    memset(spans + span_count(asked), 0, (REQUEST_MAX_SPANS - span_count(asked)) * sizeof *spans);

    segment *forgotten[REQUEST_MAX_DROPS];
    holdings_take_drops(&self->holdings, &asked->request, forgotten);
    unwatch_forgotten(&asked->request, forgotten);
    worker_ask(&self->worker, &asked->request, fds, fd_count);
    self->pending = asked;
}

static void leave_orphan(session *self, exchange *asked)
{
    expose_memory(asked);
    self->orphan = *asked;
    self->pending = &self->orphan;
    self->has_orphan = true;
    refuse(asked, FWY_JOB_CANCELLED, "cancelled");
}

static void await_worker(session *self, progress *caller, exchange *asked)
{
    uint64_t give_up_time = UINT64_MAX;
    while (!asked->is_answered) {
        heartbeat *const signs = self->worker.heartbeat;
        const bool is_cancelled = poll_call(self, caller, heartbeat_fraction(signs));
        if (asked->is_answered)
            break;
        if (is_cancelled) {
            signs->cancelled_serial = asked->request.serial;
            give_up_time = min_u64(give_up_time, clock_now() + CANCEL_GRACE);
        }
        if (is_cancelled && clock_now() >= give_up_time)
            leave_orphan(self, asked);
        else
            attend(self);
    }
}

typedef struct local_watch {
    job_watch watch;
    heartbeat heartbeat;
    progress *caller;
} local_watch;

static void poll_local_call(pool_waiter *waiter)
{
    local_watch *const self = CONTAINER_OF(waiter, local_watch, watch.waiter);
    if (progress_poll(self->caller, heartbeat_fraction(&self->heartbeat)))
        self->heartbeat.cancelled_serial = self->watch.serial;
}

static void serve_here(session *self, progress *caller, exchange *asked)
{
    for (uint32_t i = 0; self->description.has_retain && i < span_count(asked); i++) {
        if (!asked->named[i])
            continue;
        holdings_add(&self->holdings, asked->named[i]);
        if (asked->request.spans[i].memory.flags & FWY_MEMORY_PINNABLE)
            asked->named[i]->is_pinned_here = true;
    }
    segment *forgotten[REQUEST_MAX_DROPS];
    holdings_take_drops(&self->holdings, &asked->request, forgotten);
    const bool takes_turns = !(self->description.device.flags & FWY_BACKEND_CONCURRENT);
    self->is_busy = takes_turns;
    monitor_unlock(&self->monitor);

    local_watch local = {
        .watch = {.waiter = {progress_is_watched(caller) ? poll_local_call : NULL},
                  .heartbeat = &local.heartbeat,
                  .serial = asked->request.serial},
        .caller = caller,
    };
    plugin_serve(self->plugin, &asked->request, &local.watch, &asked->reply);
    unwatch_forgotten(&asked->request, forgotten);

    monitor_lock(&self->monitor);
    file_reply(self, asked);
    if (takes_turns) {
        self->is_busy = false;
        monitor_notify(&self->monitor);
    }
}

void session_post(session *self, progress *caller, exchange *asked)
{
    if (!session_is_isolated(self))
        return;
    monitor_lock(&self->monitor);
    if (await_turn(self, caller, asked))
        post_to_worker(self, asked);
    monitor_unlock(&self->monitor);
}

void session_await(session *self, progress *caller, exchange *asked)
{
    monitor_lock(&self->monitor);
    if (session_is_isolated(self))
        await_worker(self, caller, asked);
    else if (await_turn(self, caller, asked))
        serve_here(self, caller, asked);
    monitor_unlock(&self->monitor);
}

fwy_job_status session_ask(session *self, progress *caller, exchange *asked)
{
    session_post(self, caller, asked);
    session_await(self, caller, asked);
    return asked->reply.status;
}
