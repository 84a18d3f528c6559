/* The ComputeBackend of every GPU plugin. */
#ifndef FALLWAY_GPU_BACKEND_H
#define FALLWAY_GPU_BACKEND_H

#include "gpu/entry.h"
#include "gpu/job.h"

typedef struct gpu_backend {
    ComputeBackend table;
    const fwy_host *host;
    gpu_shared shared;
    fwy_import_table import;
    gpu_job *jobs[GPU_MAX_JOBS]; /* one for each slot of the scheduler, opened on first use */
} gpu_backend;

#endif
