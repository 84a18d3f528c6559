/*
 * Every thread of every simulated process is a fiber on the one real thread. The seed decides which
 * runs next. Time is virtual: when all are waiting, it jumps to the first that is due.
 */
#ifndef FALLWAY_TESTS_SIMULATION_MACHINE_FIBER_H
#define FALLWAY_TESTS_SIMULATION_MACHINE_FIBER_H

#include <fallway.h>

#include "os/clock.h"

#if defined __SANITIZE_ADDRESS__
#define HAS_ADDRESS_SANITIZER 1
#elif defined __has_feature
#define HAS_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define HAS_ADDRESS_SANITIZER 0
#endif

#if HAS_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

/* Processes are known by number. */
#define APPLICATION 0

/* Turns the clock back, with the program's own thread as the only fiber. A fiber then gives way at
 * one step in `switch_odds`, and is held up for a moment at one in `delay_odds`; 0 is never. */
void fibers_begin(uint32_t switch_odds, uint32_t delay_odds);

/* Returns the new fiber's number. */
uint32_t fiber_start(int owner, const char *name, void *(*run)(void *), void *argument);
void fiber_join(uint32_t number);

/* Ends all fibers of that process where they stand. If one is the caller, it then calls
 * fiber_leave. */
void fibers_stop(int owner);
_Noreturn void fiber_leave(void);

/* A place where a real thread could be overtaken. */
void fiber_step(void);

/* Waits until the channel, which is any address, is woken; or for that long, or FWY_FOREVER. */
void fiber_wait(const void *channel, uint64_t nanoseconds);
void fiber_wake(const void *channel);
void fiber_sleep(uint64_t nanoseconds);

uint64_t fiber_time(void);

/* Of the one that is running. */
uint32_t fiber_number(void);
int fiber_owner(void);
const char *fiber_name(void);

/* How many there are, the program's own included. */
uint32_t fiber_count(void);

#endif
