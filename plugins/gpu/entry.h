/* From a device table to a whole backend: what a GPU plugin's probe calls. */
#ifndef FALLWAY_GPU_ENTRY_H
#define FALLWAY_GPU_ENTRY_H

#include "gpu/device.h"

/* Does the whole of a GPU plugin's probe. */
fwy_job_status gpu_backend_open(const device_table *table, device_start_fn *start,
                                const fwy_host *host, ComputeBackend **backend, fwy_reason *reason);

/* Reads a setting that is a decimal number. *number is left alone if it is unset. */
fwy_job_status gpu_number_setting(const fwy_host *host, const char *key, uint64_t *number,
                                  fwy_reason *reason);

#endif
