/* The order in which backends are offered a task. */
#ifndef FALLWAY_DISPATCH_ROUTE_H
#define FALLWAY_DISPATCH_ROUTE_H

#include "dispatch/dispatch.h"

typedef struct route_stop {
    backend *backend;
    bool is_passed_over;
    /* If it was judged by its figures: the time predicted, and how much of that is start-up. */
    double seconds;
    double start_seconds;
} route_stop;

typedef struct route {
    /* One that is passed over comes twice: early, to say so, and later, as a fallback. */
    route_stop stops[2 * MAX_BACKENDS];
    size_t count;
} route;

void route_plan(const dispatch_order *work, route *planned);

/* Says why a stop is passed over. */
void route_explain(const dispatch_order *work, const route *planned, const route_stop *passed,
                   fallback *why_not);

/* Learns from a backend that did the whole task. */
void route_learn(const dispatch_order *work, backend *finisher, double seconds);

#endif
