/* The ComputeBackend of both GPU plugins. */
#ifndef FALLWAY_GPU_BACKEND_H
#define FALLWAY_GPU_BACKEND_H

#include "gpu/job.h"

typedef struct gpu_backend {
    ComputeBackend table;
    const fwy_host *host;
    gpu_shared shared;
    fwy_import_table import;
    gpu_job *jobs[GPU_MAX_JOBS]; /* one for each slot of the scheduler, opened on first use */
} gpu_backend;

/* Does the whole of a GPU plugin's probe. */
fwy_job_status gpu_backend_open(const device_table *table, device_start_fn *start,
                                const fwy_host *host, ComputeBackend **backend, fwy_reason *reason);

/* Reads a setting that is a decimal number. *number is left alone if it is unset. */
fwy_job_status gpu_number_setting(const fwy_host *host, const char *key, uint64_t *number,
                                  fwy_reason *reason);

#endif
