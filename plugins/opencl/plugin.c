/* The OpenCL backend's entry: finds a device among all the platforms. */
#include <CL/cl_ext.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "gpu/backend.h"
#include "opencl/opencl_device.h"
#include "support/util.h"

#define MAX_PLATFORMS 32
#define MAX_DEVICES 128
#define MAX_TEXT 1024

typedef struct opencl_device_list {
    cl_device_id ids[MAX_DEVICES];
    cl_uint count;
} opencl_device_list;

/* A platform that is broken, or has no such device, must not hide the others. */
static void list_devices(opencl_device_list *list, cl_device_type type)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    for (cl_uint index = 0; index < min_u64(platform_count, MAX_PLATFORMS); index++) {
        const cl_uint room = MAX_DEVICES - list->count;
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[index], type, room, list->ids + list->count, &found) ==
            CL_SUCCESS)
            list->count += (cl_uint)min_u64(found, room);
    }
}

/* GPUs are numbered first, so that `any` changes nothing on a machine that has one. */
static fwy_job_status choose_device(opencl_device *self, uint64_t index, bool takes_any,
                                    fwy_reason *reason)
{
    opencl_device_list list = {.count = 0};
    list_devices(&list, CL_DEVICE_TYPE_GPU);
    const cl_uint gpu_count = list.count;
    if (index >= gpu_count)
        list_devices(&list, CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR);
    const cl_uint usable = takes_any ? list.count : gpu_count;
    if (index < usable) {
        self->id = list.ids[index];
        return FWY_JOB_OK;
    }
    if (usable > 0) {
        COPY_TEXT(reason->remedy, "correct the device setting, which counts from 0");
        return job_fail(reason, FWY_JOB_DECLINED,
                        "there is no OpenCL device %" PRIu64 ": the drivers find %u", index,
                        usable);
    }
    if (list.count > 0) {
        COPY_TEXT(reason->remedy, "install the GPU's OpenCL driver, or set device_type = any");
        return job_fail(reason, FWY_JOB_DECLINED, "no OpenCL device is a GPU");
    }
    COPY_TEXT(reason->remedy, "install the GPU's OpenCL driver; clinfo should then list it");
    return job_fail(reason, FWY_JOB_DECLINED, "no OpenCL device");
}

#define READ_PROPERTY(self, name, variable, reason) \
    OPENCL(reason, clGetDeviceInfo, (self)->id, name, sizeof(variable), &(variable), NULL)

static fwy_job_status read_text(opencl_device *self, cl_device_info name, char *target, size_t size,
                                fwy_reason *reason)
{
    char whole[MAX_TEXT] = "";
    DEVICE_TRY(READ_PROPERTY(self, name, whole, reason));
    copy_text(target, size, whole);
    return FWY_JOB_OK;
}

static fwy_job_status read_limits(opencl_device *self, fwy_reason *reason)
{
    gpu_device *const base = &self->base;
    size_t group_size = 0;
    cl_ulong local_memory = 0;
    DEVICE_TRY(
        READ_PROPERTY(self, CL_DEVICE_MAX_COMPUTE_UNITS, base->traits.compute_units, reason));
    DEVICE_TRY(READ_PROPERTY(self, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size, reason));
    DEVICE_TRY(READ_PROPERTY(self, CL_DEVICE_LOCAL_MEM_SIZE, local_memory, reason));
    DEVICE_TRY(READ_PROPERTY(self, CL_DEVICE_GLOBAL_MEM_SIZE, base->info.total_memory, reason));
    DEVICE_TRY(READ_PROPERTY(self, CL_DEVICE_MAX_MEM_ALLOC_SIZE, base->max_allocation, reason));
    cl_device_type type;
    DEVICE_TRY(READ_PROPERTY(self, CL_DEVICE_TYPE, type, reason));
    base->traits.is_cpu = type & CL_DEVICE_TYPE_CPU;
    base->traits.max_group_size = (uint32_t)min_u64(group_size, UINT32_MAX);
    base->traits.local_memory = (uint32_t)min_u64(local_memory, UINT32_MAX);
    return FWY_JOB_OK;
}

