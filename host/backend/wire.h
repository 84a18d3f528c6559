/*
 * How the library and its worker talk.
 *
 * The worker is started with the arguments below, a packet socket and the memfd of a pulse. It
 * probes and sends a reply; after that it sends one for each request. Log lines may come between.
 */
#ifndef FALLWAY_BACKEND_WIRE_H
#define FALLWAY_BACKEND_WIRE_H

#include <sys/types.h>

#include "backend/request.h"

#define WIRE_SOCKET_FD 3
#define WIRE_PULSE_FD 4

enum {
    WIRE_ARGUMENT_NAME = 1,
    WIRE_ARGUMENT_FILE,
    WIRE_ARGUMENT_VERSION,
    WIRE_ARGUMENT_THREADS,
    WIRE_ARGUMENT_LOG_LEVEL,
    WIRE_ARGUMENT_CACHE_FOLDER,
    WIRE_ARGUMENT_CACHE_SIZE,
    WIRE_ARGUMENT_SETTINGS /* and on: KEY=VALUE */
};

/* From the worker. */
typedef struct wire_message {
    int log_level; /* 0 for a reply */
    union {
        reply reply;
        char log[sizeof(reply)];
    };
} wire_message;

/* Sends one packet, with no SIGPIPE. `flags` are those of send(). */
bool wire_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count,
               int flags);

/* Waits for one packet, and returns whether it has exactly `size` bytes. `fds` has room for
 * REQUEST_MAX_SPANS, or is NULL if none are wanted. */
bool wire_receive(int socket, void *data, size_t size, int *fds, size_t *fd_count);

#endif
