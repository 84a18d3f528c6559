/* The two CPU backends, which a fuzz target holds to the same answer. */
#ifndef FALLWAY_TESTS_TILES_FUZZ_ENGINES_H
#define FALLWAY_TESTS_TILES_FUZZ_ENGINES_H

#include <stdlib.h>

#include "programs/conformance/alone.h"
#include "support/fuzz.h"
#include "support/util.h"

static inline void insist(bool is_true)
{
    if (!is_true)
        abort();
}

/* 0 is the reference, and 1 cpu-avx2. */
static inline fwy_engine *fuzz_engine(size_t index)
{
    static fwy_engine *engines[2];
    if (!engines[index])
        insist(engine_open_alone(index ? "cpu-avx2" : "reference",
                                 SETTINGS("fallway.threads=1", "fallway.log=off"), NULL,
                                 &engines[index]) == FWY_OK);
    return engines[index];
}

#endif
