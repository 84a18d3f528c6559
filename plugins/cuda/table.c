/* The device table over the CUDA driver API. */
#include "cuda/cuda_device.h"
#include "support/util.h"

static cuda_device *cuda_of(device *base)
{
    return CONTAINER_OF(base, cuda_device, base);
}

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

fwy_job_status cuda_check(cuda_device *self, CUresult result, const char *function)
{
    if (result == CUDA_SUCCESS)
        return FWY_JOB_OK;
    const char *name = NULL;
    const char *text = NULL;
    self->driver.cuGetErrorName(result, &name);
    self->driver.cuGetErrorString(result, &text);
    return explain(&self->base.reason, status_of(result), "%s: %s (%s)", function,
                   text ? text : "unknown error", name ? name : "no known code");
}

/* ---- The context ---------------------------------------------------------------------------- */

/* Pushed and popped, so that an application's own CUDA work on this thread is not disturbed. */
static fwy_job_status enter(device *base)
{
    cuda_device *const self = cuda_of(base);
    DEVICE_TRY(CUDA(self, cuCtxPushCurrent, self->context));
    self->is_entered = true;
    return FWY_JOB_OK;
}

static void leave(device *base)
{
    cuda_device *const self = cuda_of(base);
    if (self->is_entered)
        self->driver.cuCtxPopCurrent(&(CUcontext){NULL});
    self->is_entered = false;
}

static void close_device(device *base)
{
    cuda_device *const self = cuda_of(base);
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++) {
        if (self->queues[queue])
            self->driver.cuStreamDestroy(self->queues[queue]);
    }
    if (self->context)
        self->driver.cuDevicePrimaryCtxRelease(self->ordinal);
}

/* ---- Memory --------------------------------------------------------------------------------- */

static fwy_job_status allocate(device *base, uint64_t size, uint64_t *handle)
{
    CUdeviceptr address = 0;
    const fwy_job_status status = CUDA(cuda_of(base), cuMemAlloc, &address, size);
    *handle = address;
    return status;
}

static void free_allocation(device *base, uint64_t handle)
{
    cuda_of(base)->driver.cuMemFree(handle);
}

static fwy_job_status free_memory(device *base, uint64_t *size)
{
    size_t free_size = 0;
    const fwy_job_status status = CUDA(cuda_of(base), cuMemGetInfo, &free_size, &(size_t){0});
    *size = free_size;
    return status;
}

static fwy_job_status allocate_pinned(device *base, uint64_t size, pinned_memory *memory)
{
    void *data;
    DEVICE_TRY(CUDA(cuda_of(base), cuMemHostAlloc, &data, size, 0));
    memory->data = data;
    return FWY_JOB_OK;
}

static void free_pinned(device *base, pinned_memory memory)
{
    cuda_of(base)->driver.cuMemFreeHost(memory.data);
}

static bool pin(device *base, void *data, uint64_t size, bool is_writable, pinned_memory *pinned)
{
    *pinned = (pinned_memory){data};
    const unsigned flags = is_writable ? 0 : CU_MEMHOSTREGISTER_READ_ONLY;
    return cuda_of(base)->driver.cuMemHostRegister(data, size, flags) == CUDA_SUCCESS;
}

static void unpin(device *base, pinned_memory pinned, uint64_t size)
{
    (void)size;
    cuda_of(base)->driver.cuMemHostUnregister(pinned.data);
}

/* ---- Queues --------------------------------------------------------------------------------- */

static fwy_job_status zero(device *base, gpu_ref target, uint64_t size)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, cuMemsetD8Async, address_of(target), 0, size, self->queues[QUEUE_COMPUTE]);
}

static fwy_job_status copy(device *base, gpu_ref target, gpu_ref source, uint64_t size)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, cuMemcpyDtoDAsync, address_of(target), address_of(source), size,
                self->queues[QUEUE_COMPUTE]);
}

static fwy_job_status upload(device *base, device_queue queue, gpu_ref target, const void *data,
                             uint64_t size)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, cuMemcpyHtoDAsync, address_of(target), data, size, self->queues[queue]);
}

