/* The decompress_tiles driver, and the kernels that it needs. Other formats are left to libraries.
 */
#ifndef FALLWAY_CPU_TILES_DRIVER_H
#define FALLWAY_CPU_TILES_DRIVER_H

#include "common/cpu_backend.h"
#include "support/util.h"

typedef struct cpu_tile {
    const uint8_t *packed;
    uint32_t packed_size;
    uint8_t *plain;
    uint32_t plain_size;
    uint32_t produced;
} cpu_tile;

/* Each decoder returns false for a damaged tile, and leaves the caller to check `produced`. */
typedef struct tiles_kernels {
    /* The crush v1 decoder may write this many bytes past the end of a row. */
    uint32_t crush_v1_row_slack;

    /* It is made from gdeflate_template.h. */
    bool (*decode_gdeflate)(cpu_tile *tile);
    /* It is made from crush_v1_template.h. `scratch` has a row for each sub-stream. */
    bool (*decode_crush_v1)(cpu_tile *tile, unsigned streams, uint8_t *scratch);
    bool (*decode_crush_v2)(cpu_tile *tile);
} tiles_kernels;

static inline size_t crush_v1_row_size(uint32_t plain_size, unsigned streams, uint32_t slack)
{
    return divide_up(plain_size, streams) + slack;
}

fwy_job_status tiles_run(cpu_backend *backend, const tiles_kernels *kernels, const fwy_job *job,
                         fwy_job_result *result);

#endif
