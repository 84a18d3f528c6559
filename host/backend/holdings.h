/* The host's record of what a backend holds, and of what it should drop. It needs a lock. */
#ifndef FALLWAY_BACKEND_HOLDINGS_H
#define FALLWAY_BACKEND_HOLDINGS_H

#include "backend/request.h"
#include "base/bytes.h"
#include "memory/segment.h"

typedef struct holdings {
    bytes segments;         /* pointers to those that the backend has seen */
    bytes unwanted;         /* resident handles to free */
    uint64_t abandon_count; /* segment_abandon_count when none of the segments was abandoned */
} holdings;

/* Makes room for one request's segments, so that adding them cannot fail. */
fwy_status holdings_reserve(holdings *self);

/* Returns whether the segment is new to the backend. */
bool holdings_add(holdings *self, segment *seen);

/* If memory runs out, the buffer stays until the backend is released. */
void holdings_discard(holdings *self, uint64_t resident);

bool holdings_have_drops(const holdings *self);

/* Moves as many drops as fit into the request. `forgotten` gets each one's segment, or NULL;
 * unwatch those once the backend has let go of them. */
void holdings_take_drops(holdings *self, bool may_free_residents, request *asked,
                         segment *forgotten[REQUEST_MAX_DROPS]);

/* For when the backend is gone. */
void holdings_free(holdings *self);

#endif
