/* The clock, threads, locks and futexes, on fibers. */
#include <errno.h>

#include "base/pool.h"
#include "machine.h"
#include "os/futex.h"
#include "os/thread.h"

/* In bytes a nanosecond. */
#define COPY_SPEED 10

uint64_t clock_now(void)
{
    machine_step();
    return fiber_time();
}

void clock_sleep(uint64_t nanoseconds)
{
    fiber_sleep(nanoseconds);
}

struct timespec clock_deadline(uint64_t nanoseconds)
{
    return clock_timespec(clock_now() + nanoseconds);
}

/* Nothing else that the host computes takes time worth counting. */
WRAP(void, pool_copy, (pool * self, void *target, const void *source, size_t size))
{
    fiber_sleep(size / COPY_SPEED);
    __real_pool_copy(self, target, source, size);
}

/* ---- Threads -------------------------------------------------------------------------------- */

static uint32_t most_threads = UINT32_MAX;

void machine_limit_threads(uint32_t most)
{
    most_threads = most;
}

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    if (fiber_count() >= most_threads || mishap_strikes(MISHAP_SHORTAGE))
        return false;
    *thread = fiber_start(fiber_owner(), name, run, argument);
    machine_step();
    return true;
}

void thread_join(pthread_t thread)
{
    fiber_join((uint32_t)thread);
}

void thread_yield(void)
{
    fiber_sleep(0);
}

void write_without_signal(int fd, const char *text)
{
    trace("to descriptor %d: %s", fd, text);
}

/* ---- Locks ---------------------------------------------------------------------------------- */

/* Lies over the start of a pthread_mutex_t, which every initialiser leaves zero. */
typedef struct __attribute__((may_alias)) fiber_lock {
    uint32_t depth;
    uint32_t holder;
} fiber_lock;

static bool is_held_here(const pthread_mutex_t *mutex)
{
    const fiber_lock *const lock = (const fiber_lock *)mutex;
    return lock->depth > 0 && lock->holder == fiber_number();
}

static bool acquire(pthread_mutex_t *mutex, uint64_t deadline)
{
    fiber_lock *const lock = (fiber_lock *)mutex;
    machine_step();
    while (lock->depth > 0 && !is_held_here(mutex)) {
        if (fiber_time() >= deadline)
            return false;
        fiber_wait(lock, deadline == FWY_FOREVER ? FWY_FOREVER : deadline - fiber_time());
    }
    *lock = (fiber_lock){lock->depth + 1, fiber_number()};
    return true;
}

static void release(pthread_mutex_t *mutex)
{
    ENSURE(is_held_here(mutex), "a lock is released by a thread that does not hold it");
    ((fiber_lock *)mutex)->depth--;
    fiber_wake(mutex);
}

WRAP(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
    ENSURE(!is_held_here(mutex), "deadlock: a thread takes a lock that it holds");
    acquire(mutex, FWY_FOREVER);
    return 0;
}

/* Only the recursive lock of a resident buffer is taken in this way. */
bool mutex_lock_within(pthread_mutex_t *mutex, uint64_t nanoseconds)
{
    return acquire(mutex, fiber_time() + nanoseconds);
}

WRAP(int, pthread_mutex_unlock, (pthread_mutex_t * mutex))
{
    release(mutex);
    machine_step();
    return 0;
}

/* ---- Monitors and futexes ------------------------------------------------------------------- */

void condition_init(pthread_cond_t *condition)
{
    pthread_cond_init(condition, NULL);
}

void monitor_init(monitor *self)
{
    *self = (monitor){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
}

void monitor_destroy(monitor *self)
{
    ENSURE(((fiber_lock *)&self->lock)->depth == 0, "a lock is destroyed while it is held");
}

void monitor_lock(monitor *self)
{
    __wrap_pthread_mutex_lock(&self->lock);
}

void monitor_unlock(monitor *self)
{
    __wrap_pthread_mutex_unlock(&self->lock);
}

void monitor_notify(monitor *self)
{
    fiber_wake(&self->changed);
    machine_step();
}

void monitor_wait_for(monitor *self, uint64_t nanoseconds)
{
    release(&self->lock);
    fiber_wait(&self->changed, nanoseconds);
    acquire(&self->lock, FWY_FOREVER);
}

void monitor_wait(monitor *self)
{
    monitor_wait_for(self, FWY_FOREVER);
}

void futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t nanoseconds)
{
    machine_step();
    if (*word == seen)
        fiber_wait((const void *)word, nanoseconds);
}

void futex_post(_Atomic uint32_t *word, uint32_t value)
{
    machine_step();
    *word = value;
    machine_step();
    fiber_wake((const void *)word);
}

void futex_raise(_Atomic uint32_t *word)
{
    machine_step();
    ++*word;
    machine_step();
    fiber_wake((const void *)word);
}
