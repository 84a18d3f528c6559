/*
 * A complete GPU plugin, to copy. It fills in the device table, and the GPU kit makes all four
 * operations out of that. gpu/device.h says what each function must do.
 *
 *     cmake -S . -B build && cmake --build build && fallway check build/acme-gpu.so
 *
 * OpenCL stands in for your API, so that the template runs: replace each cl call with your own.
 * It is the simplest table that works. One in-order queue serves every job and every kind of work,
 * so nothing overlaps. Once yours passes, give each device_queues a queue of each kind.
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gpu/entry.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define COMPILER_OPTIONS "-cl-std=CL1.2 -w"

typedef struct acme_device {
    gpu_device base; /* first, so that a pointer to it is a pointer to the whole */
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    pthread_mutex_t launch_lock; /* a kernel holds one set of arguments for all threads */
} acme_device;

static acme_device *acme_of(gpu_device *base)
{
    return (acme_device *)base;
}

static cl_command_queue queue_of(device_queues *queues, device_queue kind)
{
    (void)kind;
    return acme_of(queues->device)->queue;
}

static cl_mem memory_of(uint64_t handle)
{
    return (cl_mem)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static fwy_job_status check(fwy_reason *reason, cl_int error)
{
    if (error == CL_SUCCESS)
        return FWY_JOB_OK;
    const bool is_full = error == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return job_fail(reason, is_full ? FWY_JOB_NO_MEMORY : FWY_JOB_FAILED, "driver error %d", error);
}

/* ---- Memory --------------------------------------------------------------------------------- */

static fwy_job_status allocate(gpu_device *base, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    cl_int error;
    *handle =
        (uintptr_t)clCreateBuffer(acme_of(base)->context, CL_MEM_READ_WRITE, size, NULL, &error);
    return check(reason, error);
}

static void free_allocation(gpu_device *base, uint64_t handle)
{
    (void)base;
    clReleaseMemObject(memory_of(handle));
}

/* This API transfers from any memory. If yours needs pinned pages, allocate them here. */
static fwy_job_status allocate_pinned(gpu_device *base, uint64_t size, pinned_memory *memory,
                                      fwy_reason *reason)
{
    (void)base;
    *memory = (pinned_memory){.data = malloc(size)};
    return memory->data ? FWY_JOB_OK : job_fail(reason, FWY_JOB_NO_MEMORY, "out of host memory");
}

static void free_pinned(gpu_device *base, pinned_memory memory)
{
    (void)base;
    free(memory.data);
}

/* Return false if you cannot pin the host's pages. The kit then copies through pinned memory. */
static bool pin(gpu_device *base, void *data, uint64_t size, bool is_writable,
                pinned_memory *pinned)
{
    (void)base, (void)size, (void)is_writable;
    *pinned = (pinned_memory){.data = data};
    return true;
}

static void unpin(gpu_device *base, pinned_memory pinned, uint64_t size)
{
    (void)base, (void)pinned, (void)size;
}

/* ---- Programs ------------------------------------------------------------------------------- */

/* `text` builds as OpenCL C 1.2 or as CUDA. Fill in `binary` to have it cached for `load`. */
static fwy_job_status build(gpu_device *base, const char *text, const char *defines,
                            device_module *module, device_binary *binary, char **log,
                            fwy_reason *reason)
{
    (void)binary;
    acme_device *const self = acme_of(base);
    cl_int error;
    cl_program program = clCreateProgramWithSource(self->context, 1, &text, NULL, &error);
    DEVICE_TRY(check(reason, error));
    char *options;
    error = CL_OUT_OF_HOST_MEMORY;
    if (asprintf(&options, COMPILER_OPTIONS " %s", defines) >= 0) {
        error = clBuildProgram(program, 1, &self->id, options, NULL, NULL);
        free(options);
    }
    if (error == CL_SUCCESS) {
        *module = program;
        return FWY_JOB_OK;
    }
    size_t size = 0;
    clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    *log = calloc(size + 1, 1);
    clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, size, *log, NULL);
    clReleaseProgram(program);
    return check(reason, error);
}

