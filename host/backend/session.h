/*
 * One life of a backend, from a successful probe until it is lost or stopped.
 *
 * A session carries requests to its plugin, in this process or in a worker, for any number of
 * threads. It remembers what the plugin holds, and has it dropped when the host is done with it.
 */
#ifndef FALLWAY_BACKEND_SESSION_H
#define FALLWAY_BACKEND_SESSION_H

#include "backend/holdings.h"
#include "backend/worker.h"
#include "base/progress.h"
#include "memory/staging_area.h"

/* A request on its way, and then its reply. */
typedef struct exchange {
    request request;
    /* For each span: the segment that its identity names, and the one that a worker maps. */
    segment *named[REQUEST_MAX_SPANS];
    segment *mapped[REQUEST_MAX_SPANS];
    reply reply;
    bool is_answered;
} exchange;

typedef struct session {
    /* These never change. */
    struct backend *backend;
    device_description description;
    worker_limits limits;
    uint32_t generation;
    pid_t worker_pid; /* 0 if the plugin is in this process */

    _Atomic uint32_t references;
    _Atomic uint32_t resident_count;
    _Atomic uint32_t proven_variants[OPERATION_COUNT]; /* those that have passed a self-test */
    atomic_bool is_over;
    atomic_bool is_blameless; /* it ended through no fault of the backend */

    monitor monitor; /* guards the rest */
    plugin *plugin;
    worker worker;
    fwy_reason end_reason; /* of the request that ended it */
    uint32_t users;
    uint64_t last_serial;
    bool is_busy;      /* a thread is in the plugin, or at the worker's socket */
    exchange *pending; /* what the worker is serving */
    exchange orphan;   /* that, once its caller has cancelled and gone */
    atomic_bool has_orphan;
    holdings holdings;
    staging_area *idle_areas;
    bool is_shut_down;
} session;

/* Probes, in a worker unless `worker_program` is NULL. Returns NULL unless answer->status is
 * FWY_JOB_OK. */
session *session_open(progress *caller, const plugin_setup *setup, const char *worker_program,
                      worker_limits limits, reply *answer);

/* A reference keeps only the struct. */
session *session_retain(session *self);
void session_release(session *self);

/* Requests are made between enter and leave. Entering fails once the session is over. */
bool session_enter(session *self);
void session_leave(session *self);

/* The plugin is released, and all that it held is lost, when the last user has left. A worker that
 * is to blame is killed, not asked. */
void session_end(session *self, bool is_blameless);

/* False also in a forked child, to which the parent's sessions are nothing. */
bool session_is_alive(const session *self);

bool session_is_unused(session *self);

static inline bool session_is_isolated(const session *self)
{
    return self->worker_pid != 0;
}

/* Starts an exchange that has no spans. */
void exchange_init(exchange *self, request_kind kind);

/* A worker serves the request between these two, so the caller can work meanwhile, even on other
 * requests. Each post needs its await, which always leaves a reply. */
void session_post(session *self, progress *caller, exchange *asked);
void session_await(session *self, progress *caller, exchange *asked);

/* Both, in turn. */
fwy_job_status session_ask(session *self, progress *caller, exchange *asked);

/* Waits up to a TICK for the reply to a request whose caller has gone. */
void session_attend_orphan(session *self);

/* Frees a resident buffer with the next request. Any thread, entered or not. */
void session_discard(session *self, uint64_t resident);

/* Whether there is something to drop, and no request under way that would be followed by another.
 */
bool session_wants_sweeping(session *self);

/* Staging memory for one task. Taking fails only for lack of memory. */
staging_area *session_take_staging(session *self);
void session_return_staging(session *self, staging_area *used);

#endif
