#include "gpu/progress.h"

static bool goes_on(gpu_progress *self)
{
    if (self->host->cancelled(self->job))
        GPU_STATUS_FAIL(self->status, FWY_JOB_CANCELLED, "cancelled");
    return gpu_status_ok(self->status);
}

bool gpu_progress_step(gpu_progress *self)
{
    if (!gpu_status_ok(self->status))
        return false;
    self->steps++;
    self->host->progress(self->job, self->done > 0 ? self->done + self->steps : 0,
                         self->total + self->steps);
    return goes_on(self);
}

void gpu_progress_preparing(const gpu_progress *self, bool is_preparing)
{
    self->host->preparing(self->job, is_preparing);
}

bool gpu_progress_wait(gpu_progress *self, gpu_monitor *monitor)
{
    gpu_monitor_wait(monitor);
    /* The host may call the application from here, so no lock is held meanwhile. */
    gpu_monitor_unlock(monitor);
    const bool is_wanted = goes_on(self);
    gpu_monitor_lock(monitor);
    return is_wanted;
}
