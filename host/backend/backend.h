/*
 * A backend of the configuration, through all its sessions.
 *
 *     idle --probe--> running --failure--> resting --its delay, doubled each time--> probe again
 *       |               |--idle_timeout--> idle
 *       |               '--wrong answer--> retired
 *       '--no plugin, no device, too little memory--> unavailable
 *
 * A backend that holds a process or a device has a supervisor thread. It starts the worker, waits
 * for requests whose callers have gone, and gives an idle device back. No caller's cancelling can
 * interrupt any of these.
 */
#ifndef FALLWAY_BACKEND_BACKEND_H
#define FALLWAY_BACKEND_BACKEND_H

#include <limits.h>

#include "backend/fallback.h"
#include "backend/session.h"

typedef struct backend_counters {
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes_in;
    _Atomic uint64_t bytes_out;
    _Atomic uint64_t bytes_uploaded;
    _Atomic uint64_t bytes_downloaded;
    _Atomic uint64_t nanoseconds;
    _Atomic uint64_t restarts;
    _Atomic uint64_t fallbacks[FWY_OUTCOME_NOTE];
} backend_counters;

/* What rechecking has cost so far, in nanoseconds. */
typedef struct recheck_account {
    _Atomic uint64_t working;
    _Atomic uint64_t rechecking;
    _Atomic double cost_per_work; /* in the latest sample; 0 before the first */
    atomic_bool has_led;          /* the slice that goes before the next sample has been run */
} recheck_account;

typedef struct backend {
    fwy_engine *engine;
    const backend_settings *settings;
    bool is_reference;

    backend_counters counters;
    recheck_account rechecks[OPERATION_COUNT];
    _Atomic uint64_t last_used;
    _Atomic uint32_t failures_in_a_row;
    _Atomic fwy_backend_state state; /* written under the lock */
    atomic_bool is_overdue; /* a caller gave up waiting for it, and it has not answered since */
    atomic_bool is_closing;

    monitor monitor; /* guards the rest */
    pthread_t supervisor;
    bool has_supervisor;
    bool is_starting;
    session *session; /* while it is running */
    setback why;      /* it last failed to start, or was lost */
    bool has_bad_setting;
    uint64_t rest_until;
    description description; /* from its latest probe */
    char plugin_file[PATH_MAX];
    uint64_t probes;
    double start_seconds; /* of the latest */
    struct costs *costs;  /* the router's */
} backend;

void backend_init(backend *self, fwy_engine *engine, const backend_settings *settings);
void backend_destroy(backend *self);

/* In a forked child: forgets the parent's session without disturbing it. */
void backend_adopt(backend *self);

/* Starts the backend if need be, and enters its session. */
fwy_status backend_enter(backend *self, call *call, session **entered, setback *why_not);

/* Leaves a session. If the setback is a failure, the backend rests or is retired first. */
void backend_leave(session *entered, const setback *outcome);

double backend_start_seconds(backend *self);

/* Returns whether it was running, with no call under way and nothing resident. */
bool backend_stop_if_unused(backend *self);

#endif
