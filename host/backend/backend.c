#include "backend/backend.h"

#include "backend/probe.h"
#include "support/util.h"

/* With the default restart_delay, a little over an hour. */
#define MOST_DOUBLINGS 12

#define SLOWEST_TENDING SECOND

void backend_init(backend *self, const backend_services *services, const backend_settings *settings)
{
    self->services = services;
    self->settings = settings;
    self->is_reference = strcmp(settings->plugin, REFERENCE_PLUGIN) == 0;
    monitor_init(&self->monitor);
}

static void end_session(session *ended, bool is_blameless)
{
    if (!ended)
        return;
    session_end(ended, is_blameless);
    session_release(ended);
}

void backend_destroy(backend *self)
{
    monitor_lock(&self->monitor);
    self->is_closing = true;
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    if (self->has_supervisor)
        pthread_join(self->supervisor, NULL);
    end_session(self->session, true);
    monitor_destroy(&self->monitor);
}

void backend_adopt(backend *self)
{
    monitor_init(&self->monitor);
    self->is_starting = self->has_supervisor = self->is_overdue = false;
    if (self->session)
        descriptor_close(&self->session->worker.socket);
    self->session = NULL;
    if (self->state == FWY_BACKEND_RUNNING)
        self->state = FWY_BACKEND_IDLE;
}

/* With the lock held. Returns for how many seconds it rests. */
static double blame(backend *self, const fallback *failure)
{
    const uint64_t doublings = min_u64(self->failures_in_a_row++, MOST_DOUBLINGS);
    const uint64_t rest = min_u64(self->settings->restart_delay, INT64_MAX >> doublings)
                          << doublings;
    self->why = *failure;
    self->rest_until = clock_now() + rest;
    self->state = failure->is_wrong_answer ? FWY_BACKEND_RETIRED : FWY_BACKEND_RESTING;
    return (double)rest / (double)SECOND;
}

static void warn_of_failure(const backend *self, const fallback *failure, double rest)
{
    const logger *const log = self->services->logger;
    if (failure->is_wrong_answer)
        log_message(log, FWY_LOG_WARN, "%s is retired: %s", self->settings->name,
                    failure->reason.message);
    else
        log_message(log, FWY_LOG_WARN, "%s failed, and rests for %g s: %s", self->settings->name,
                    rest, failure->reason.message);
}

/* Only the closing of the engine cancels what a backend does for its own needs. */
static bool is_closing(void *self)
{
    return ((backend *)self)->is_closing;
}

/* With the lock held, which it drops meanwhile. */
static void start(backend *self)
{
    monitor_unlock(&self->monitor);
    probe found;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    progress starting = {is_closing, .context = self};
    const uint64_t began = clock_now();
    if (probe_backend(self, &starting, &found, &why_not) != FWY_OK && !fallback_is_set(&why_not))
        fallback_set(&why_not, FWY_OUTCOME_OUT_OF_MEMORY, "%s", fwy_error_message());

    monitor_lock(&self->monitor);
    if (self->state == FWY_BACKEND_RETIRED) {
        end_session(found.session, false);
    } else {
        self->session = found.session;
        self->description = found.description;
        self->has_bad_setting = found.has_bad_setting;
        COPY_TEXT(self->plugin_file, found.plugin_file);
        self->last_used = clock_now();
        self->start_seconds = (double)(self->last_used - began) / (double)SECOND;
        self->why = why_not;
        if (why_not.outcome == FWY_OUTCOME_FAILED) {
            const double rest = blame(self, &why_not);
            monitor_unlock(&self->monitor);
            warn_of_failure(self, &why_not, rest);
            monitor_lock(&self->monitor);
        } else if (why_not.outcome != FWY_OUTCOME_OUT_OF_MEMORY) {
            self->state = found.session ? FWY_BACKEND_RUNNING : FWY_BACKEND_UNAVAILABLE;
        }
    }
    self->probes++;
    self->is_starting = self->is_overdue = false;
    monitor_notify(&self->monitor);
}

