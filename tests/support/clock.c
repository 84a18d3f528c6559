#include "support/clock.h"

static _Atomic uint64_t skipped;
static _Atomic uint64_t readings;

/* The linker sends the library's calls of clock_now to the second of these. */
uint64_t __real_clock_now(void);
uint64_t __wrap_clock_now(void);

uint64_t __wrap_clock_now(void)
{
    readings++;
    return __real_clock_now() + skipped;
}

void test_clock_advance(uint64_t nanoseconds)
{
    skipped += nanoseconds;
}

uint64_t test_clock_readings(void)
{
    return readings;
}
