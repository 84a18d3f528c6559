/* Reading a caller's options struct, which may be older and shorter than ours. */
#ifndef FALLWAY_BASE_OPTIONS_H
#define FALLWAY_BASE_OPTIONS_H

#include "base/error.h"
#include "common/util.h"

/* Fills *ours from `theirs`, which may be NULL. Members that it lacks are zero. */
#define OPTIONS_READ(ours, theirs) options_read(ours, sizeof *(ours), theirs)

static inline fwy_status options_read(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return FWY_OK;
    const size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof their_size)
        return fail(FWY_BAD_ARGUMENT, "the struct_size of an options struct is not set");
    memcpy(ours, theirs, min_u64(size, their_size));
    return FWY_OK;
}

#endif
