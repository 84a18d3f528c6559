/* A job from beginning to end: its sticky status, its progress, and the clean-up after it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/internal.h"

const gpu_traits *gpu_device(const gpu_job *gpu)
{
    return &gpu->device->traits;
}

bool gpu_ok(const gpu_job *gpu)
{
    return gpu->now.status == FWY_JOB_OK;
}

void gpu_fail(gpu_job *gpu, fwy_job_status status, const char *format, ...)
{
    if (!gpu_ok(gpu))
        return;
    gpu->now.status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(gpu->now.reason->message, sizeof gpu->now.reason->message, format, arguments);
    va_end(arguments);
}

bool gpu_accept(gpu_job *gpu, fwy_job_status status)
{
    /* The host must hear of a lost device, even if the job had ended for a milder cause. */
    const bool is_worse = status == FWY_JOB_FAILED && gpu->now.status != FWY_JOB_FAILED;
    if (is_worse || (status != FWY_JOB_OK && gpu_ok(gpu))) {
        gpu->now.status = status;
        *gpu->now.reason = gpu->device->reason;
    }
    return gpu_ok(gpu);
}

bool gpu_continues(gpu_job *gpu, uint64_t done, uint64_t total)
{
    gpu->now.done = done;
    gpu->now.total = total;
    if (gpu_ok(gpu) && !job_continues(gpu->host, gpu->now.job, done, total))
        gpu_fail(gpu, FWY_JOB_CANCELLED, "cancelled");
    return gpu_ok(gpu);
}

void *gpu_calloc(gpu_job *gpu, size_t size)
{
    void *const memory = gpu_ok(gpu) ? calloc(1, size) : NULL;
    if (!memory)
        gpu_fail(gpu, FWY_JOB_NO_MEMORY, "out of host memory");
    return memory;
}

void gpu_begin_call(gpu_job *gpu, const fwy_job *job, fwy_reason *reason)
{
    memset(&gpu->now, 0, sizeof gpu->now);
    gpu->now.job = job;
    gpu->now.reason = reason;
    gpu->serial++;
    if (gpu->device->table->enter)
        gpu_accept(gpu, gpu->device->table->enter(gpu->device));
}

fwy_job_status gpu_end_call(gpu_job *gpu)
{
    pool_trim(gpu);
    if (gpu->device->table->leave)
        gpu->device->table->leave(gpu->device);
    return gpu->now.status;
}

fwy_job_status gpu_run(gpu_job *gpu, const gpu_operation *operation, const fwy_job *job,
                       fwy_job_result *result)
{
    *result = (fwy_job_result){.struct_size = result->struct_size};
    gpu_begin_call(gpu, job, &result->reason);
    if (operation->run)
        operation->run(gpu, job, result);
    else
        gpu_fail(gpu, FWY_JOB_DECLINED, "the %s backend lacks this operation", gpu->table.name);
    transfers_finish(gpu);
    pool_give_back(gpu, &gpu->now.scratch);
    kept_forget(gpu, 0);
    return gpu_end_call(gpu);
}
