#include "os/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

void thread_yield(void)
{
    sched_yield();
}

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
    /* Faults stay unblocked: they belong to the thread, and a crash handler must see them. */
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);

    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool is_started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_started)
        pthread_setname_np(*thread, name);
    return is_started;
}

void thread_join(pthread_t thread)
{
    pthread_join(thread, NULL);
}

void write_without_signal(int fd, const char *text)
{
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    if (dprintf(fd, "%s", text) < 0 && errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* On the wall clock, since ThreadSanitizer does not see pthread_mutex_clocklock. */
bool mutex_lock_within(pthread_mutex_t *mutex, uint64_t nanoseconds)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const struct timespec deadline =
        clock_timespec((uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec + nanoseconds);
    return pthread_mutex_timedlock(mutex, &deadline) == 0;
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void monitor_init(monitor *self)
{
    condition_init(&self->changed);
    pthread_mutex_init(&self->lock, NULL);
}

void monitor_destroy(monitor *self)
{
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

void monitor_lock(monitor *self)
{
    pthread_mutex_lock(&self->lock);
}

void monitor_unlock(monitor *self)
{
    pthread_mutex_unlock(&self->lock);
}

void monitor_notify(monitor *self)
{
    pthread_cond_broadcast(&self->changed);
}

void monitor_wait(monitor *self)
{
    pthread_cond_wait(&self->changed, &self->lock);
}

void monitor_wait_for(monitor *self, uint64_t nanoseconds)
{
    const struct timespec deadline = clock_deadline(nanoseconds);
    pthread_cond_timedwait(&self->changed, &self->lock, &deadline);
}
