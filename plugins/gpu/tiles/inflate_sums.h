/* Checks the members of a wave against their trailers, summing the bytes on the device. */
#ifndef FALLWAY_GPU_TILES_INFLATE_SUMS_H
#define FALLWAY_GPU_TILES_INFLATE_SUMS_H

#include "common/inflate_job.h"
#include "gpu/gpu.h"
#include "gpu/tiles/inflate_plan.h"

typedef struct member_sums {
    member_part member; /* as far as the plan's cursor */
    summed_piece *pieces;
    uint32_t *sums;
    gpu_ref device_pieces;
    gpu_ref device_sums;
} member_sums;

/* For waves of at most `wave_room` plain bytes. It must be closed even after an error. */
void member_sums_open(member_sums *self, gpu_job *gpu, const wave_plan *plan, uint64_t wave_room);
void member_sums_close(member_sums *self);

/* `plain` is the job's output, which holds the wave. Returns the first wrong trailer, and leaves
 * `member` as it stood there; or returns NULL. */
const passed_trailer *member_sums_add_wave(member_sums *self, gpu_job *gpu, const wave_plan *plan,
                                           gpu_ref plain);

#endif
