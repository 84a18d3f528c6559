/* Where a device's code comes from: embedded in the plugin if that can run, or else from NVRTC. */
#ifndef FALLWAY_CUDA_CODE_H
#define FALLWAY_CUDA_CODE_H

#include "cuda/cuda_device.h"

typedef enum cuda_code_origin {
    CUDA_CODE_AUTO,
    CUDA_CODE_EMBEDDED,
    CUDA_CODE_NVRTC,
} cuda_code_origin;

/* Reads the setting option.kernels. */
fwy_job_status cuda_wanted_code(const fwy_host *host, cuda_code_origin *origin, fwy_reason *reason);

/* Sets either `embedded` or `compiler`. */
fwy_job_status cuda_choose_code(cuda_device *self, const fwy_host *host, cuda_code_origin origin,
                                fwy_reason *reason);

#endif
