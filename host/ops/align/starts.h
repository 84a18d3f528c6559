/* Lists of starts, as plugin/align.h defines them. */
#ifndef FALLWAY_OPS_ALIGN_STARTS_H
#define FALLWAY_OPS_ALIGN_STARTS_H

#include <stdint.h>

/* A span of letters stays well below the 4 GiB of the plugin ABI. */
#define MAX_SLICE_LETTERS (UINT64_C(1) << 30)

/* How many of the first `count` items, each `stride` starts long, fit in `size` bytes: at least 1.
 */
static inline uint64_t items_within(const uint64_t *starts, uint64_t stride, uint64_t count,
                                    uint64_t size)
{
    uint64_t low = 1;
    while (low < count) {
        const uint64_t middle = (low + count + 1) / 2;
        if (starts[middle * stride] - starts[0] <= size)
            low = middle;
        else
            count = middle - 1;
    }
    return low;
}

#endif
