/* Finds the best value of each tunable. A job is a pure function, so when the host is calibrating,
 * the job is simply run again under each choice of each tunable that it asked about. */
#ifndef FALLWAY_GPU_CALIBRATION_H
#define FALLWAY_GPU_CALIBRATION_H

#include "gpu/job.h"

/* Runs a job, and tunes on it if the host asks for that. If a kernel cannot be launched under tuned
 * values, they are dropped and the job runs with the defaults. */
fwy_job_status gpu_run_tuned(gpu_job *gpu, const gpu_request *request);

#endif
