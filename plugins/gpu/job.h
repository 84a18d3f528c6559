/* A job on a device: what it shares with the other jobs, and what it has to itself. job.c
 * implements gpu.h by handing each stage the parts that it uses. */
#ifndef FALLWAY_GPU_JOB_H
#define FALLWAY_GPU_JOB_H

#include "gpu/gpu.h"
#include "gpu/programs.h"
#include "gpu/scheduler.h"
#include "gpu/table_cache.h"
#include "gpu/transfers.h"

/* A driver uses at most a copy and one set of tables for each input. */
#define GPU_MAX_JOB_TABLES (2 * (size_t)FWY_JOB_MAX_INPUTS)

/* What all the jobs on a device share. Each part has its own lock. */
typedef struct gpu_shared {
    gpu_device *device;
    gpu_pool pool;
    gpu_table_cache tables;
    gpu_pins pins;
    gpu_programs programs;
    gpu_tuning tuning;
    gpu_scheduler scheduler;
} gpu_shared;

/* A job that the host has asked for. It may be run more than once. */
typedef struct gpu_request {
    const gpu_operation *operation;
    gpu_progress *progress; /* has the job itself, and the status that a run sets */
    fwy_job_result *result;
} gpu_request;

/* Queues and pinned buffers are slow to make, so one of these serves job after job. */
struct gpu_job {
    gpu_shared *shared;
    gpu_job_slot *slot;
    gpu_queues queues;
    gpu_transfers transfers;

    /* The rest belongs to the present run. */
    gpu_status *status;
    gpu_progress *progress;
    gpu_choices choices;
    gpu_block_list scratch;
    gpu_table_entry *tables[GPU_MAX_JOB_TABLES];
    size_t table_count;
    gpu_table_entry *building;
    gpu_ref partial_sums; /* for gpu_prefix_sum */
    uint64_t queued_time; /* in microseconds, since gpu_pace last waited */
    uint64_t launch_time; /* as the scheduler was last told */
    bool has_failed_to_launch;
};

/* Returns NULL after an error. */
gpu_job *gpu_job_open(gpu_shared *shared, gpu_job_slot *slot, gpu_status *status);
void gpu_job_close(gpu_job *gpu);

/* Runs a job once, from beginning to end, with any values that `choices` has already. */
fwy_job_status gpu_job_run(gpu_job *gpu, const gpu_request *request, const gpu_choices *choices);

/* The operation that copies to, from or between resident buffers. */
extern const gpu_operation gpu_resident_copy;

#endif
