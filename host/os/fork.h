/* Noticing fork(). A child inherits our memory, but not our threads or our workers. */
#ifndef FALLWAY_OS_FORK_H
#define FALLWAY_OS_FORK_H

#include <stdatomic.h>
#include <stdint.h>

/* Differs between a process and every child that it forks. */
uint32_t fork_generation(void);

/* Rises at each fork, in parent and child: shared memory made before then has two users. */
uint32_t fork_count(void);

/* Calls `adopt` if *generation is not this process's, then makes it so. However many threads ask,
 * it is called once. */
void fork_adopt(_Atomic uint32_t *generation, void (*adopt)(void *object), void *object);

/* Something to be done just before the next fork, on the thread that forks. */
typedef struct fork_duty {
    void (*perform)(struct fork_duty *self);
    struct fork_duty *next;
    struct fork_duty **link; /* NULL unless it is waiting */
} fork_duty;

/* It must not be waiting already. */
void fork_duty_add(fork_duty *self);

/* It need not be waiting. Once this returns, it is not being performed. */
void fork_duty_drop(fork_duty *self);

#endif