/* Has the backend drop what is no longer needed, and stops it after idle_timeout. */
static void tend(backend *self, session *entered)
{
    progress chores = {is_closing, .context = self};
    session_attend_orphan(entered);
    while (session_wants_sweeping(entered)) {
        exchange sweep;
        exchange_init(&sweep, REQUEST_NOTHING);
        if (session_ask(entered, &chores, &sweep) != FWY_JOB_OK)
            break;
    }
    backend_leave(entered, &(fallback){.outcome = FWY_OUTCOME_RAN});

    const uint64_t timeout = self->settings->idle_timeout;
    if (timeout > 0 && self->last_used + timeout <= clock_now() && backend_stop_if_unused(self))
        log_message(self->services->logger, FWY_LOG_INFO, "%s was idle, and has stopped",
                    self->settings->name);
}

static void *supervise(void *argument)
{
    backend *const self = argument;
    const uint64_t timeout = self->settings->idle_timeout;
    const uint64_t interval =
        timeout > 0 ? min_u64(max_u64(timeout / 4, TICK), SLOWEST_TENDING) : SLOWEST_TENDING;
    monitor_lock(&self->monitor);
    while (!self->is_closing && self->state != FWY_BACKEND_UNAVAILABLE) {
        if (self->is_starting && self->settings->isolated) {
            start(self);
            continue;
        }
        self->is_overdue &= self->session && self->session->has_orphan && !self->session->is_over;
        if (!self->is_overdue)
            monitor_wait_for(&self->monitor, interval);
        session *const running = self->session;
        if (running && session_enter(running)) {
            monitor_unlock(&self->monitor);
            tend(self, running);
            monitor_lock(&self->monitor);
        }
    }
    monitor_unlock(&self->monitor);
    return NULL;
}

static bool ensure_supervisor(backend *self)
{
    if (!self->has_supervisor)
        self->has_supervisor = thread_start(&self->supervisor, "fallway-backend", supervise, self);
    return self->has_supervisor;
}

/* With the lock held. A plugin in this process cannot be interrupted, so the caller starts it. */
static void begin_start(backend *self)
{
    self->restarts += self->state == FWY_BACKEND_RESTING;
    self->is_starting = true;
    if (self->settings->isolated && ensure_supervisor(self)) {
        monitor_notify(&self->monitor);
        return;
    }
    start(self);
    if (self->session && self->description.has_resident)
        ensure_supervisor(self);
}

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

/* Several threads may meet the same failure, and the first one here takes it into account. A wrong
 * answer counts even if it comes to light when a later session is running. */
static void lose_session(session *lost, const fallback *failure)
{
    backend *const self = lost->backend;
    session_end(lost, false);
    monitor_lock(&self->monitor);
    const bool retires = failure->is_wrong_answer && self->state != FWY_BACKEND_RETIRED;
    const bool is_to_blame = retires || (self->session == lost && !lost->is_blameless);
    session *const dropped = retires || self->session == lost ? self->session : NULL;
    if (dropped) {
        self->session = NULL;
        self->state = FWY_BACKEND_IDLE;
    }
    const double rest = is_to_blame ? blame(self, failure) : 0;
    monitor_notify(&self->monitor);
    monitor_unlock(&self->monitor);
    if (is_to_blame)
        warn_of_failure(self, failure, rest);
    end_session(dropped, false);
}

void backend_leave(session *entered, const fallback *outcome)
{
    if (outcome->outcome == FWY_OUTCOME_FAILED) {
        lose_session(entered, outcome);
    } else if (entered->is_over) {
        const fallback failure = {.outcome = FWY_OUTCOME_FAILED, .reason = entered->end_reason};
        lose_session(entered, &failure);
    } else if (entered->has_orphan) {
        backend *const self = entered->backend;
        monitor_lock(&self->monitor);
        self->is_overdue = self->has_supervisor;
        monitor_notify(&self->monitor);
        monitor_unlock(&self->monitor);
    }
    session_leave(entered);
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
    session *const stopped =
        self->session && session_is_unused(self->session) ? self->session : NULL;
    if (stopped) {
        self->session = NULL;
        self->state = FWY_BACKEND_IDLE;
    }
    monitor_unlock(&self->monitor);
    end_session(stopped, true);
    return stopped != NULL;
}
