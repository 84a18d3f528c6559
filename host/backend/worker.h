/* The library's hold on one worker process. The backend's supervisor thread starts it, listens to
 * it and ends it; any thread may send to it. */
#ifndef FALLWAY_BACKEND_WORKER_H
#define FALLWAY_BACKEND_WORKER_H

#include "backend/services.h"
#include "backend/wire.h"
#include "memory/segment.h"

typedef struct worker {
    process process;
    descriptor socket;
    segment *shared;
    wire_page *page; /* in `shared` */
    const logger *logger;
    const char *name; /* of its backend */
} worker;

typedef enum worker_news {
    WORKER_QUIET,
    WORKER_PROBED,
    WORKER_LOST /* the reply says how it ended */
} worker_news;

/* On success the reply to its probe is on the way. Otherwise `answer` says why not. */
bool worker_start(worker *self, const char *program, const plugin_setup *setup, reply *answer);

/* If sending fails, worker_listen reports the worker lost. */
void worker_send(worker *self, const request *asked, const int *fds, size_t fd_count);

/* Waits up to that long for news, and passes on a line for the log if one comes. */
worker_news worker_listen(worker *self, uint64_t nanoseconds, reply *answer);

/* Makes worker_listen return now, and the worker exit. Any thread. */
void worker_disconnect(worker *self);

/* Gives the worker `patience` to exit, then kills it, and passes on its last lines for the log.
 * Returns false if it may still be writing to shared memory, as a process inside a driver can. */
bool worker_stop(worker *self, uint64_t patience);

void worker_free(worker *self);

#endif
