/* The CUDA backend's entry: finds the driver, the device and code for it. */
#include <inttypes.h>
#include <stdio.h>

#include "cuda/code.h"
#include "gpu/backend.h"
#include "support/util.h"

static fwy_job_status start_driver(cuda_device *self, fwy_reason *reason)
{
    DEVICE_TRY(cuda_driver_open(&self->driver, reason));
    const CUresult result = self->driver.cuInit(0);
    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
        COPY_TEXT(reason->remedy, "see that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES "
                                  "does not hide it");
        return job_fail(reason, FWY_JOB_DECLINED, "the NVIDIA driver finds no device");
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        COPY_TEXT(reason->remedy, "libcuda and the kernel module differ: reboot after an upgrade");
        break;
    case CUDA_ERROR_NOT_INITIALIZED:
        COPY_TEXT(reason->remedy, "a process that was forked after CUDA started cannot use it: "
                                  "spawn the process instead");
        break;
    default:
        break;
    }
    return cuda_check(self, result, "cuInit", reason);
}

fwy_job_status cuda_find_device(cuda_device *self, uint64_t index, fwy_reason *reason)
{
    DEVICE_TRY(start_driver(self, reason));
    int count = 0;
    DEVICE_TRY(CUDA(self, reason, cuDeviceGetCount, &count));
    if (index >= (uint64_t)count) {
        COPY_TEXT(reason->remedy, "correct the device setting, which counts from 0");
        return job_fail(reason, FWY_JOB_DECLINED,
                        "there is no CUDA device %" PRIu64 ": the driver finds %d", index, count);
    }
    return CUDA(self, reason, cuDeviceGet, &self->ordinal, (int)index);
}

static fwy_job_status read_traits(cuda_device *self, fwy_reason *reason)
{
    gpu_traits *const traits = &self->base.traits;
    uint32_t major = 0;
    uint32_t minor = 0;
    const struct {
        CUdevice_attribute attribute;
        uint32_t *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &traits->compute_units},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &traits->max_group_size},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &traits->local_memory},
    };
    for (size_t index = 0; index < COUNT_OF(wanted); index++) {
        int value = 0;
        DEVICE_TRY(CUDA(self, reason, cuDeviceGetAttribute, &value, wanted[index].attribute,
                        self->ordinal));
        *wanted[index].value = (uint32_t)value;
    }
    self->base.has_priorities = true;
    traits->is_cuda = true;
    traits->architecture = major * 10 + minor;
    return FWY_JOB_OK;
}

static fwy_job_status describe(cuda_device *self, fwy_reason *reason)
{
    gpu_device *const base = &self->base;
    fwy_device_info *const info = &base->info;
    size_t total = 0;
    DEVICE_TRY(read_traits(self, reason));
    DEVICE_TRY(
        CUDA(self, reason, cuDeviceGetName, info->device, sizeof info->device - 1, self->ordinal));
    DEVICE_TRY(CUDA(self, reason, cuDeviceTotalMem, &total, self->ordinal));
    info->total_memory = base->max_allocation = total;
    COPY_TEXT(info->vendor, "NVIDIA");
    COPY_TEXT(info->driver_version, self->driver.release);
    snprintf(info->api, sizeof info->api, "CUDA %d.%d", CUDA_MAJOR(self->driver.version),
             CUDA_MINOR(self->driver.version));
    snprintf(base->identity, sizeof base->identity, "%s sm_%u %s", info->device,
             base->traits.architecture, info->driver_version);
    return FWY_JOB_OK;
}

/* The primary context is the one that an application's own CUDA code uses, so it is shared. */
fwy_job_status cuda_make_context(cuda_device *self, fwy_reason *reason)
{
    CUcontext context;
    const fwy_job_status status =
        CUDA(self, reason, cuDevicePrimaryCtxRetain, &context, self->ordinal);
    if (status == FWY_JOB_NO_MEMORY) {
        COPY_TEXT(reason->remedy, "see in nvidia-smi which process holds its memory");
        return job_fail(reason, status, "the device has no memory left for a context");
    }
    DEVICE_TRY(status);
    self->context = context;
    return FWY_JOB_OK;
}

static fwy_job_status start(gpu_device *base, const fwy_host *host, fwy_reason *reason)
{
    cuda_device *const self = cuda_of(base);
    uint64_t index = 0;
    cuda_code_origin origin = CUDA_CODE_AUTO;
    DEVICE_TRY(cuda_wanted_code(host, &origin, reason));
    DEVICE_TRY(gpu_number_setting(host, "device", &index, reason));
    DEVICE_TRY(cuda_find_device(self, index, reason));
    DEVICE_TRY(describe(self, reason));
    DEVICE_TRY(cuda_choose_code(self, host, origin, reason));
    return cuda_make_context(self, reason);
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    return gpu_backend_open(&cuda_table, start, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
