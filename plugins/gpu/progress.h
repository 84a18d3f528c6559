/* Tells the host how a job is getting on, and learns from it whether the job is cancelled.
 *
 * The host takes a job for hung if its figures stop changing. A driver's own figures stand still
 * while tables are built or a path is traced, and repeat while a job is tuned. So every step that
 * finishes is added to them. Waiting for a kernel is not a step. */
#ifndef FALLWAY_GPU_PROGRESS_H
#define FALLWAY_GPU_PROGRESS_H

#include "gpu/monitor.h"
#include "gpu/status.h"

typedef struct gpu_progress {
    const fwy_host *host;
    const fwy_job *job;
    gpu_status *status; /* where a cancellation goes */
    uint64_t done;      /* in the driver's own unit */
    uint64_t total;
    uint64_t steps;
} gpu_progress;

/* Reports that a step of the job has finished. Returns whether the job goes on. */
bool gpu_progress_step(gpu_progress *self);

/* Brackets a step that cannot report, so that the host allows it the start-up timeout. */
void gpu_progress_preparing(const gpu_progress *self, bool is_preparing);

/* Waits briefly on a locked monitor for what another job is compiling or building. Returns whether
 * the job goes on. The caller brackets the whole wait with gpu_progress_preparing. */
bool gpu_progress_wait(gpu_progress *self, gpu_monitor *monitor);

#endif
