#include "gpu/calibration.h"

#include <inttypes.h>
#include <stdio.h>

#include "gpu/clock.h"

/* The first run may compile and allocate, so the best of several counts. */
#define TRIAL_RUNS 4
/* A smaller gain than this is taken for noise. */
#define MARGIN_PERCENT 3
#define NEVER UINT64_MAX

static fwy_job_status run_with_stored_values(gpu_job *gpu, const gpu_request *request)
{
    return gpu_job_run(gpu, request, &(gpu_choices){&gpu->shared->tuning});
}

/* Returns whether any of the choices was not a default. */
static bool reset_to_defaults(const gpu_choices *used)
{
    bool has_reset = false;
    for (size_t index = 0; index < GPU_MAX_TUNABLES; index++) {
        if (used->values[index] == 0 ||
            used->values[index] == gpu_tuning_get(used->tuning, index).tunable->choices[0])
            continue;
        gpu_tuning_reset(used->tuning, index);
        has_reset = true;
    }
    return has_reset;
}

/* A choice that the device has no room or means for takes NEVER. */
static fwy_job_status time_choices(gpu_job *gpu, const gpu_request *request,
                                   const gpu_choices *tried, uint64_t *microseconds)
{
    *microseconds = NEVER;
    for (int count = 0; count < TRIAL_RUNS; count++) {
        const uint64_t start = gpu_clock_microseconds();
        const fwy_job_status status = gpu_job_run(gpu, request, tried);
        if (status != FWY_JOB_OK)
            return status == FWY_JOB_DECLINED || status == FWY_JOB_NO_MEMORY ? FWY_JOB_OK : status;
        *microseconds = min_u64(*microseconds, gpu_clock_microseconds() - start);
    }
    return FWY_JOB_OK;
}

/* The present value has the benefit of the margin, so a job that a tunable hardly matters to does
 * not undo what another has found. */
static fwy_job_status tune(gpu_job *gpu, const gpu_request *request, size_t index, uint64_t size)
{
    gpu_tuning *const tuning = &gpu->shared->tuning;
    const gpu_tuned_value present = gpu_tuning_get(tuning, index);
    const uint64_t *const choices = present.tunable->choices;
    uint64_t winner = present.value;
    uint64_t best = NEVER;
    for (size_t choice = 0; choice < GPU_MAX_CHOICES && choices[choice]; choice++) {
        gpu_choices tried = {tuning};
        tried.values[index] = choices[choice];
        uint64_t time;
        DEVICE_TRY(time_choices(gpu, request, &tried, &time));
        if (time != NEVER && choices[choice] == present.value)
            time -= time * MARGIN_PERCENT / 100;
        if (time < best) {
            best = time;
            winner = choices[choice];
        }
    }

    char message[128];
    snprintf(message, sizeof message, "tuned %s to %" PRIu64, present.tunable->name, winner);
    tuning->host->log(tuning->host, FWY_PLUGIN_LOG_INFO, message);
    /* A call comes as several jobs. Its short last one must not undo what its first has found. */
    gpu_tuning_store(tuning, index, winner, 2 * size + 1);
    return FWY_JOB_OK;
}

fwy_job_status gpu_run_tuned(gpu_job *gpu, const gpu_request *request)
{
    const fwy_job *const job = request->progress->job;
    fwy_job_status status = run_with_stored_values(gpu, request);
    if (gpu->has_failed_to_launch && reset_to_defaults(&gpu->choices) && status != FWY_JOB_FAILED)
        status = run_with_stored_values(gpu, request);
    if (status != FWY_JOB_OK || !(job->flags & FWY_JOB_TUNE))
        return status;

    const gpu_choices used = gpu->choices;
    const uint64_t size = job->input_count > 0 ? job->inputs[0].length : 0;
    bool has_tuned = false;
    for (size_t index = 0; index < GPU_MAX_TUNABLES; index++) {
        if (used.values[index] == 0 || size < gpu_tuning_get(used.tuning, index).retune_size)
            continue;
        DEVICE_TRY(tune(gpu, request, index, size));
        has_tuned = true;
    }
    /* The last choice to be tried may have left no result. */
    return has_tuned ? run_with_stored_values(gpu, request) : FWY_JOB_OK;
}
