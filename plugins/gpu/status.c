#include "gpu/status.h"

#include <stdlib.h>

bool gpu_status_accept(gpu_status *self, fwy_job_status code, const fwy_reason *reason)
{
    /* The host must hear of a lost device, even if the job had ended for a milder cause. */
    const bool is_worse = code == FWY_JOB_FAILED && self->code != FWY_JOB_FAILED;
    if (is_worse || (code != FWY_JOB_OK && gpu_status_ok(self))) {
        self->code = code;
        *self->reason = *reason;
    }
    return gpu_status_ok(self);
}

void *gpu_status_calloc(gpu_status *self, size_t size)
{
    void *const memory = gpu_status_ok(self) ? calloc(1, size) : NULL;
    if (!memory)
        GPU_STATUS_FAIL(self, FWY_JOB_NO_MEMORY, "out of host memory");
    return memory;
}
