/* A job's sticky status and its progress. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/gpu/internal.h"

const gpu_traits *gpu_device(const gpu_job *gpu)
{
    return &gpu->device->traits;
}

const fwy_host *gpu_host(const gpu_job *gpu)
{
    return gpu->host;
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
