/* Seeded random numbers (SplitMix64): the same on every machine. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_RANDOM_H
#define FALLWAY_PROGRAMS_CONFORMANCE_RANDOM_H

#include <stdbool.h>

#include "support/util.h"

/* Any state is a good seed. */
typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t rng_next(rng *self)
{
    uint64_t mixed = self->state += UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ (mixed >> 31);
}

/* From 0 to limit - 1; 0 if the limit is 0. */
static inline uint64_t rng_below(rng *self, uint64_t limit)
{
    return (uint64_t)(((__uint128_t)rng_next(self) * limit) >> 64);
}

/* Both ends included. */
static inline uint64_t rng_between(rng *self, uint64_t least, uint64_t most)
{
    return least + rng_below(self, most - least + 1);
}

static inline bool rng_one_in(rng *self, uint64_t chances)
{
    return rng_below(self, chances) == 0;
}

/* From 0 to `most`, with every order of magnitude as likely, and often next to a power of two. */
static inline uint64_t rng_size(rng *self, uint64_t most)
{
    const uint64_t power = UINT64_C(1) << rng_below(self, 64 - (unsigned)__builtin_clzll(most | 1));
    const uint64_t offset = rng_below(self, rng_one_in(self, 2) ? 3 : power + 1);
    return min_u64(power - 1 + offset, most);
}

/* Fills `data` with letters of `alphabet`, or with any bytes if that is NULL. */
static inline void rng_fill(rng *self, void *data, size_t size, const char *alphabet)
{
    uint8_t *const bytes = data;
    const size_t letters = alphabet ? strlen(alphabet) : 0;
    for (size_t i = 0; i < size; i++)
        bytes[i] = letters ? (uint8_t)alphabet[rng_below(self, letters)] : (uint8_t)rng_next(self);
}

#endif
