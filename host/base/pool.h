/* A thread pool for parallel loops, which many callers may run at once. Threads start when a loop
 * first needs them; one that cannot be started only costs time. Helpers join a loop only while
 * fewer than `threads` are at work, since more would only take turns on the cores. */
#ifndef FALLWAY_BASE_POOL_H
#define FALLWAY_BASE_POOL_H

#include <fallway/plugin.h>

#include "os/thread.h"

typedef struct pool {
    monitor monitor;     /* `changed`: there is a new loop */
    pthread_cond_t left; /* a helper has left a loop */
    uint32_t threads;    /* the caller's included */
    pthread_t *helpers;
    uint32_t helper_count;
    struct loop *loops;
    uint32_t busy; /* the callers and helpers that are in loops */
    _Atomic uint64_t loops_posted;
    bool is_closing;
} pool;

/* What the calling thread does at each TICK while it waits for the last steps. */
typedef struct pool_waiter {
    void (*tick)(struct pool_waiter *self);
} pool_waiter;

/* Also for a forked child, where it forgets the parent's threads. */
void pool_init(pool *self, uint32_t threads);
void pool_destroy(pool *self);

/* As fwy_host.parallel_for. `waiter` may be NULL. */
void pool_run(pool *self, uint64_t count, fwy_loop_body *body, void *context, pool_waiter *waiter);

/* memcpy, on as many threads as the size pays for. */
void pool_copy(pool *self, void *target, const void *source, size_t size);

#endif