/* The standard fixes the form: "OpenCL MAJOR.MINOR", then whatever the vendor likes. */
static fwy_job_status check_version(gpu_device *base, const char *version, fwy_reason *reason)
{
    char *end;
    const unsigned long major = strtoul(version + strcspn(version, " "), &end, 10);
    const unsigned long minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    snprintf(base->info.api, sizeof base->info.api, "OpenCL %lu.%lu", major, minor);
    if (major > 1 || (major == 1 && minor >= 2))
        return FWY_JOB_OK;
    COPY_TEXT(reason->remedy, "install a newer driver for the device");
    return job_fail(reason, FWY_JOB_DECLINED,
                    "the driver of %s is too old: it has %s, and 1.2 is needed", base->info.device,
                    base->info.api);
}

/* llvmpipe leaves any loop after 65,535 turns and reports nothing. The host's known-answer test
 * is too small to tell. */
static fwy_job_status check_loops(gpu_device *base, fwy_reason *reason)
{
    if (!strstr(base->info.device, "llvmpipe"))
        return FWY_JOB_OK;
    COPY_TEXT(reason->remedy, "set device to another OpenCL device, such as PoCL's");
    return job_fail(reason, FWY_JOB_DECLINED, "%s cuts long loops short, which gives wrong answers",
                    base->info.device);
}

static fwy_job_status describe(opencl_device *self, fwy_reason *reason)
{
    gpu_device *const base = &self->base;
    fwy_device_info *const info = &base->info;
    char version[128];
    DEVICE_TRY(read_text(self, CL_DEVICE_NAME, info->device, sizeof info->device, reason));
    DEVICE_TRY(read_text(self, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor, reason));
    DEVICE_TRY(read_text(self, CL_DRIVER_VERSION, info->driver_version, sizeof info->driver_version,
                         reason));
    DEVICE_TRY(read_text(self, CL_DEVICE_VERSION, version, sizeof version, reason));
    DEVICE_TRY(check_version(base, version, reason));
    DEVICE_TRY(check_loops(base, reason));
    snprintf(base->identity, sizeof base->identity, "%s %s %s", info->device, info->api,
             info->driver_version);
    snprintf(base->compiler, sizeof base->compiler, "%s " OPENCL_FIXED_OPTIONS, version);
    return read_limits(self, reason);
}

/* It only chooses between kernels, so it is 0 if the driver will not say. */
static uint32_t read_architecture(const opencl_device *self)
{
    cl_uint major = 0;
    cl_uint minor = 0;
    clGetDeviceInfo(self->id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
    clGetDeviceInfo(self->id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, sizeof minor, &minor, NULL);
    return major * 10 + minor;
}

static fwy_job_status make_context(opencl_device *self, fwy_reason *reason)
{
    cl_platform_id platform;
    DEVICE_TRY(OPENCL(reason, clGetDeviceInfo, self->id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                      &platform, NULL));
    char vendor[MAX_TEXT] = "";
    DEVICE_TRY(OPENCL(reason, clGetPlatformInfo, platform, CL_PLATFORM_VENDOR, sizeof vendor,
                      vendor, NULL));
    self->is_nvidia = strstr(vendor, "NVIDIA") != NULL;
    if (self->is_nvidia)
        self->base.traits.architecture = read_architecture(self);
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    cl_int error;
    self->context = clCreateContext(properties, 1, &self->id, NULL, NULL, &error);
    DEVICE_TRY(opencl_check(reason, error, "clCreateContext"));
    self->allocation_queue = clCreateCommandQueue(self->context, self->id, 0, &error);
    return opencl_check(reason, error, "clCreateCommandQueue");
}

static fwy_job_status start(gpu_device *base, const fwy_host *host, fwy_reason *reason)
{
    opencl_device *const self = CONTAINER_OF(base, opencl_device, base);
    pthread_mutex_init(&self->launch_lock, NULL);
    const char *const type = host->setting(host, "device_type");
    const bool takes_any = type && strcasecmp(type, "any") == 0;
    if (type && !takes_any && strcasecmp(type, "gpu") != 0)
        return job_fail(reason, FWY_JOB_BAD_INPUT, "device_type must be gpu or any, not '%s'",
                        type);
    uint64_t index = 0;
    DEVICE_TRY(gpu_number_setting(host, "device", &index, reason));
    DEVICE_TRY(choose_device(self, index, takes_any, reason));
    DEVICE_TRY(describe(self, reason));
    return make_context(self, reason);
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    return gpu_backend_open(&opencl_table, start, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
