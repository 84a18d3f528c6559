#include "backend/backend.h"

#include "backend/probe.h"
#include "support/util.h"

/* With the default restart_delay, a little over an hour. */
#define MOST_DOUBLINGS 12

/* A supervisor looks up this often, or more often where a timeout is short. */
#define LONGEST_INTERVAL (250 * MILLISECOND)
#define INTERVALS_PER_TIMEOUT 8

/* The idle_timeout of one that is replaced: longer than the pause between two tasks of a call. */
#define REPLACED_IDLE_TIMEOUT (100 * MILLISECOND)

void backend_init(backend *self, const backend_services *services, const backend_settings *settings,
                  backend_history *history)
{
    self->history = history;
    self->services = services;
    self->settings = settings;
    self->is_reference = strcmp(settings->plugin, REFERENCE_PLUGIN) == 0;
    monitor_init(&self->monitor);
}

/* With the lock held. */
static void drop_session(backend *self, const fwy_reason *failure)
{
    session *const dropped = self->session;
    if (!dropped)
        return;
    self->session = NULL;
    self->state = FWY_BACKEND_IDLE;
    self->is_overdue = false;
    session_end(dropped, failure);
    session_release(dropped);
    monitor_notify(&self->monitor);
}

void backend_destroy(backend *self)
{
    monitor_lock(&self->monitor);
    self->is_closing = true;
    drop_session(self, NULL);
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    if (self->has_supervisor)
        thread_join(self->supervisor);
    monitor_destroy(&self->monitor);
}

void backend_adopt(backend *self)
{
    monitor_init(&self->monitor);
    self->is_starting = self->has_supervisor = self->has_supervisor_ended = false;
    self->is_overdue = false;
    if (self->session)
        descriptor_close(&self->session->worker.socket);
    self->session = NULL;
    if (self->state == FWY_BACKEND_RUNNING)
        self->state = FWY_BACKEND_IDLE;
}

/* With the lock held. */
static void blame(backend *self, const fallback *failure)
{
    const uint64_t doublings = min_u64(self->failures_in_a_row++, MOST_DOUBLINGS);
    const uint64_t rest = min_u64(self->settings->restart_delay, INT64_MAX >> doublings)
                          << doublings;
    self->why = *failure;
    self->rest_until = clock_now() + rest;
    self->state = failure->is_wrong_answer ? FWY_BACKEND_RETIRED : FWY_BACKEND_RESTING;
    if (failure->is_wrong_answer)
        self->history->is_retired = true;

    const logger *const log = self->services->logger;
    const log_fields fields = {FWY_LOG_WARN, failure->is_wrong_answer ? "retired" : "failed",
                               self->settings->name, .reason = failure->reason.message};
    if (failure->is_wrong_answer)
        log_event(log, fields, "%s is retired: %s", fields.backend, fields.reason);
    else
        log_event(log, fields, "%s failed, and rests for %g s: %s", fields.backend,
                  (double)rest / (double)SECOND, fields.reason);
}

/* Several threads may meet the same failure, and the first one here takes it into account. A wrong
 * answer counts even if it comes to light when a later session is running. */
static void lose_session(session *lost, const fallback *failure)
{
    backend *const self = lost->backend;
    monitor_lock(&self->monitor);
    if (self->session == lost || (failure->is_wrong_answer && self->state != FWY_BACKEND_RETIRED)) {
        drop_session(self, &failure->reason);
        blame(self, failure);
    }
    monitor_unlock(&self->monitor);
}

/* With the lock held. Whichever backend of a name is caught in a wrong answer, all are retired. */
static void follow_retirement(backend *self)
{
    if (!self->history->is_retired || self->state == FWY_BACKEND_RETIRED)
        return;
    fallback_for_wrong_answer(&self->why, "a job under other settings");
    drop_session(self, &self->why.reason);
    self->state = FWY_BACKEND_RETIRED;
}

static void lose_ended_session(session *ended)
{
    lose_session(ended, &(fallback){.outcome = FWY_OUTCOME_FAILED, .reason = ended->end_reason});
}

/* ---- Starting and supervising --------------------------------------------------------------- */

static bool is_closing(void *self)
{
    return ((backend *)self)->is_closing;
}

