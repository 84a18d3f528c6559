/* The staging memory of one task: where data goes that a backend cannot use where it lies. It is
 * kept from task to task, since fresh pages and pinning cost more than most jobs. */
#ifndef FALLWAY_MEMORY_STAGING_AREA_H
#define FALLWAY_MEMORY_STAGING_AREA_H

#include "memory/segment.h"

/* Inputs and outputs come in pairs, so that one is filled or emptied while the backend has the
 * other. */
typedef enum staging_part {
    STAGING_INPUT = 0,
    STAGING_OUTPUT = STAGING_INPUT + 2,
    STAGING_SIDE_INPUTS = STAGING_OUTPUT + 2,
    STAGING_SIDE_OUTPUTS,
    STAGING_PART_COUNT
} staging_part;

typedef struct staging_area {
    struct staging_area *next;
    bool is_shared; /* with a worker */
    segment *parts[STAGING_PART_COUNT];
} staging_area;

/* Makes a part at least `size` bytes. Its contents may be lost. */
fwy_status staging_area_reserve(staging_area *self, staging_part part, uint64_t size,
                                segment **reserved);

void staging_area_free(staging_area *self);

#endif
