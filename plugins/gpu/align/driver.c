/* The pacing of launches and the reuse of scratch memory, which all of align's drivers share. */
#include "gpu/align/driver.h"

uint64_t launch_cells(const gpu_job *gpu)
{
    return gpu_device_traits(gpu)->compute_units * (128 * MIB);
}

bool pace(align_pacer *self, uint64_t cells)
{
    /* Even a launch with little to do takes as long as its longest thread. */
    const uint64_t budget = launch_cells(self->gpu);
    const uint64_t least_cost = budget / 32;
    if (self->queued >= budget) {
        gpu_wait(self->gpu);
        self->queued = 0;
    }
    const bool goes_on = gpu_continues(self->gpu, min_u64(self->done, self->total), self->total);
    self->queued += max_u64(cells, least_cost);
    self->done += cells;
    return goes_on;
}

gpu_ref arena_reserve(gpu_job *gpu, scratch_arena *self, uint64_t size)
{
    /* What it outgrows stays until the job ends, so it grows in few steps. */
    if (size > self->size || self->size == 0) {
        self->size = max_u64(max_u64(size, self->size + self->size / 2), 1);
        self->memory = gpu_scratch(gpu, self->size);
    }
    return self->memory;
}
