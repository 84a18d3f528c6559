#include "os/clock.h"

uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void clock_sleep(uint64_t nanoseconds)
{
    const struct timespec interval = clock_timespec(nanoseconds);
    nanosleep(&interval, NULL);
}

struct timespec clock_deadline(uint64_t nanoseconds)
{
    return clock_timespec(clock_now() + nanoseconds);
}
