/* FWY_TILES_STREAM on a GPU. */
#ifndef FALLWAY_GPU_TILES_INFLATE_H
#define FALLWAY_GPU_TILES_INFLATE_H

#include "gpu/gpu.h"

extern const gpu_source gpu_source_inflate_search;
extern const gpu_source gpu_source_inflate_tokens;
extern const gpu_source gpu_source_inflate_finish;

/* For the operation's list. */
#define INFLATE_PROGRAMS                                        \
    {&gpu_source_inflate_search}, {&gpu_source_inflate_tokens}, \
    {                                                           \
        &gpu_source_inflate_finish                              \
    }

void gpu_inflate(gpu_job *gpu, const fwy_job *job, fwy_job_result *result);

#endif
