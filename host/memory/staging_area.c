#include "memory/staging_area.h"

#include <stdlib.h>

#include "base/error.h"
#include "support/util.h"

#define SMALLEST_SHARED (256 * KIB)

fwy_status staging_area_reserve(staging_area *self, staging_part part, uint64_t size,
                                segment **reserved)
{
    segment **const kept = &self->parts[part];
    if (!*kept || (*kept)->size < size || (*kept)->owners > 1 || (*kept)->is_exposed) {
        segment_release(*kept);
        /* With some to spare, since the slices of a task differ a little. */
        const uint64_t roomy = size + size / 4;
        TRY(self->is_shared ? segment_create_shared(max_u64(roomy, SMALLEST_SHARED), kept)
                            : segment_create(roomy, kept));
    }
    *reserved = *kept;
    return FWY_OK;
}

uint64_t staging_area_size(const staging_area *self)
{
    uint64_t size = 0;
    for (size_t part = 0; part < STAGING_PART_COUNT; part++)
        size += self->parts[part] ? self->parts[part]->size : 0;
    return size;
}

void staging_area_free(staging_area *self)
{
    for (size_t part = 0; part < STAGING_PART_COUNT; part++)
        segment_release(self->parts[part]);
    free(self);
}
