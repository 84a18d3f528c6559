/* The worker's view of the application's shared memory. A segment is writable only while it is an
 * output, so a plugin that scribbles on its input crashes instead of harming it. */
#ifndef FALLWAY_PROGRAMS_WORKER_MAPPINGS_H
#define FALLWAY_PROGRAMS_WORKER_MAPPINGS_H

#include "backend/plugin.h"
#include "base/bytes.h"

typedef struct mappings {
    monitor monitor;
    bytes table; /* of struct mapping */
} mappings;

/* Maps the request's new segments, whose descriptors are `fds`. Requests must come here in the
 * order in which they were sent. */
void mappings_add(mappings *self, const request *asked, const int *fds, size_t fd_count);

/* Points the request's spans at this process's addresses. False if one could not be mapped. */
bool mappings_resolve(mappings *self, plugin *served, request *asked);

/* Unmaps what the request dropped. The plugin must have forgotten it first. */
void mappings_drop(mappings *self, const request *served);

#endif
