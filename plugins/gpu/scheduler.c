#include "gpu/scheduler.h"

#include "gpu/clock.h"

/* The host watches the jobs that are being waited for, so the waiting job counts as alive. */
static bool wait_for_others(gpu_scheduler *self, gpu_progress *progress)
{
    gpu_monitor_wait(&self->monitor);
    gpu_monitor_unlock(&self->monitor);
    const bool goes_on = gpu_progress_step(progress);
    gpu_monitor_lock(&self->monitor);
    return goes_on;
}

static gpu_job_slot *find_vacancy(gpu_scheduler *self)
{
    for (size_t index = 0; index < GPU_MAX_JOBS && !self->exclusive; index++) {
        if (self->slots[index].state == SLOT_VACANT)
            return &self->slots[index];
    }
    return NULL;
}

/* Whether any of the first `arrivals` jobs is running. */
static bool is_any_running(const gpu_scheduler *self, uint64_t arrivals)
{
    for (size_t index = 0; index < GPU_MAX_JOBS; index++) {
        if (self->slots[index].state == SLOT_RUNNING && self->slots[index].arrival <= arrivals)
            return true;
    }
    return false;
}

gpu_job_slot *gpu_scheduler_admit(gpu_scheduler *self, gpu_progress *progress)
{
    gpu_monitor_lock(&self->monitor);
    gpu_job_slot *slot = find_vacancy(self);
    while (!slot && wait_for_others(self, progress))
        slot = find_vacancy(self);
    if (slot) {
        const bool has_company = is_any_running(self, self->arrivals);
        *slot = (gpu_job_slot){SLOT_RUNNING, ++self->arrivals};
        for (size_t index = 0; index < GPU_MAX_JOBS; index++)
            self->slots[index].has_had_company |= has_company;
    }
    gpu_monitor_unlock(&self->monitor);
    return slot;
}

void gpu_scheduler_dismiss(gpu_scheduler *self, gpu_job_slot *slot)
{
    gpu_monitor_lock(&self->monitor);
    *slot = (gpu_job_slot){SLOT_VACANT};
    if (self->exclusive == slot)
        self->exclusive = NULL;
    gpu_monitor_notify(&self->monitor);
    gpu_monitor_unlock(&self->monitor);
}

/* A job that is running now may be a long one, so new jobs are still let in until it has ended. */
static bool await_device(gpu_scheduler *self, gpu_job_slot *slot, gpu_progress *progress)
{
    *slot = (gpu_job_slot){SLOT_WAITING, slot->arrival};
    gpu_monitor_notify(&self->monitor);
    const uint64_t present = self->arrivals;
    while (self->exclusive || is_any_running(self, present)) {
        if (!wait_for_others(self, progress))
            return false;
    }
    self->exclusive = slot;
    while (is_any_running(self, self->arrivals)) {
        if (!wait_for_others(self, progress))
            return false;
    }
    slot->state = SLOT_RUNNING;
    return true;
}

bool gpu_scheduler_isolate(gpu_scheduler *self, gpu_job_slot *slot, gpu_progress *progress)
{
    gpu_monitor_lock(&self->monitor);
    const bool is_worth_trying = slot->has_had_company;
    if (is_worth_trying)
        progress->status->code = FWY_JOB_OK;
    const bool is_alone = is_worth_trying && await_device(self, slot, progress);
    gpu_monitor_unlock(&self->monitor);
    return is_alone;
}

/* Where the device has priorities, short launches get past long ones with no help. */
static bool is_holding_up_another(const gpu_scheduler *self, const gpu_job_slot *slot)
{
    const uint64_t least = self->has_priorities ? GPU_LONG_LAUNCH : 1;
    for (size_t index = 0; index < GPU_MAX_JOBS; index++) {
        const uint64_t time = self->slots[index].launch_time;
        if (time >= least && time < slot->launch_time / 2)
            return true;
    }
    return false;
}

void gpu_scheduler_yield(gpu_scheduler *self, gpu_job_slot *slot, uint64_t launch_time,
                         uint64_t pause)
{
    gpu_monitor_lock(&self->monitor);
    slot->launch_time = launch_time;
    const uint64_t end = gpu_clock_microseconds() + pause;
    while (is_holding_up_another(self, slot) && gpu_clock_microseconds() < end)
        gpu_monitor_wait(&self->monitor);
    gpu_monitor_unlock(&self->monitor);
}

bool gpu_scheduler_has_had_company(gpu_scheduler *self, const gpu_job_slot *slot)
{
    gpu_monitor_lock(&self->monitor);
    const bool has_had_company = slot->has_had_company;
    gpu_monitor_unlock(&self->monitor);
    return has_had_company;
}

bool gpu_scheduler_has_long_launches(gpu_scheduler *self)
{
    bool has_any = false;
    gpu_monitor_lock(&self->monitor);
    for (size_t index = 0; index < GPU_MAX_JOBS; index++)
        has_any |= self->slots[index].launch_time >= GPU_LONG_LAUNCH;
    gpu_monitor_unlock(&self->monitor);
    return has_any;
}