/* With the lock held, which it drops meanwhile. Returns a reference to the new session, or NULL. */
static session *start(backend *self)
{
    monitor_unlock(&self->monitor);
    probe found;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    const uint64_t began = clock_now();
    if (probe_backend(self, &(progress){is_closing, .context = self}, &found, &why_not) != FWY_OK &&
        !fallback_is_set(&why_not))
        fallback_set(&why_not, FWY_OUTCOME_OUT_OF_MEMORY, "%s", fwy_error_message());

    monitor_lock(&self->monitor);
    self->probes++;
    self->is_starting = false;
    self->is_overdue = false;
    monitor_notify(&self->monitor);
    if (self->state == FWY_BACKEND_RETIRED || self->is_closing) {
        if (found.session)
            session_end(found.session, NULL);
        return found.session;
    }
    self->session = found.session;
    self->description = found.description;
    self->has_bad_setting = found.has_bad_setting;
    self->is_present = why_not.outcome != FWY_OUTCOME_UNAVAILABLE &&
                       (found.description.chooses_device || !found.session) &&
                       why_not.outcome != FWY_OUTCOME_OUT_OF_MEMORY;
    COPY_TEXT(self->plugin_file, found.plugin_file);
    self->last_used = clock_now();
    self->start_seconds = (double)(self->last_used - began) / (double)SECOND;
    self->why = why_not;
    if (why_not.outcome == FWY_OUTCOME_FAILED)
        blame(self, &why_not);
    else if (why_not.outcome != FWY_OUTCOME_OUT_OF_MEMORY)
        self->state = found.session ? FWY_BACKEND_RUNNING : FWY_BACKEND_UNAVAILABLE;
    return found.session ? session_retain(found.session) : NULL;
}

static uint64_t watch_interval(const backend_settings *settings)
{
    const uint64_t timeouts[] = {settings->timeout, settings->startup_timeout,
                                 settings->idle_timeout};
    uint64_t interval = LONGEST_INTERVAL;
    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        if (timeouts[i] > 0)
            interval = min_u64(interval, timeouts[i] / INTERVALS_PER_TIMEOUT);
    return max_u64(interval, TICK);
}

/* Has the backend drop what is no longer needed, and stops it after idle_timeout. */
static void tend(backend *self, session *running)
{
    if (session_enter(running)) {
        queue_sweep(running);
        backend_leave(running, &(fallback){.outcome = FWY_OUTCOME_RAN});
    }
    const uint64_t timeout =
        self->is_replaced ? REPLACED_IDLE_TIMEOUT : self->settings->idle_timeout;
    if (timeout > 0 && self->last_used + timeout <= clock_now() && backend_stop_if_unused(self))
        log_event(self->services->logger,
                  (log_fields){FWY_LOG_INFO, "stopped", self->settings->name},
                  "%s was idle, and has stopped", self->settings->name);
}

static void watch_worker(backend *self, session *running)
{
    const uint64_t interval = watch_interval(self->settings);
    for (uint64_t looked = clock_now(); !running->is_over;) {
        reply news = {0};
        const bool is_lost = worker_listen(&running->worker, interval, &news) == WORKER_LOST;
        /* A wait far longer than we asked for means that we were suspended, and it perhaps too. */
        const uint64_t now = clock_now();
        if (is_lost ||
            !queue_watch(running, min_u64(now - looked, 2 * interval), &news.result.reason))
            session_end(running, &news.result.reason);
        looked = now;
        tend(self, running);
    }
    lose_ended_session(running);
    session_stop_worker(running);
}

/* With the lock held. */
static bool needs_supervisor(const backend *self)
{
    return !self->is_closing && self->state != FWY_BACKEND_UNAVAILABLE &&
           (!self->is_replaced || self->session || self->is_starting);
}

static void *supervise(void *argument)
{
    backend *const self = argument;
    monitor_lock(&self->monitor);
    while (needs_supervisor(self)) {
        const bool is_isolated = self->settings->isolated;
        session *running = is_isolated && self->is_starting ? start(self) : NULL;
        if (!running && needs_supervisor(self)) {
            monitor_wait_for(&self->monitor, watch_interval(self->settings));
            running = self->session ? session_retain(self->session) : NULL;
        }
        if (!running)
            continue;
        monitor_unlock(&self->monitor);
        (is_isolated ? watch_worker : tend)(self, running);
        session_release(running);
        monitor_lock(&self->monitor);
    }
    self->has_supervisor_ended = true;
    monitor_unlock(&self->monitor);
    return NULL;
}

/* With the lock held. */
static void reap_supervisor(backend *self)
{
    if (!self->has_supervisor_ended)
        return;
    thread_join(self->supervisor);
    self->has_supervisor = self->has_supervisor_ended = false;
}

static bool ensure_supervisor(backend *self)
{
    reap_supervisor(self);
    if (!self->has_supervisor)
        self->has_supervisor = thread_start(&self->supervisor, "fallway-backend", supervise, self);
    return self->has_supervisor;
}

/* With the lock held. A plugin in this process cannot be interrupted, so the caller starts it. */
static void begin_start(backend *self)
{
    self->history->restarts += self->state == FWY_BACKEND_RESTING;
    self->is_starting = true;
    if (!self->settings->isolated) {
        session *const started = start(self);
        if (started && (started->description.has_resident || self->is_replaced))
            ensure_supervisor(self);
        if (started)
            session_release(started);
    } else if (ensure_supervisor(self)) {
        monitor_notify(&self->monitor);
    } else {
        fallback_set(&self->why, FWY_OUTCOME_OUT_OF_MEMORY,
                     "cannot start a thread to supervise it");
        self->is_starting = false;
        self->probes++;
    }
}

