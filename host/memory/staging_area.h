/* The staging memory of one slice: where data goes that a backend cannot use where it lies. It is
 * kept from slice to slice, since fresh pages and pinning cost more than most jobs. */
#ifndef FALLWAY_MEMORY_STAGING_AREA_H
#define FALLWAY_MEMORY_STAGING_AREA_H

#include "memory/segment.h"

typedef enum staging_part {
    STAGING_INPUT,
    STAGING_OUTPUT,
    STAGING_SIDE_INPUTS,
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

uint64_t staging_area_size(const staging_area *self);

void staging_area_free(staging_area *self);

#endif
