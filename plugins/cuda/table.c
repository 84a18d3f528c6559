/* The device table over the CUDA driver API. */
#include <stdlib.h>

#include "cuda/sharing.h"
#include "support/util.h"

static CUdeviceptr address_of(gpu_ref memory)
{
    return memory.handle + memory.offset;
}

static fwy_job_status status_of(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return FWY_JOB_NO_MEMORY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return FWY_JOB_DECLINED;
    default:
        return FWY_JOB_FAILED;
    }
}

fwy_job_status cuda_check(const cuda_device *self, CUresult result, const char *function,
                          fwy_reason *reason)
{
    if (result == CUDA_SUCCESS)
        return FWY_JOB_OK;
    const char *name = NULL;
    const char *text = NULL;
    self->driver.cuGetErrorName(result, &name);
    self->driver.cuGetErrorString(result, &text);
    return job_fail(reason, status_of(result), "%s: %s (%s)", function,
                    text ? text : "unknown error", name ? name : "no known code");
}

/* ---- The context ---------------------------------------------------------------------------- */

/* The context is pushed and popped, to leave an application's own CUDA work on this thread alone.
 */
static fwy_job_status enter(gpu_device *base, fwy_reason *reason)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, reason, cuCtxPushCurrent, self->context);
}

static void leave(gpu_device *base)
{
    cuda_of(base)->driver.cuCtxPopCurrent(&(CUcontext){NULL});
}

static void close_device(gpu_device *base)
{
    cuda_device *const self = cuda_of(base);
    if (self->context)
        self->driver.cuDevicePrimaryCtxRelease(self->ordinal);
}

/* ---- Memory --------------------------------------------------------------------------------- */

static fwy_job_status allocate(gpu_device *base, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    CUdeviceptr address = 0;
    const fwy_job_status status = CUDA(cuda_of(base), reason, cuMemAlloc, &address, size);
    *handle = address;
    return status;
}

static void free_allocation(gpu_device *base, uint64_t handle)
{
    cuda_of(base)->driver.cuMemFree(handle);
}

static fwy_job_status free_memory(gpu_device *base, uint64_t *size, fwy_reason *reason)
{
    size_t free_size = 0;
    const fwy_job_status status =
        CUDA(cuda_of(base), reason, cuMemGetInfo, &free_size, &(size_t){0});
    *size = free_size;
    return status;
}

static fwy_job_status allocate_pinned(gpu_device *base, uint64_t size, pinned_memory *memory,
                                      fwy_reason *reason)
{
    void *data;
    DEVICE_TRY(CUDA(cuda_of(base), reason, cuMemHostAlloc, &data, size, 0));
    memory->data = data;
    return FWY_JOB_OK;
}

static void free_pinned(gpu_device *base, pinned_memory memory)
{
    cuda_of(base)->driver.cuMemFreeHost(memory.data);
}

static bool pin(gpu_device *base, void *data, uint64_t size, bool is_writable,
                pinned_memory *pinned)
{
    *pinned = (pinned_memory){data};
    const unsigned flags = is_writable ? 0 : CU_MEMHOSTREGISTER_READ_ONLY;
    return cuda_of(base)->driver.cuMemHostRegister(data, size, flags) == CUDA_SUCCESS;
}

static void unpin(gpu_device *base, pinned_memory pinned, uint64_t size)
{
    (void)size;
    cuda_of(base)->driver.cuMemHostUnregister(pinned.data);
}

/* ---- Queues --------------------------------------------------------------------------------- */

typedef struct cuda_queues {
    device_queues base;
    CUstream streams[QUEUE_COUNT];
} cuda_queues;

static CUstream *streams_of(device_queues *base)
{
    return CONTAINER_OF(base, cuda_queues, base)->streams;
}

/* Calls the driver for a set of queues. */
#define CUDA_FOR(queues, ...) CUDA(cuda_of((queues)->device), &(queues)->reason, __VA_ARGS__)

static fwy_job_status open_queues(device_queues *self)
{
    int lowest = 0;
    int highest = 0;
    DEVICE_TRY(CUDA_FOR(self, cuCtxGetStreamPriorityRange, &lowest, &highest));
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++)
        DEVICE_TRY(CUDA_FOR(self, cuStreamCreateWithPriority, &streams_of(self)[queue],
                            CU_STREAM_NON_BLOCKING, queue == QUEUE_BACKGROUND ? lowest : highest));
    return FWY_JOB_OK;
}

static void close_queues(device_queues *self)
{
    for (size_t queue = 0; queue < QUEUE_COUNT && streams_of(self)[queue]; queue++)
        cuda_of(self->device)->driver.cuStreamDestroy(streams_of(self)[queue]);
}

static fwy_job_status zero(device_queues *self, device_queue queue, gpu_ref target, uint64_t size)
{
    return CUDA_FOR(self, cuMemsetD8Async, address_of(target), 0, size, streams_of(self)[queue]);
}

static fwy_job_status copy(device_queues *self, device_queue queue, gpu_ref target, gpu_ref source,
                           uint64_t size)
{
    return CUDA_FOR(self, cuMemcpyDtoDAsync, address_of(target), address_of(source), size,
                    streams_of(self)[queue]);
}