/* ---- Reloading ------------------------------------------------------------------------------ */

void backend_set_aside(backend *self)
{
    self->is_replaced = true;
    backend_stop_if_unused(self);
    monitor_lock(&self->monitor);
    reap_supervisor(self);
    if (self->session)
        ensure_supervisor(self);
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
}

bool backend_allow_probe(backend *self)
{
    monitor_lock(&self->monitor);
    const fwy_backend_state state = self->state;
    if (state == FWY_BACKEND_UNAVAILABLE)
        self->state = FWY_BACKEND_IDLE;
    self->rest_until = 0;
    monitor_unlock(&self->monitor);
    return state == FWY_BACKEND_UNAVAILABLE || state == FWY_BACKEND_RESTING;
}

/* ---- Using ---------------------------------------------------------------------------------- */

/* With the lock held. */
static bool is_barred(const backend *self, fallback *why_not)
{
    const bool is_resting = self->state == FWY_BACKEND_RESTING && clock_now() < self->rest_until;
    if (!is_resting && self->state != FWY_BACKEND_UNAVAILABLE && self->state != FWY_BACKEND_RETIRED)
        return false;
    *why_not = self->why;
    if (self->state == FWY_BACKEND_RETIRED)
        why_not->outcome = FWY_OUTCOME_UNAVAILABLE;
    if (is_resting)
        why_not->outcome = FWY_OUTCOME_RESTING;
    return true;
}

fwy_status backend_enter(backend *self, progress *caller, session **entered, fallback *why_not)
{
    *entered = NULL;
    fwy_status status = FWY_OK;
    monitor_lock(&self->monitor);
    const uint64_t probes = self->probes;
    while (status == FWY_OK && !*entered) {
        follow_retirement(self);
        if (self->session && session_enter(self->session)) {
            *entered = self->session;
        } else if (self->probes != probes && !self->session && fallback_is_set(&self->why)) {
            *why_not = self->why;
            status = FWY_NO_BACKEND;
        } else if (self->session || self->is_starting) {
            /* Another thread is about to say how its start, or its last request, went. */
            monitor_wait_for(&self->monitor, TICK);
            monitor_unlock(&self->monitor);
            status = progress_check(caller);
            monitor_lock(&self->monitor);
            if (status != FWY_OK && self->is_starting)
                self->is_overdue = true;
        } else if (is_barred(self, why_not)) {
            status = FWY_NO_BACKEND;
        } else {
            begin_start(self);
        }
    }
    monitor_unlock(&self->monitor);
    return status;
}

session *backend_enter_if_running(backend *self)
{
    monitor_lock(&self->monitor);
    session *const entered = self->session && session_enter(self->session) ? self->session : NULL;
    monitor_unlock(&self->monitor);
    return entered;
}

bool backend_is_available(backend *self)
{
    if (self->state == FWY_BACKEND_RUNNING)
        return true;
    monitor_lock(&self->monitor);
    const bool is_available = self->probes > 0 && !fallback_is_set(&self->why);
    monitor_unlock(&self->monitor);
    return is_available;
}

bool backend_is_barred(backend *self)
{
    monitor_lock(&self->monitor);
    const bool is_out = is_barred(self, &(fallback){0});
    monitor_unlock(&self->monitor);
    return is_out;
}

void backend_blame(session *entered, const fallback *outcome)
{
    if (outcome->outcome == FWY_OUTCOME_FAILED)
        lose_session(entered, outcome);
}

void backend_leave(session *entered, const fallback *outcome)
{
    backend *const self = entered->backend;
    backend_blame(entered, outcome);
    if (entered->is_over) {
        lose_ended_session(entered);
    } else if (session_is_isolated(entered)) {
        monitor_lock(&self->monitor);
        if (self->session == entered)
            self->is_overdue = queue_is_overdue(entered);
        monitor_unlock(&self->monitor);
    }
    session_leave(entered);
}

bool backend_offers(backend *self, fwy_operation operation, uint32_t variant)
{
    monitor_lock(&self->monitor);
    const bool offers = self->description.device.variants[operation] & FWY_VARIANT_BIT(variant);
    monitor_unlock(&self->monitor);
    return offers;
}

double backend_start_seconds(backend *self)
{
    monitor_lock(&self->monitor);
    const double seconds = self->start_seconds;
    monitor_unlock(&self->monitor);
    return seconds;
}

bool backend_stop_if_unused(backend *self)
{
    monitor_lock(&self->monitor);
    const bool is_unused = self->session && session_is_unused(self->session);
    if (is_unused)
        drop_session(self, NULL);
    monitor_unlock(&self->monitor);
    return is_unused;
}
