/* Time, in nanoseconds on a clock that never steps. */
#ifndef FALLWAY_OS_CLOCK_H
#define FALLWAY_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

uint64_t clock_now(void);
void clock_sleep(uint64_t nanoseconds);

/* The moment that far from now, for a wait that the system times on CLOCK_MONOTONIC. */
struct timespec clock_deadline(uint64_t nanoseconds);

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND),
                             .tv_nsec = (long)(nanoseconds % SECOND)};
}

#endif
