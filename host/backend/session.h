/*
 * One life of a backend, from a successful probe until it is lost or stopped.
 *
 * A session carries requests to its plugin, in this process or in a worker, for any number of
 * threads. It remembers what the plugin holds, and has it dropped when the host is done with it.
 */
#ifndef FALLWAY_BACKEND_SESSION_H
#define FALLWAY_BACKEND_SESSION_H

#include "backend/holdings.h"
#include "backend/plugin.h"
#include "backend/worker.h"
#include "base/progress.h"
#include "memory/staging_area.h"

/* The segments that a request's spans lie in. */
typedef struct request_segments {
    uint32_t count;
    segment *named[REQUEST_MAX_SPANS];  /* by the span's identity, or NULL */
    segment *mapped[REQUEST_MAX_SPANS]; /* by a worker, or NULL */
} request_segments;

/* The library's side of a mailbox. */
typedef struct queue_place {
    enum {
        PLACE_FREE,
        PLACE_RESERVED,
        PLACE_SENT,
        PLACE_ORPHANED /* its caller has gone, so the place keeps the request's memory alive */
    } state;
    bool is_overdue; /* an orphan that its caller gave up waiting for */
    uint64_t silence;
    request_segments kept;
} queue_place;

typedef struct session {
    /* These never change. */
    struct backend *backend;
    const backend_settings *settings;
    device_description description;
    uint32_t generation;
    pid_t worker_pid; /* 0 if the plugin is in this process */
    plugin *plugin;
    worker worker;

    _Atomic uint32_t references;
    _Atomic uint32_t users; /* changed under the lock */
    _Atomic uint32_t resident_count;
    _Atomic uint32_t proven_variants[OPERATION_COUNT]; /* those that have passed a self-test */
    _Atomic uint64_t round;                            /* the highest turn that has been served */
    atomic_bool is_over;
    atomic_bool is_worker_lost;
    atomic_bool is_worker_lingering; /* it is lost, but may still write to shared memory */

    monitor monitor;       /* guards the rest */
    fwy_reason end_reason; /* empty if it ended through no fault of the backend */
    bool is_supervised;
    bool is_shut_down;
    holdings holdings;
    staging_area *idle_areas;

    /* The queue. */
    queue_place places[WIRE_MAILBOXES];
    _Atomic uint32_t places_taken;
    struct queue_waiter *waiters; /* for a place, in order */
} session;

/* Probes, in a worker unless `worker_program` is NULL. Returns NULL unless answer->status is
 * FWY_JOB_OK. */
session *session_open(progress *caller, const backend_settings *settings, const plugin_setup *setup,
                      const char *worker_program, reply *answer);

/* A reference keeps only the struct. */
session *session_retain(session *self);
void session_release(session *self);

/* Requests are made between enter and leave. Entering fails once the session is over. */
bool session_enter(session *self);
void session_leave(session *self);

/* The plugin is released, and all that it held is lost, when the last user has left. With a
 * `failure`, a worker is killed instead of being asked to go. */
void session_end(session *self, const fwy_reason *failure);

/* For a worker's supervisor, once the session is over: sees the worker off, and fails the requests
 * that it has not answered. */
void session_stop_worker(session *self);

/* False also in a forked child, to which the parent's sessions are nothing. */
bool session_is_alive(const session *self);

bool session_is_unused(session *self);

static inline bool session_is_isolated(const session *self)
{
    return self->worker_pid != 0;
}

static inline bool session_is_concurrent(const session *self)
{
    return self->description.device.flags & FWY_BACKEND_CONCURRENT;
}

/* Frees a resident buffer with the next request. Any thread, entered or not. */
void session_discard(session *self, uint64_t resident);

/* For the queue, with the lock held. */
void session_free_place(session *self, queue_place *place);
void session_expose_if_lingering(const session *self, const request_segments *used);
void session_bury_orphan(session *self, queue_place *place);

/* Staging memory for one slice. Taking fails only for lack of memory. */
staging_area *session_take_staging(session *self);
void session_return_staging(session *self, staging_area *used);

#endif
