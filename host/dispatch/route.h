/* The order in which backends are offered a task. */
#ifndef FALLWAY_DISPATCH_ROUTE_H
#define FALLWAY_DISPATCH_ROUTE_H

#include "dispatch/dispatch.h"

typedef struct route {
    /* One that is passed over comes twice: in its place, to say so, and last, as a last resort. */
    struct route_stop {
        backend *backend;
        bool is_passed_over;
    } stops[2 * MAX_BACKENDS];
    size_t count;
} route;

void route_plan(const assignment *work, route *planned);

/* Says why a stop is passed over. */
void route_explain(const assignment *work, const backend *passed, setback *why_not);

#endif
