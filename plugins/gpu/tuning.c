/*
 * Choices that depend on the device. A job is a pure function, so when the host is calibrating it
 * can simply be run again under each choice of each tunable that it asked about, one tunable at a
 * time. The winners go into the host's cache.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/internal.h"

#define CACHE_SCOPE "gpu-tuning"
#define CACHE_LAYOUT 1
/* The first may compile and allocate; the best of them counts. */
#define TRIAL_RUNS 4
/* A smaller gain than this is taken for noise. */
#define MARGIN_PERCENT 3
#define NEVER UINT64_MAX

typedef struct trial {
    gpu_job *gpu;
    const gpu_operation *operation;
    const fwy_job *job;
    fwy_job_result *result;
} trial;

static fwy_cache_key key_of(const gpu_job *gpu, const gpu_tunable *tunable)
{
    return (fwy_cache_key){CACHE_SCOPE, CACHE_LAYOUT, gpu->device->identity, tunable->name,
                           strlen(tunable->name)};
}

/* A stored value that is no longer among the choices is ignored. */
static uint64_t load_choice(const gpu_job *gpu, const gpu_tunable *tunable)
{
    const fwy_cache_key key = key_of(gpu, tunable);
    size_t size = 0;
    void *const entry = gpu->host->cache_load(gpu->host, &key, &size);
    const uint64_t stored = entry && size == sizeof stored ? load_u64(entry) : 0;
    free(entry);
    for (size_t index = 0; stored != 0 && index < GPU_MAX_CHOICES; index++) {
        if (tunable->choices[index] == stored)
            return stored;
    }
    return tunable->choices[0];
}

uint64_t gpu_tuned(gpu_job *gpu, const gpu_tunable *tunable)
{
    for (knob *each = gpu->knobs; each < gpu->knobs + MAX_KNOBS; each++) {
        if (!each->tunable)
            *each = (knob){tunable, load_choice(gpu, tunable)};
        if (each->tunable == tunable) {
            each->last_job = gpu->serial;
            return each->value;
        }
    }
    return tunable->choices[0];
}

static fwy_job_status run(const trial *self)
{
    return gpu_run(self->gpu, self->operation, self->job, self->result);
}

/* Returns whether the latest job had used anything but defaults. */
static bool drop_choices(gpu_job *gpu)
{
    bool has_dropped = false;
    for (knob *each = gpu->knobs; each < gpu->knobs + MAX_KNOBS && each->tunable; each++) {
        if (each->last_job != gpu->serial || each->value == each->tunable->choices[0])
            continue;
        const fwy_cache_key key = key_of(gpu, each->tunable);
        gpu->host->cache_store(gpu->host, &key, NULL, 0);
        each->value = each->tunable->choices[0];
        has_dropped = true;
    }
    return has_dropped;
}

/* A choice that the device has no room or means for takes NEVER. */
static fwy_job_status time_choice(const trial *self, uint64_t *microseconds)
{
    *microseconds = NEVER;
    for (int count = 0; count < TRIAL_RUNS; count++) {
        const uint64_t start = microseconds_now();
        const fwy_job_status status = run(self);
        if (status != FWY_JOB_OK)
            return status == FWY_JOB_DECLINED || status == FWY_JOB_NO_MEMORY ? FWY_JOB_OK : status;
        *microseconds = min_u64(*microseconds, microseconds_now() - start);
    }
    return FWY_JOB_OK;
}

/* The present value has the benefit of the margin, so a job that a tunable hardly matters to does
 * not undo what another has found. */
static fwy_job_status turn(const trial *self, knob *turned)
{
    const uint64_t *const choices = turned->tunable->choices;
    const uint64_t present = turned->value;
    uint64_t winner = present;
    uint64_t best = NEVER;
    fwy_job_status status = FWY_JOB_OK;
    for (size_t index = 0; index < GPU_MAX_CHOICES && choices[index] && status == FWY_JOB_OK;
         index++) {
        uint64_t time;
        turned->value = choices[index];
        status = time_choice(self, &time);
        if (time != NEVER && choices[index] == present)
            time -= time * MARGIN_PERCENT / 100;
        if (time < best) {
            best = time;
            winner = choices[index];
        }
    }
    turned->value = status == FWY_JOB_OK ? winner : present;
    DEVICE_TRY(status);

    const fwy_host *const host = self->gpu->host;
    const fwy_cache_key key = key_of(self->gpu, turned->tunable);
    char message[128];
    snprintf(message, sizeof message, "tuned %s to %" PRIu64, turned->tunable->name, winner);
    host->log(host, FWY_PLUGIN_LOG_INFO, message);
    host->cache_store(host, &key, &winner, sizeof winner);
    return FWY_JOB_OK;
}

fwy_job_status run_tuned(gpu_job *gpu, const gpu_operation *operation, const fwy_job *job,
                         fwy_job_result *result)
{
    const trial self = {gpu, operation, job, result};
    fwy_job_status status = run(&self);
    if (gpu->now.has_failed_to_launch && drop_choices(gpu) && status != FWY_JOB_FAILED)
        status = run(&self);
    if (status != FWY_JOB_OK || !(job->flags & FWY_JOB_TUNE))
        return status;

    /* A call comes as several jobs. Its short last one must not undo what its first has found. */
    const uint64_t size = job->input_count > 0 ? job->inputs[0].length : 0;
    const uint64_t first_run = gpu->serial;
    for (knob *each = gpu->knobs; each < gpu->knobs + MAX_KNOBS && each->tunable; each++) {
        if (each->last_job < first_run || size < each->retune_size)
            continue;
        DEVICE_TRY(turn(&self, each));
        each->retune_size = 2 * size + 1;
    }
    /* The last choice to be tried may have left no result. */
    return gpu->serial == first_run ? FWY_JOB_OK : run(&self);
}
