/* The worker's view of the application's shared memory. A segment is writable only while it is an
 * output, so a plugin that scribbles on its input crashes instead of harming it. */
#ifndef FALLWAY_PROGRAMS_WORKER_MAPPINGS_H
#define FALLWAY_PROGRAMS_WORKER_MAPPINGS_H

#include "backend/plugin.h"
#include "base/bytes.h"

typedef struct mappings {
    bytes table; /* of struct mapping */
} mappings;

/* Maps the new segments, whose descriptors are `fds`, and points the request's spans at this
 * process's addresses. */
bool mappings_resolve(mappings *self, plugin *served, request *asked, const int *fds,
                      size_t fd_count);

/* Unmaps what the request dropped. The plugin must have forgotten it first. */
void mappings_drop(mappings *self, const request *served);

#endif
