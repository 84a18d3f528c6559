#ifndef FALLWAY_PIPELINES_REWRITE_COUNTS_H
#define FALLWAY_PIPELINES_REWRITE_COUNTS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Adds to totals that other threads add to as well. Either may be NULL. */
static inline void counts_add(uint64_t *totals, const uint64_t *counts, size_t count)
{
    _Atomic uint64_t *const shared = (_Atomic uint64_t *)totals;
    for (size_t i = 0; shared && counts && i < count; i++)
        if (counts[i] > 0)
            shared[i] += counts[i];
}

#endif
