/*
 * The library's clock, in a test that is registered with INTERNAL and the library
 * fallway-test-clock. It runs as the real one does, and the test can also push it forward. Waits
 * that the system times, and the clocks of worker processes, stay real.
 */
#ifndef FALLWAY_TESTS_SUPPORT_CLOCK_H
#define FALLWAY_TESTS_SUPPORT_CLOCK_H

#include "os/clock.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

void test_clock_advance(uint64_t nanoseconds);

/* How often the library has read it. A rise shows that a background thread has seen the time. */
uint64_t test_clock_readings(void);

#endif
