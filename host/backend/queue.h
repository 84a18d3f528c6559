/*
 * A session's queue of requests.
 *
 * A request first takes one of a fixed number of places, and only then gets staging memory, so that
 * memory does not grow with the number of callers. Callers wait for a place in order of arrival.
 * A worker has a place for each mailbox. A plugin in this process has one, or if it is concurrent,
 * as many as there are callers.
 */
#ifndef FALLWAY_BACKEND_QUEUE_H
#define FALLWAY_BACKEND_QUEUE_H

#include "backend/session.h"

/* A request on its way, and then its reply. */
typedef struct exchange {
    request request;
    request_segments segments;
    reply reply;
} exchange;

/* Starts an exchange that has no spans. */
void exchange_init(exchange *self, request_kind kind);

/* Takes a place for a request that could wait, if that leaves plenty for those that cannot. */
bool queue_try_reserve(session *self, exchange *asked);

/* Waits for a place. Returns false if the caller cancels or the session ends, and the exchange's
 * reply then says which. */
bool queue_reserve(session *self, progress *caller, exchange *asked);

/* Gives back the place of a request that was never sent. */
void queue_unreserve(session *self, const exchange *asked);

/* For a plugin in this process: runs the request on this thread, and gives its place back. */
void queue_serve_here(session *self, progress *caller, exchange *asked);

/* For a worker. A request that has been sent ends with queue_collect or with queue_abandon. */
void queue_send(session *self, exchange *asked);

/* If the reply has come, or never will, puts it in the exchange and gives the place back. */
bool queue_collect(session *self, exchange *asked);

/* Waits up to that long for the reply. */
void queue_wait(session *self, const exchange *asked, uint64_t nanoseconds);

/* How much of the request is done, from 0 to 1. */
double queue_fraction(const session *self, const exchange *asked);

/* Tells the worker that the reply is not wanted. It still comes. */
void queue_cancel(session *self, const exchange *asked);

/* Cancels the request, and waits for it until `deadline`, or the end of a cancelled caller's grace.
 * A worker that is compiling or stuck is not killed for that: the request stays behind as an
 * orphan, so that a slow start still finishes and a hang still times out. */
void queue_abandon(session *self, progress *caller, exchange *asked, uint64_t deadline);

/* Together with a TICK or two to notice, this keeps a cancelled call under 100 ms. */
#define QUEUE_CANCEL_GRACE (40 * MILLISECOND)

/* Reserves, sends and waits, wherever the plugin is. */
fwy_job_status queue_ask(session *self, progress *caller, exchange *asked);

/* Whether the backend may still write to the outputs of requests that their callers have left. */
bool queue_may_write_late(session *self);

/* ---- For the supervisor --------------------------------------------------------------------- */

/* Counts `elapsed` against the requests that have shown no progress, and clears away the orphans
 * that have ended. Returns false, with the reason, if the worker is hung. */
bool queue_watch(session *self, uint64_t elapsed, fwy_reason *hang);

/* Whether a caller has given up on a request that is still unanswered. */
bool queue_is_overdue(session *self);

/* Has the plugin drop what is no longer needed, if no other request is about to. */
void queue_sweep(session *self);

#endif