static fwy_job_status load(gpu_device *base, device_binary binary, const char *defines,
                           device_module *module, fwy_reason *reason)
{
    (void)base, (void)binary, (void)defines, (void)module;
    return job_fail(reason, FWY_JOB_DECLINED, "this driver has no binaries");
}

static void unload(gpu_device *base, device_module module)
{
    (void)base;
    clReleaseProgram(module);
}

static fwy_job_status find_function(gpu_device *base, device_module module, const char *name,
                                    device_function *function, fwy_reason *reason)
{
    (void)base;
    cl_int error;
    *function = clCreateKernel(module, name, &error);
    return check(reason, error);
}

static void free_function(gpu_device *base, device_function function)
{
    (void)base;
    clReleaseKernel(function);
}

/* ---- Queues --------------------------------------------------------------------------------- */

/* To keep queues here, embed device_queues in a struct of your own and set queues_size. */
static fwy_job_status open_queues(device_queues *self)
{
    (void)self;
    return FWY_JOB_OK;
}

static void close_queues(device_queues *self)
{
    clFinish(acme_of(self->device)->queue);
}

static fwy_job_status zero(device_queues *self, device_queue queue, gpu_ref target, uint64_t size)
{
    return check(&self->reason, clEnqueueFillBuffer(queue_of(self, queue), memory_of(target.handle),
                                                    "", 1, target.offset, size, 0, NULL, NULL));
}

static fwy_job_status copy(device_queues *self, device_queue queue, gpu_ref target, gpu_ref source,
                           uint64_t size)
{
    return check(&self->reason, clEnqueueCopyBuffer(queue_of(self, queue), memory_of(source.handle),
                                                    memory_of(target.handle), source.offset,
                                                    target.offset, size, 0, NULL, NULL));
}

static fwy_job_status upload(device_queues *self, device_queue queue, gpu_ref target,
                             const void *data, uint64_t size)
{
    return check(&self->reason,
                 clEnqueueWriteBuffer(queue_of(self, queue), memory_of(target.handle), CL_FALSE,
                                      target.offset, size, data, 0, NULL, NULL));
}

static fwy_job_status download(device_queues *self, device_queue queue, void *data, gpu_ref source,
                               uint64_t size)
{
    return check(&self->reason,
                 clEnqueueReadBuffer(queue_of(self, queue), memory_of(source.handle), CL_FALSE,
                                     source.offset, size, data, 0, NULL, NULL));
}

/* In OpenCL C a span is two parameters, a buffer and an offset. In CUDA it is one address. */
static cl_int set_argument(cl_kernel kernel, cl_uint *place, const gpu_argument *argument)
{
    if (argument->kind == GPU_ARGUMENT_VALUE)
        return clSetKernelArg(kernel, (*place)++, argument->size, argument->value);
    cl_mem memory = memory_of(argument->memory.handle);
    const cl_int error = clSetKernelArg(kernel, (*place)++, sizeof(cl_mem), &memory);
    return error == CL_SUCCESS && argument->kind == GPU_ARGUMENT_SPAN
               ? clSetKernelArg(kernel, (*place)++, sizeof(cl_ulong), &argument->memory.offset)
               : error;
}

static fwy_job_status launch(device_queues *self, device_queue queue, device_function function,
                             gpu_grid grid, const gpu_argument *arguments, size_t count)
{
    const size_t group_size = grid.group_size;
    const size_t threads = grid.groups * group_size;
    cl_int error = CL_SUCCESS;
    cl_uint place = 0;
    pthread_mutex_lock(&acme_of(self->device)->launch_lock);
    for (size_t index = 0; index < count && error == CL_SUCCESS; index++)
        error = set_argument(function, &place, &arguments[index]);
    if (error == CL_SUCCESS)
        error = clEnqueueNDRangeKernel(queue_of(self, queue), function, 1, NULL, &threads,
                                       &group_size, 0, NULL, NULL);
    pthread_mutex_unlock(&acme_of(self->device)->launch_lock);
    return check(&self->reason, error);
}

static void free_event(device_queues *self, device_event event)
{
    (void)self;
    clReleaseEvent(event);
}

