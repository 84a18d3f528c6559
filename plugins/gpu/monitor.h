/* A lock over state that jobs share, and a way to wait for that state to change. */
#ifndef FALLWAY_GPU_MONITOR_H
#define FALLWAY_GPU_MONITOR_H

#include <pthread.h>
#include <time.h>

typedef struct gpu_monitor {
    pthread_mutex_t lock;
    pthread_cond_t changed;
} gpu_monitor;

#define GPU_MONITOR_INITIALIZER                             \
    {                                                       \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER \
    }

static inline void gpu_monitor_lock(gpu_monitor *self)
{
    pthread_mutex_lock(&self->lock);
}

static inline void gpu_monitor_unlock(gpu_monitor *self)
{
    pthread_mutex_unlock(&self->lock);
}

static inline void gpu_monitor_notify(gpu_monitor *self)
{
    pthread_cond_broadcast(&self->changed);
}

/* Returns after two milliseconds at most, so that the waiter can look for cancellation. */
static inline void gpu_monitor_wait(gpu_monitor *self)
{
    const long second = 1000000000;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += second / 500;
    until.tv_sec += until.tv_nsec / second;
    until.tv_nsec %= second;
    pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &until);
}

#endif
