/*
 * A backend of the configuration, through all its sessions.
 *
 *     idle --probe--> running --failure--> resting --its delay, doubled each time--> probe again
 *       |               |--idle_timeout--> idle
 *       |               '--wrong answer--> retired
 *       '--no plugin, no device, too little memory--> unavailable --a reload--> idle
 *
 * A backend that holds a process or a device has a supervisor thread. It starts the worker, watches
 * it for death and silence, and gives an idle device back. No caller's cancelling can interrupt any
 * of these.
 */
#ifndef FALLWAY_BACKEND_BACKEND_H
#define FALLWAY_BACKEND_BACKEND_H

#include <limits.h>

#include "backend/fallback.h"
#include "backend/queue.h"

/* What a backend needs of whoever owns it. */
typedef struct backend_services {
    const settings *settings;
    const logger *logger;
    pool *pool;
} backend_services;

/* A backend's settings never change: a reload puts another in its place. All that have had one name
 * share this. */
typedef struct backend_history {
    _Atomic uint64_t restarts;
    atomic_bool is_retired;
} backend_history;

typedef struct backend {
    const backend_services *services;
    const backend_settings *settings;
    backend_history *history;
    bool is_reference;

    _Atomic uint64_t last_used;
    _Atomic uint32_t failures_in_a_row;
    _Atomic fwy_backend_state state; /* written under the lock */
    atomic_bool is_overdue; /* a caller gave up waiting for it, and it has not answered since */
    atomic_bool is_closing;
    atomic_bool is_replaced;
    atomic_bool is_present; /* a probe has shown that its device exists, fit for use or not */

    monitor monitor; /* guards the rest */
    pthread_t supervisor;
    bool has_supervisor;
    bool has_supervisor_ended; /* but is yet to be joined */
    bool is_starting;
    session *session; /* while it is running */
    fallback why;     /* it last failed to start, or was lost */
    bool has_bad_setting;
    uint64_t rest_until;
    device_description description; /* from its latest probe */
    char plugin_file[PATH_MAX];
    uint64_t probes;
    double start_seconds; /* of the latest */
} backend;

void backend_init(backend *self, const backend_services *services, const backend_settings *settings,
                  backend_history *history);
void backend_destroy(backend *self);

/* In a forked child: forgets the parent's session without disturbing it. */
void backend_adopt(backend *self);

/* For one that a reload has replaced or left out. It still serves the calls and the resident
 * buffers that have it, and stops whenever they do not need it. It may be told more than once. */
void backend_set_aside(backend *self);

/* If it is unavailable or resting, lets the next use probe it, and returns true. */
bool backend_allow_probe(backend *self);

/* Starts the backend if need be, and enters its session. */
fwy_status backend_enter(backend *self, progress *caller, session **entered, fallback *why_not);

/* Enters its session only if it has one. */
session *backend_enter_if_running(backend *self);

/* Whether its latest probe found it fit for use, and it has not failed since. */
bool backend_is_available(backend *self);

/* Whether it is unavailable, resting or retired, so that entering would fail at once. */
bool backend_is_barred(backend *self);

/* If the outcome is a failure, ends the session, and the backend rests or is retired. */
void backend_blame(session *entered, const fallback *outcome);

/* Does that, and leaves the session. */
void backend_leave(session *entered, const fallback *outcome);

/* As its latest probe found. */
bool backend_offers(backend *self, fwy_operation operation, uint32_t variant);
double backend_start_seconds(backend *self);

/* Returns whether it was running, with no call under way and nothing resident. */
bool backend_stop_if_unused(backend *self);

#endif
