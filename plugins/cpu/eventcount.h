/* A count that threads advance and wait for, as the steps of a loop do to take turns. It starts as
 * zero bytes. */
#ifndef FALLWAY_CPU_EVENTCOUNT_H
#define FALLWAY_CPU_EVENTCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct eventcount {
    _Atomic uint32_t word; /* The count. Its top bit is set once it is closed. */
    _Atomic uint32_t sleepers;
    _Atomic uint32_t slow_yields;
} eventcount;

/* Waits for the count to reach `wanted`, which is below 2^31. Returns false if it is closed short
 * of that. `spin_pause` tells the processor that this thread is in a spin loop. */
bool eventcount_await(eventcount *self, uint32_t wanted, void (*spin_pause)(void));

/* Adds one. A thread that waited for that sees what this one wrote before. */
void eventcount_advance(eventcount *self);

/* Ends every wait, now and later. */
void eventcount_close(eventcount *self);

#endif
