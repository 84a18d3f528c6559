/* Device memory that two processes map, by the driver's virtual memory functions. */
#ifndef FALLWAY_CUDA_SHARING_H
#define FALLWAY_CUDA_SHARING_H

#include "cuda/cuda_device.h"

/* Finds those functions and the device's UUID. Nothing else here works without it. */
fwy_job_status cuda_sharing_start(cuda_device *self, fwy_device_uuid *uuid, fwy_reason *reason);

/* These need the context to be current. A mapping keeps its allocation alive. */
fwy_job_status cuda_map(const cuda_device *self, CUmemGenericAllocationHandle allocation,
                        uint64_t size, bool is_writable, CUdeviceptr *address, fwy_reason *reason);
void cuda_unmap(const cuda_device *self, CUdeviceptr address, uint64_t size);

/* Slots of the device table. */
bool cuda_identify(gpu_device *base, fwy_device_uuid *uuid);
fwy_job_status cuda_import(gpu_device *base, int descriptor, uint64_t size, bool is_writable,
                           uint64_t *handle, fwy_reason *reason);
void cuda_drop_import(gpu_device *base, uint64_t handle, uint64_t size);

#endif