static fwy_job_status record(device_queues *self, device_queue queue, device_event *event)
{
    cl_event mark;
    DEVICE_TRY(
        check(&self->reason, clEnqueueMarkerWithWaitList(queue_of(self, queue), 0, NULL, &mark)));
    if (*event)
        free_event(self, *event);
    *event = mark;
    return check(&self->reason, clFlush(queue_of(self, queue)));
}

/* With one queue, all later work follows the event already. */
static fwy_job_status follow(device_queues *self, device_queue queue, device_event event)
{
    (void)self, (void)queue, (void)event;
    return FWY_JOB_OK;
}

/* It must not block: the kit looks for cancellation between polls. */
static fwy_job_status poll_event(device_queues *self, device_event event, bool *is_done)
{
    cl_event mark = event;
    cl_int state;
    DEVICE_TRY(check(&self->reason, clGetEventInfo(mark, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                   sizeof state, &state, NULL)));
    *is_done = state <= CL_COMPLETE;
    return *is_done ? check(&self->reason, clWaitForEvents(1, &mark)) : FWY_JOB_OK;
}

static fwy_job_status wait_for_queue(device_queues *self, device_queue queue)
{
    return check(&self->reason, clFinish(queue_of(self, queue)));
}

/* ---- The device ----------------------------------------------------------------------------- */

#define READ_PROPERTY(name, variable) \
    DEVICE_TRY(check(reason, clGetDeviceInfo(self->id, name, sizeof(variable), &(variable), NULL)))

static fwy_job_status describe(acme_device *self, fwy_reason *reason)
{
    gpu_device *const base = &self->base;
    size_t group_size;
    cl_ulong local_memory;
    cl_device_type type;
    READ_PROPERTY(CL_DEVICE_NAME, base->info.device);
    READ_PROPERTY(CL_DRIVER_VERSION, base->info.driver_version);
    READ_PROPERTY(CL_DEVICE_GLOBAL_MEM_SIZE, base->info.total_memory);
    READ_PROPERTY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, base->max_allocation);
    READ_PROPERTY(CL_DEVICE_MAX_COMPUTE_UNITS, base->traits.compute_units);
    READ_PROPERTY(CL_DEVICE_MAX_WORK_GROUP_SIZE, group_size);
    READ_PROPERTY(CL_DEVICE_LOCAL_MEM_SIZE, local_memory);
    READ_PROPERTY(CL_DEVICE_TYPE, type);
    base->traits.max_group_size = (uint32_t)group_size;
    base->traits.local_memory = (uint32_t)local_memory;
    base->traits.is_cpu = type & CL_DEVICE_TYPE_CPU;
    /* The cache keeps binaries and tuned values under these two. */
    snprintf(base->identity, sizeof base->identity, "%s %s", base->info.device,
             base->info.driver_version);
    snprintf(base->compiler, sizeof base->compiler, COMPILER_OPTIONS);
    return FWY_JOB_OK;
}

static fwy_job_status start(gpu_device *base, const fwy_host *host, fwy_reason *reason)
{
    (void)host; /* read your settings from it first */
    acme_device *const self = acme_of(base);
    pthread_mutex_init(&self->launch_lock, NULL);
    cl_platform_id platform;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &self->id, NULL) != CL_SUCCESS)
        return job_fail(reason, FWY_JOB_DECLINED, "no device");
    DEVICE_TRY(describe(self, reason));
    cl_int error;
    self->context = clCreateContext(NULL, 1, &self->id, NULL, NULL, &error);
    if (error == CL_SUCCESS)
        self->queue = clCreateCommandQueue(self->context, self->id, 0, &error);
    return check(reason, error);
}

static void close_device(gpu_device *base)
{
    acme_device *const self = acme_of(base);
    if (self->queue)
        clReleaseCommandQueue(self->queue);
    if (self->context)
        clReleaseContext(self->context);
}

static const device_table acme_table = {
    .name = "acme-gpu",
    .cache_scope = "acme-gpu-kernels",
    .device_size = sizeof(acme_device),
    .queues_size = sizeof(device_queues),
    .close = close_device,

    .allocate = allocate,
    .free = free_allocation,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .pin = pin,
    .unpin = unpin,

    .build = build,
    .load = load,
    .unload = unload,
    .find_function = find_function,
    .free_function = free_function,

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
};

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    return gpu_backend_open(&acme_table, start, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
