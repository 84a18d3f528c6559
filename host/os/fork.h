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

#endif
