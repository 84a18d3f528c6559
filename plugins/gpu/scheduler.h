/*
 * Decides when the jobs on one device may use it.
 *
 * A device starts launches in the order in which they come, and a job's next launch comes only when
 * its last is over. So a job of ten short launches, beside a job of long ones, would wait for ten
 * long launches. To prevent that, a job pauses between its launches while another is making much
 * shorter ones. It pauses for no longer than it has just run, so it keeps half of the device
 * however many small jobs come.
 */
#ifndef FALLWAY_GPU_SCHEDULER_H
#define FALLWAY_GPU_SCHEDULER_H

#include "gpu/progress.h"

/* Each job has queues and pinned buffers of its own, so any more than this wait for a slot. */
#define GPU_MAX_JOBS 8

/* A launch that takes this many microseconds is long. */
#define GPU_LONG_LAUNCH 1000

typedef struct gpu_job_slot {
    enum {
        SLOT_VACANT,
        SLOT_RUNNING,
        SLOT_WAITING /* to run alone; it holds no device memory meanwhile */
    } state;
    uint64_t arrival;     /* counts jobs */
    uint64_t launch_time; /* in microseconds; 0 before the first launch */
    bool has_had_company; /* another job has run at the same time */
} gpu_job_slot;

typedef struct gpu_scheduler {
    bool has_priorities; /* the device itself puts short launches before long ones */
    gpu_monitor monitor;
    gpu_job_slot slots[GPU_MAX_JOBS];
    uint64_t arrivals;
    const gpu_job_slot *exclusive; /* the job that runs alone, or is about to */
} gpu_scheduler;

/* Waits until a job may begin. Returns the first vacant slot, or NULL if the job is cancelled. */
gpu_job_slot *gpu_scheduler_admit(gpu_scheduler *self, gpu_progress *progress);
void gpu_scheduler_dismiss(gpu_scheduler *self, gpu_job_slot *slot);

/* For a job that has run out of memory and given back what it had. If other jobs may have been the
 * cause, this waits until the job has the device to itself, and returns true. */
bool gpu_scheduler_isolate(gpu_scheduler *self, gpu_job_slot *slot, gpu_progress *progress);

/* Notes how long a job's launches take from now on. If another job's are much shorter, it then
 * waits for that job to end, for `pause` microseconds at most. */
void gpu_scheduler_yield(gpu_scheduler *self, gpu_job_slot *slot, uint64_t launch_time,
                         uint64_t pause);

bool gpu_scheduler_has_had_company(gpu_scheduler *self, const gpu_job_slot *slot);
bool gpu_scheduler_has_long_launches(gpu_scheduler *self);

#endif
