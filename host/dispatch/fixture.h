/* What the operations' self-tests and calibration jobs have in common. */
#ifndef FALLWAY_DISPATCH_FIXTURE_H
#define FALLWAY_DISPATCH_FIXTURE_H

#include <stdlib.h>

#include "base/bytes.h"
#include "dispatch/buffer.h"
#include "support/util.h"

DEFINE_SCOPED_HANDLE(fwy_buffer)

/* Moves a finished fixture to the heap and zeroes the original, so a half-made one is never kept.
 */
static inline fwy_status fixture_keep(void *made, size_t size, void **kept)
{
    *kept = malloc(size);
    if (!*kept)
        return fail_no_memory();
    memcpy(*kept, made, size);
    memset(made, 0, size);
    return FWY_OK;
}

/* Sets *is_right to whether `output` holds exactly that many copies of `answer`. */
static inline fwy_status fixture_check(call *call, fwy_buffer *output, const void *answer,
                                       size_t size, size_t copies, bool *is_right)
{
    const uint8_t *result;
    TRY(input_view(call, fwy_from_buffer(output), &result));
    *is_right = fwy_buffer_size(output) == copies * size;
    for (size_t i = 0; *is_right && i < copies; i++)
        *is_right = memcmp(result + i * size, answer, size) == 0;
    return FWY_OK;
}

#endif
