/* The loop over backends, below the level of buffers. */
#ifndef FALLWAY_DISPATCH_DISPATCH_H
#define FALLWAY_DISPATCH_DISPATCH_H

#include "dispatch/run.h"

typedef struct dispatch_order {
    call *call;
    task *task;
    contents *source;
    contents *target; /* in host memory, and appended to; may be NULL */
    bool may_place_source;
    bool may_place_target; /* which is then empty */
} dispatch_order;

/* Offers the task to one backend after another until it is finished. If the target is then away,
 * it still lacks its history. */
fwy_status dispatch_run_order(const dispatch_order *work);

/* Enters a fallback in the call's report and the backend's counters. */
void dispatch_record(call *call, fwy_operation operation, backend *tried, const fallback *why_not);

#endif
