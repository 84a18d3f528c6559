/* Structs that begin with struct_size: the caller's may be older and shorter than ours, or newer.
 */
#ifndef FALLWAY_BASE_OPTIONS_H
#define FALLWAY_BASE_OPTIONS_H

#include "base/error.h"
#include "support/util.h"

/* Fills *ours from `theirs`, which may be NULL. Members that it lacks are zero, and any that we
 * lack must be. */
#define OPTIONS_READ(ours, theirs) options_read(ours, sizeof *(ours), theirs)
fwy_status options_read(void *ours, size_t size, const void *theirs);

fwy_status options_read_size(const void *theirs, size_t *size);

/* Refuses a flag that is not among the `known` ones, as OPTIONS_READ refuses a newer member. */
fwy_status options_check_flags(uint64_t flags, uint64_t known);

/* The same as OPTIONS_READ where there are no options yet. */
fwy_status options_expect_none(const void *theirs);

/* Fills the caller's struct from *ours, but for its struct_size. Members that we lack are zero. */
#define RESULT_WRITE(theirs, ours) result_write(theirs, ours, sizeof *(ours))
fwy_status result_write(void *theirs, const void *ours, size_t size);

#endif
