/* What the CUDA probe and the device table share. */
#ifndef FALLWAY_CUDA_CUDA_DEVICE_H
#define FALLWAY_CUDA_CUDA_DEVICE_H

#include "cuda/compiler.h"
#include "cuda/embedded.h"
#include "support/util.h"

typedef struct cuda_device {
    gpu_device base;
    cuda_driver driver;
    cuda_sharing sharing;
    const cuda_embedded_code *embedded;
    cuda_compiler compiler; /* if `embedded` is NULL */
    CUdevice ordinal;
    CUcontext context;
} cuda_device;

extern const device_table cuda_table;

static inline cuda_device *cuda_of(gpu_device *base)
{
    return CONTAINER_OF(base, cuda_device, base);
}

/* Opens the driver and sets `ordinal`. */
fwy_job_status cuda_find_device(cuda_device *self, uint64_t index, fwy_reason *reason);
fwy_job_status cuda_make_context(cuda_device *self, fwy_reason *reason);

fwy_job_status cuda_check(const cuda_device *self, CUresult result, const char *function,
                          fwy_reason *reason);

/* Calls the driver, and turns its result into a status and a reason. */
#define CUDA(self, reason, function, ...) \
    cuda_check(self, (self)->driver.function(__VA_ARGS__), #function, reason)
#define CUDA_SHARING(self, reason, function, ...) \
    cuda_check(self, (self)->sharing.function(__VA_ARGS__), #function, reason)

#endif
