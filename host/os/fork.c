#include "os/fork.h"

#include <pthread.h>

static _Atomic uint32_t generation;
static _Atomic uint32_t count;
static pthread_mutex_t adoption = PTHREAD_MUTEX_INITIALIZER;

static void before_fork(void)
{
    pthread_mutex_lock(&adoption);
    count++;
}

static void in_parent(void)
{
    /* Again, for memory that another thread made while the fork was under way. */
    count++;
    pthread_mutex_unlock(&adoption);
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
    pthread_mutex_lock(&adoption);
    if (*object_generation != generation) {
        adopt(object);
        *object_generation = generation;
    }
    pthread_mutex_unlock(&adoption);
}
