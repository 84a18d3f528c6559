/* The order in which backends are offered a task. */
#ifndef FALLWAY_DISPATCH_ROUTE_H
#define FALLWAY_DISPATCH_ROUTE_H

#include "dispatch/contents.h"

/* What a route depends on. */
typedef struct route_job {
    const call *call;
    const task *task;
    const contents *source;
    bool may_place_source;
    bool may_place_target;
} route_job;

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
    size_t team_end; /* the stops before this one work together */
} route;

void route_plan(const route_job *work, route *planned);

/* Says why a stop is passed over. */
void route_explain(const route_job *work, const route *planned, const route_stop *passed,
                   fallback *why_not);

/* Learns from a backend that did the whole task. */
void route_learn(const route_job *work, backend *finisher, double seconds);

/* Of a section's devices, the one on the card from which the source came as a tensor or on which
 * the result is wanted, or else the first. Only a probe shows which card a device is, so this may
 * start them. */
backend *route_nearest_device(const route_job *work, backend *first);

#endif
