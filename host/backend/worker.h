/* The library's hold on one worker process: starting it, watching it, and ending it. One thread at
 * a time, but for the heartbeat. */
#ifndef FALLWAY_BACKEND_WORKER_H
#define FALLWAY_BACKEND_WORKER_H

#include "backend/plugin.h"
#include "memory/segment.h"
#include "os/process.h"

typedef struct worker {
    process process;
    descriptor socket;
    segment *heartbeat_memory;
    heartbeat *heartbeat;
    const logger *logger;

    uint64_t silence; /* since the request being served last showed progress */
} worker;

typedef struct worker_limits {
    uint64_t timeout;         /* of silence; 0 is none */
    uint64_t startup_timeout; /* the same, while it prepares */
} worker_limits;

typedef enum worker_news {
    WORKER_BUSY,
    WORKER_ANSWERED,
    WORKER_LOST /* it died or hung, and the reply says how */
} worker_news;

/* On success its first reply, the probe's, is on the way. Otherwise `answer` says why not. */
bool worker_start(worker *self, const char *program, const plugin_setup *setup, reply *answer);

/* Sends a request. If that fails, the next worker_listen finds out why. */
void worker_ask(worker *self, const request *asked, const int *fds, size_t fd_count);

/* Waits up to a TICK for the reply to the request with that serial. */
worker_news worker_listen(worker *self, uint64_t serial, worker_limits limits, reply *answer);

/* Until then, even a killed worker may still write to shared memory. */
static inline bool worker_is_gone(const worker *self)
{
    return self->process.pid == 0;
}

/* Ends it and frees everything. If it is trusted, its plugin is first asked to release the device.
 */
void worker_close(worker *self, bool is_trusted, worker_limits limits);

#endif