static fwy_job_status upload(device_queues *self, device_queue queue, gpu_ref target,
                             const void *data, uint64_t size)
{
    return CUDA_FOR(self, cuMemcpyHtoDAsync, address_of(target), data, size,
                    streams_of(self)[queue]);
}

static fwy_job_status download(device_queues *self, device_queue queue, void *data, gpu_ref source,
                               uint64_t size)
{
    return CUDA_FOR(self, cuMemcpyDtoHAsync, data, address_of(source), size,
                    streams_of(self)[queue]);
}

static fwy_job_status launch(device_queues *self, device_queue queue, device_function function,
                             gpu_grid grid, const gpu_argument *arguments, size_t count)
{
    CUdeviceptr addresses[DEVICE_MAX_ARGUMENTS];
    void *parameters[DEVICE_MAX_ARGUMENTS];
    for (size_t index = 0; index < count; index++) {
        const gpu_argument *const argument = &arguments[index];
        addresses[index] = address_of(argument->memory);
        parameters[index] =
            argument->kind == GPU_ARGUMENT_VALUE ? (void *)argument->value : &addresses[index];
    }
    return CUDA_FOR(self, cuLaunchKernel, function, (unsigned)grid.groups, 1, 1, grid.group_size, 1,
                    1, 0, streams_of(self)[queue], parameters, NULL);
}

static fwy_job_status record(device_queues *self, device_queue queue, device_event *event)
{
    if (!*event) {
        CUevent created;
        DEVICE_TRY(CUDA_FOR(self, cuEventCreate, &created, CU_EVENT_DISABLE_TIMING));
        *event = created;
    }
    return CUDA_FOR(self, cuEventRecord, *event, streams_of(self)[queue]);
}

static fwy_job_status follow(device_queues *self, device_queue queue, device_event event)
{
    return CUDA_FOR(self, cuStreamWaitEvent, streams_of(self)[queue], event, 0);
}

static fwy_job_status poll_event(device_queues *self, device_event event, bool *is_done)
{
    const cuda_device *const device = cuda_of(self->device);
    const CUresult result = device->driver.cuEventQuery(event);
    *is_done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY
               ? FWY_JOB_OK
               : cuda_check(device, result, "cuEventQuery", &self->reason);
}

static void free_event(device_queues *self, device_event event)
{
    cuda_of(self->device)->driver.cuEventDestroy(event);
}

static fwy_job_status wait_for_queue(device_queues *self, device_queue queue)
{
    return CUDA_FOR(self, cuStreamSynchronize, streams_of(self)[queue]);
}

/* ---- Programs ------------------------------------------------------------------------------- */

static fwy_job_status load(gpu_device *base, device_binary binary, const char *defines,
                           device_module *module, fwy_reason *reason)
{
    (void)defines;
    CUmodule loaded;
    DEVICE_TRY(CUDA(cuda_of(base), reason, cuModuleLoadData, &loaded, binary.data));
    *module = loaded;
    return FWY_JOB_OK;
}

static fwy_job_status build(gpu_device *base, const char *text, const char *defines,
                            device_module *module, device_binary *binary, char **log,
                            fwy_reason *reason)
{
    DEVICE_TRY(cuda_compile(&cuda_of(base)->compiler, text, defines, binary, log, reason));
    return load(base, *binary, defines, module, reason);
}

static fwy_job_status load_prebuilt(gpu_device *base, const char *source_name, const char *defines,
                                    device_module *module, fwy_reason *reason)
{
    device_binary binary = {0};
    fwy_job_status status =
        cuda_embedded_unpack(cuda_of(base)->embedded, source_name, defines, &binary, reason);
    if (status == FWY_JOB_OK)
        status = load(base, binary, defines, module, reason);
    free(binary.data);
    return status;
}

static void unload(gpu_device *base, device_module module)
{
    cuda_of(base)->driver.cuModuleUnload(module);
}

static fwy_job_status find_function(gpu_device *base, device_module module, const char *name,
                                    device_function *function, fwy_reason *reason)
{
    cuda_device *const self = cuda_of(base);
    CUfunction found;
    DEVICE_TRY(
        cuda_check(self, self->driver.cuModuleGetFunction(&found, module, name), name, reason));
    *function = found;
    return FWY_JOB_OK;
}

const device_table cuda_table = {
    .name = "cuda",
    .cache_scope = "cuda-kernels",
    .device_size = sizeof(cuda_device),
    .queues_size = sizeof(cuda_queues),
    .enter = enter,
    .leave = leave,
    .close = close_device,
    .allocate = allocate,
    .free = free_allocation,
    .free_memory = free_memory,
    .identify = cuda_identify,
    .import = cuda_import,
    .drop_import = cuda_drop_import,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .pin = pin,
    .unpin = unpin,
    .open_queues = open_queues,
    .close_queues = close_queues,
    .zero = zero,
    .copy = copy,
    .upload = upload,
    .download = download,
    .launch = launch,
    .record = record,
    .follow = follow,
    .poll = poll_event,
    .free_event = free_event,
    .wait = wait_for_queue,
    .build = build,
    .load = load,
    .load_prebuilt = load_prebuilt,
    .unload = unload,
    .find_function = find_function,
};
