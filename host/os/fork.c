#include "os/fork.h"

#include <pthread.h>

static _Atomic uint32_t generation;
static _Atomic uint32_t count;
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;
static fork_duty *duties;

static void unlink_duty(fork_duty *self)
{
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    self->link = NULL;
}

static void before_fork(void)
{
    pthread_mutex_lock(&forking);
    for (fork_duty *due; (due = duties); due->perform(due))
        unlink_duty(due);
    count++;
}

static void in_parent(void)
{
    /* Again, for memory that another thread made while the fork was under way. */
    count++;
    pthread_mutex_unlock(&forking);
}

static void in_child(void)
{
    generation++;
    in_parent();
}

static void install_handlers(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static void watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
}

uint32_t fork_generation(void)
{
    watch_forks();
    return generation;
}

uint32_t fork_count(void)
{
    watch_forks();
    return count;
}

void fork_adopt(_Atomic uint32_t *object_generation, void (*adopt)(void *object), void *object)
{
    if (*object_generation == generation)
        return;
    pthread_mutex_lock(&forking);
    if (*object_generation != generation) {
        adopt(object);
        *object_generation = generation;
    }
    pthread_mutex_unlock(&forking);
}

void fork_duty_add(fork_duty *self)
{
    watch_forks();
    pthread_mutex_lock(&forking);
    self->next = duties;
    self->link = &duties;
    if (duties)
        duties->link = &self->next;
    duties = self;
    pthread_mutex_unlock(&forking);
}

void fork_duty_drop(fork_duty *self)
{
    pthread_mutex_lock(&forking);
    if (self->link)
        unlink_duty(self);
    pthread_mutex_unlock(&forking);
}
