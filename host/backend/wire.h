/*
 * How the library and its worker talk.
 *
 * The worker is started with the arguments below, a packet socket and the memfd of a heartbeat. It
 * probes and sends a reply; after that it sends one for each request. Log lines may come between.
 */
#ifndef FALLWAY_BACKEND_WIRE_H
#define FALLWAY_BACKEND_WIRE_H

#include "backend/request.h"
#include "os/process.h"
#include "os/socket.h"

#define WIRE_SOCKET_FD PROCESS_FIRST_FD
#define WIRE_HEARTBEAT_FD (PROCESS_FIRST_FD + 1)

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

#endif
