/*
 * Turns pass in microseconds, which is less than it takes to wake a thread. So a waiter spins, and
 * yields now and then in case the thread that it waits for needs its core.
 *
 * On a busy machine, though, a yield gives the core to another program for a whole time slice, and
 * every later turn waits for that. Once enough yields have been that slow, waiters sleep instead,
 * since the scheduler is quick to run a thread that has just woken.
 */
#include "cpu/eventcount.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define IS_CLOSED (UINT32_C(1) << 31)
#define SPINS_PER_REST 256
#define SLOW_YIELD 1e-3 /* in seconds */
#define SLOW_YIELDS_BEFORE_SLEEPING 16

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void yield(eventcount *self)
{
    const double start = seconds_now();
    sched_yield();
    if (seconds_now() - start > SLOW_YIELD)
        self->slow_yields++;
}

/* No wake-up is lost: either whoever changes the word sees this sleeper, or the futex sees the
 * change. */
static void sleep_while(eventcount *self, uint32_t seen)
{
    self->sleepers++;
    syscall(SYS_futex, &self->word, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    self->sleepers--;
}

static void wake_sleepers(eventcount *self)
{
    if (self->sleepers > 0)
        syscall(SYS_futex, &self->word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

bool eventcount_await(eventcount *self, uint32_t wanted, void (*spin_pause)(void))
{
    for (unsigned spins = 1;; spins++) {
        const uint32_t seen = self->word;
        if ((seen & ~IS_CLOSED) >= wanted)
            return true;
        if (seen & IS_CLOSED)
            return false;
        if (spins % SPINS_PER_REST != 0)
            spin_pause();
        else if (self->slow_yields < SLOW_YIELDS_BEFORE_SLEEPING)
            yield(self);
        else
            sleep_while(self, seen);
    }
}

void eventcount_advance(eventcount *self)
{
    self->word++;
    wake_sleepers(self);
}

void eventcount_close(eventcount *self)
{
    self->word |= IS_CLOSED;
    wake_sleepers(self);
}