static fwy_job_status download(device *base, device_queue queue, void *data, gpu_ref source,
                               uint64_t size)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, cuMemcpyDtoHAsync, data, address_of(source), size, self->queues[queue]);
}

static fwy_job_status launch(device *base, device_function *function, gpu_grid grid,
                             const gpu_argument *arguments, size_t count)
{
    cuda_device *const self = cuda_of(base);
    if (grid.dynamic_local_bytes > function->dynamic_local_limit) {
        DEVICE_TRY(CUDA(self, cuFuncSetAttribute, function->handle,
                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                        (int)grid.dynamic_local_bytes));
        function->dynamic_local_limit = grid.dynamic_local_bytes;
    }
    CUdeviceptr addresses[DEVICE_MAX_ARGUMENTS];
    void *parameters[DEVICE_MAX_ARGUMENTS];
    for (size_t index = 0; index < count; index++) {
        const gpu_argument *const argument = &arguments[index];
        addresses[index] = address_of(argument->memory);
        parameters[index] =
            argument->kind == GPU_ARGUMENT_VALUE ? (void *)argument->value : &addresses[index];
    }
    return CUDA(self, cuLaunchKernel, function->handle, (unsigned)grid.groups, 1, 1,
                grid.group_size, 1, 1, grid.dynamic_local_bytes, self->queues[QUEUE_COMPUTE],
                parameters, NULL);
}

static fwy_job_status record(device *base, device_queue queue, device_event *event)
{
    cuda_device *const self = cuda_of(base);
    if (!*event) {
        CUevent created;
        DEVICE_TRY(CUDA(self, cuEventCreate, &created, CU_EVENT_DISABLE_TIMING));
        *event = created;
    }
    return CUDA(self, cuEventRecord, *event, self->queues[queue]);
}

static fwy_job_status follow(device *base, device_queue queue, device_event event)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, cuStreamWaitEvent, self->queues[queue], event, 0);
}

static fwy_job_status poll_event(device *base, device_event event, bool *is_done)
{
    cuda_device *const self = cuda_of(base);
    const CUresult result = self->driver.cuEventQuery(event);
    *is_done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? FWY_JOB_OK : cuda_check(self, result, "cuEventQuery");
}

static void free_event(device *base, device_event event)
{
    cuda_of(base)->driver.cuEventDestroy(event);
}

static fwy_job_status wait_for_queue(device *base, device_queue queue)
{
    cuda_device *const self = cuda_of(base);
    return CUDA(self, cuStreamSynchronize, self->queues[queue]);
}

/* ---- Programs ------------------------------------------------------------------------------- */

static fwy_job_status load(device *base, device_binary binary, const char *defines,
                           device_module *module)
{
    (void)defines;
    CUmodule loaded;
    DEVICE_TRY(CUDA(cuda_of(base), cuModuleLoadData, &loaded, binary.data));
    *module = loaded;
    return FWY_JOB_OK;
}

static fwy_job_status build(device *base, const char *text, const char *defines,
                            device_module *module, device_binary *binary, char **log)
{
    DEVICE_TRY(cuda_compile(&cuda_of(base)->compiler, text, defines, binary, log, &base->reason));
    return load(base, *binary, defines, module);
}

static void unload(device *base, device_module module)
{
    cuda_of(base)->driver.cuModuleUnload(module);
}

static fwy_job_status find_function(device *base, device_module module, const char *name,
                                    device_function *function)
{
    cuda_device *const self = cuda_of(base);
    CUfunction found;
    DEVICE_TRY(cuda_check(self, self->driver.cuModuleGetFunction(&found, module, name), name));
    function->handle = found;
    return FWY_JOB_OK;
}

const device_table cuda_table = {
    .name = "cuda",
    .cache_scope = "cuda-kernels",
    .enter = enter,
    .leave = leave,
    .close = close_device,
    .allocate = allocate,
    .free = free_allocation,
    .free_memory = free_memory,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .pin = pin,
    .unpin = unpin,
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
    .unload = unload,
    .find_function = find_function,
};
