#include "base/options.h"

/* Far more than any struct will need, so a larger size was never set. */
#define MOST_STRUCT_SIZE (16 * KIB)

fwy_status options_read_size(const void *theirs, size_t *size)
{
    *size = *(const size_t *)theirs;
    if (*size < sizeof *size || *size > MOST_STRUCT_SIZE)
        return fail(FWY_BAD_ARGUMENT, "the struct_size of a struct is not set");
    return FWY_OK;
}

fwy_status options_check_flags(uint64_t flags, uint64_t known)
{
    if (flags & ~known)
        return fail(FWY_BAD_ARGUMENT, "an option is set that is newer than Fallway %s",
                    FALLWAY_VERSION);
    return FWY_OK;
}

fwy_status options_read(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return FWY_OK;
    size_t their_size;
    TRY(options_read_size(theirs, &their_size));
    for (size_t at = size; at < their_size; at++)
        TRY(options_check_flags(((const uint8_t *)theirs)[at], 0));
    memcpy(ours, theirs, min_u64(size, their_size));
    return FWY_OK;
}

fwy_status options_expect_none(const void *theirs)
{
    size_t struct_size;
    return OPTIONS_READ(&struct_size, theirs);
}

fwy_status result_write(void *theirs, const void *ours, size_t size)
{
    size_t their_size;
    TRY(options_read_size(theirs, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, min_u64(size, their_size));
    *(size_t *)theirs = their_size;
    return FWY_OK;
}
