/* The loop over backends, below the level of buffers. */
#ifndef FALLWAY_DISPATCH_DISPATCH_H
#define FALLWAY_DISPATCH_DISPATCH_H

#include "dispatch/run.h"

typedef struct assignment {
    call *call;
    task *task;
    contents *source;
    contents *target; /* in host memory, and appended to; may be NULL */
    bool may_place_source;
    bool may_place_target; /* which is then empty */
} assignment;

/* Offers the task to one backend after another until it is finished. If the target is then away,
 * it still lacks its history. */
fwy_status dispatch_assignment(const assignment *work);

/* The backend's bit in a call's masks. */
uint32_t backend_bit(const backend *listed);

/* Enters a setback in the call's report and the backend's counters. */
void dispatch_record(call *call, fwy_operation operation, backend *tried, const setback *why_not);

#endif
