/* Waiting for a word to change, which may be in memory shared with another process. */
#ifndef FALLWAY_OS_FUTEX_H
#define FALLWAY_OS_FUTEX_H

#include <stdatomic.h>
#include <stdint.h>

/* Returns once the word is not `seen`, or after that time, or for no reason. */
void futex_wait(_Atomic uint32_t *word, uint32_t seen, uint64_t nanoseconds);

/* Changes the word, and wakes whoever waits on it. */
void futex_post(_Atomic uint32_t *word, uint32_t value);

/* Adds one to the word, and wakes one of those that wait on it. */
void futex_raise(_Atomic uint32_t *word);

#endif
