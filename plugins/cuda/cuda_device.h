/* What the CUDA probe and the device table share. */
#ifndef FALLWAY_CUDA_CUDA_DEVICE_H
#define FALLWAY_CUDA_CUDA_DEVICE_H

#include "cuda/libraries.h"

typedef struct cuda_device {
    gpu_device base;
    cuda_driver driver;
    cuda_compiler compiler;
    CUdevice ordinal;
    CUcontext context;
} cuda_device;

extern const device_table cuda_table;

fwy_job_status cuda_check(const cuda_device *self, CUresult result, const char *function,
                          fwy_reason *reason);

/* Calls the driver, and turns its result into a status and a reason. */
#define CUDA(self, reason, function, ...) \
    cuda_check(self, (self)->driver.function(__VA_ARGS__), #function, reason)

#endif
