/* Threads and waits as a guest library needs them. */
#ifndef FALLWAY_OS_THREAD_H
#define FALLWAY_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "os/clock.h"

/* How often anything that waits looks up, to show progress and notice cancellation. */
#define TICK (10 * MILLISECOND)

/* Lets another thread run, while this one waits for something that will take microseconds. */
void thread_yield(void);

/* Starts a thread that takes none of the application's signals. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

void thread_join(pthread_t thread);

/* Writes to a descriptor that may be a pipe which nobody reads, with no SIGPIPE. */
void write_without_signal(int fd, const char *text);

/* Returns false if the lock was not free within about that long. */
bool mutex_lock_within(pthread_mutex_t *mutex, uint64_t nanoseconds);

/* A condition whose deadlines are on the clock of clock_now. */
void condition_init(pthread_cond_t *condition);

/* A lock with such a condition. */
typedef struct monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} monitor;

/* Also for a forked child, where the thread that held the lock does not exist. */
void monitor_init(monitor *self);
void monitor_destroy(monitor *self);

void monitor_lock(monitor *self);
void monitor_unlock(monitor *self);
void monitor_notify(monitor *self);
void monitor_wait(monitor *self);
void monitor_wait_for(monitor *self, uint64_t nanoseconds);

#endif
