/* The worker's side of the queue. */
#ifndef FALLWAY_PROGRAMS_WORKER_SERVER_H
#define FALLWAY_PROGRAMS_WORKER_SERVER_H

#include "backend/plugin.h"
#include "backend/wire.h"

/* Answers the requests that come over `socket`, up to `threads` at once, until it is told to
 * release the plugin or the connection ends. */
void server_run(plugin *served, int socket, wire_page *page, uint32_t threads);

#endif
