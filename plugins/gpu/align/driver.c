/* The pacing of launches and the reuse of scratch memory, which all of align's drivers share. */
#include "gpu/align/driver.h"

bool pace(align_pacer *self, uint64_t cells, uint64_t speed)
{
    gpu_pace(self->gpu, cells, speed);
    const bool goes_on = gpu_continues(self->gpu, min_u64(self->done, self->total), self->total);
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
