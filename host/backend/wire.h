/*
 * How the library and its worker talk.
 *
 * The worker is started with the arguments below, a packet socket and a page of mailboxes. It sends
 * the reply to its probe over the socket, and after that only lines for the log.
 *
 * Requests come over the socket, since they bring descriptors, and each names a mailbox. The worker
 * queues them, and leaves each reply in its mailbox. So every caller waits for its own reply, and
 * the queue moves on whatever the other callers are doing.
 */
#ifndef FALLWAY_BACKEND_WIRE_H
#define FALLWAY_BACKEND_WIRE_H

#include "backend/request.h"
#include "os/process.h"
#include "os/socket.h"

#define WIRE_SOCKET_FD PROCESS_FIRST_FD
#define WIRE_MAILBOXES_FD (PROCESS_FIRST_FD + 1)

/* The length of a worker's queue. */
#define WIRE_MAILBOXES 16

/* How many jobs a worker runs at once, if its plugin can take more than one. */
#define WIRE_THREADS 4

enum {
    WIRE_ARGUMENT_NAME = 1,
    WIRE_ARGUMENT_FILE,
    WIRE_ARGUMENT_VERSION,
    WIRE_ARGUMENT_THREADS,
    WIRE_ARGUMENT_CACHE_FOLDER,
    WIRE_ARGUMENT_CACHE_SIZE,
    WIRE_ARGUMENT_SETTINGS /* and on: KEY=VALUE */
};

typedef enum mailbox_state {
    MAILBOX_WAITING,
    MAILBOX_ANSWERED,
    MAILBOX_LOST /* set by the library: the worker is gone */
} mailbox_state;

typedef struct mailbox {
    _Alignas(64) _Atomic uint32_t state; /* a futex */
    atomic_bool is_running;
    heartbeat heartbeat;
    reply reply;
} mailbox;

typedef struct wire_page {
    mailbox mailboxes[WIRE_MAILBOXES];

    /* A futex, raised after a request that may find the worker's first thread busy. The others
     * sleep on it, so that a lone call wakes one thread, and always the same one. */
    _Alignas(64) _Atomic uint32_t doorbell;

    _Atomic fwy_log_level log_level; /* the library keeps it up to date */
} wire_page;

/* From the worker. */
typedef struct wire_message {
    int log_level; /* 0 for a reply */
    union {
        reply reply;
        char log[sizeof(reply)];
    };
} wire_message;

#endif
