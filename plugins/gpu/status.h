/* The status of one call into the backend. It keeps the first error, and every stage does nothing
 * once there is one, so that no stage needs an error path of its own. */
#ifndef FALLWAY_GPU_STATUS_H
#define FALLWAY_GPU_STATUS_H

#include "gpu/device.h"

typedef struct gpu_status {
    fwy_job_status code;
    fwy_reason *reason;       /* the caller's */
    fwy_reason device_reason; /* of the latest DEVICE_CALL that failed */
} gpu_status;

static inline bool gpu_status_ok(const gpu_status *self)
{
    return self->code == FWY_JOB_OK;
}

/* Sets an error, with a message as for printf, unless there is one already. */
#define GPU_STATUS_FAIL(self, status, ...)                                                      \
    (gpu_status_ok(self) ? (void)((self)->code = job_fail((self)->reason, status, __VA_ARGS__)) \
                         : (void)0)

/* Takes on the result of a device function. Returns gpu_status_ok. */
bool gpu_status_accept(gpu_status *self, fwy_job_status code, const fwy_reason *reason);

/* Returns zeroed host memory, or NULL after an error. */
void *gpu_status_calloc(gpu_status *self, size_t size);

/* Calls a function of the device table unless there has been an error. Returns gpu_status_ok. */
#define DEVICE_CALL(status, device, function, ...)                                               \
    (gpu_status_ok(status) &&                                                                    \
     gpu_status_accept(status,                                                                   \
                       (device)->table->function(device, __VA_ARGS__, &(status)->device_reason), \
                       &(status)->device_reason))

#endif
