/* The device table over OpenCL 1.2. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "opencl/opencl_device.h"
#include "support/util.h"

static opencl_device *opencl_of(gpu_device *base)
{
    return CONTAINER_OF(base, opencl_device, base);
}

static cl_mem buffer_of(uint64_t handle)
{
    return (cl_mem)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

/* The errors that a sound program can meet. */
static const char *error_name(cl_int error)
{
#define NAME(code) \
    case code:     \
        return #code
    switch (error) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_BINARY);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
    default:
        return "OpenCL error";
    }
#undef NAME
}

/* CL_OUT_OF_RESOURCES is how NVIDIA reports a faulting kernel, so it counts as fatal. */
static fwy_job_status status_of(cl_int error)
{
    switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
        return FWY_JOB_NO_MEMORY;
    case CL_INVALID_WORK_GROUP_SIZE:
        return FWY_JOB_DECLINED;
    default:
        return FWY_JOB_FAILED;
    }
}

fwy_job_status opencl_check(fwy_reason *reason, cl_int error, const char *function)
{
    if (error == CL_SUCCESS)
        return FWY_JOB_OK;
    return job_fail(reason, status_of(error), "%s: %s (%d)", function, error_name(error), error);
}

static void close_device(gpu_device *base)
{
    opencl_device *const self = opencl_of(base);
    if (self->allocation_queue) {
        clFinish(self->allocation_queue);
        clReleaseCommandQueue(self->allocation_queue);
    }
    if (self->context)
        clReleaseContext(self->context);
}

/* ---- Memory --------------------------------------------------------------------------------- */

static fwy_job_status check_allocation(fwy_reason *reason, cl_int error)
{
    const bool is_too_large = error == CL_OUT_OF_RESOURCES || error == CL_INVALID_BUFFER_SIZE;
    return opencl_check(reason, is_too_large ? CL_MEM_OBJECT_ALLOCATION_FAILURE : error,
                        "clCreateBuffer");
}

static fwy_job_status allocate(gpu_device *base, uint64_t size, uint64_t *handle,
                               fwy_reason *reason)
{
    opencl_device *const self = opencl_of(base);
    cl_int error;
    cl_mem buffer = clCreateBuffer(self->context, CL_MEM_READ_WRITE, size, NULL, &error);
    DEVICE_TRY(check_allocation(reason, error));
    /* Drivers find the memory only at first use, and by then it is too late to make room. */
    const uint32_t word = 0;
    error = clEnqueueWriteBuffer(self->allocation_queue, buffer, CL_TRUE, 0, sizeof word, &word, 0,
                                 NULL, NULL);
    /* A blocking write may return as soon as `word` is copied. It would then land on top of what
     * another queue has put in the buffer since. */
    const fwy_job_status status = error == CL_SUCCESS
                                      ? OPENCL(reason, clFinish, self->allocation_queue)
                                      : check_allocation(reason, error);
    if (status == FWY_JOB_OK)
        *handle = (uintptr_t)buffer;
    else
        clReleaseMemObject(buffer);
    return status;
}

static void free_allocation(gpu_device *base, uint64_t handle)
{
    (void)base;
    clReleaseMemObject(buffer_of(handle));
}

/* A mapped buffer that the driver allocated on the host is pinned by most drivers, and is ordinary
 * memory under the rest. No command names the buffer while it is mapped. The host reads downloads
 * from it, which NVIDIA's driver allows even under the flag that saves a copy when mapping. */
static fwy_job_status allocate_pinned(gpu_device *base, uint64_t size, pinned_memory *memory,
                                      fwy_reason *reason)
{
    opencl_device *const self = opencl_of(base);
    cl_int error;
    cl_mem buffer = clCreateBuffer(self->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size,
                                   NULL, &error);
    DEVICE_TRY(check_allocation(reason, error));
    const cl_map_flags access =
        self->is_nvidia ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ | CL_MAP_WRITE;
    void *const data = clEnqueueMapBuffer(self->allocation_queue, buffer, CL_TRUE, access, 0, size,
                                          0, NULL, NULL, &error);
    if (error == CL_SUCCESS)
        *memory = (pinned_memory){data, buffer};
    else
        clReleaseMemObject(buffer);
    return check_allocation(reason, error);
}

static void free_pinned(gpu_device *base, pinned_memory memory)
{
    clEnqueueUnmapMemObject(opencl_of(base)->allocation_queue, memory.handle, memory.data, 0, NULL,
                            NULL);
    clReleaseMemObject(memory.handle);
}

static void unpin(gpu_device *base, pinned_memory pinned, uint64_t size)
{
    if (!opencl_of(base)->is_nvidia)
        return;
    if (pinned.handle)
        clReleaseMemObject(pinned.handle);
    munmap(pinned.data, size);
}

/* OpenCL has no call for this, but NVIDIA's driver pins the pages under a CL_MEM_USE_HOST_PTR
 * buffer, provided that they are writable. No command ever names that buffer. It lies over a second
 * mapping of the pages, so that the host's own keeps its protection.
 *
 * Another driver may keep a copy of such a buffer and write it back over the pages. It is given
 * them as they are, since a transfer may name any host memory. */
static bool pin(gpu_device *base, void *data, uint64_t size, bool is_writable,
                pinned_memory *pinned)
{
    if (!opencl_of(base)->is_nvidia) {
        *pinned = (pinned_memory){data};
        return true;
    }
    *pinned = (pinned_memory){mremap(data, 0, size, MREMAP_MAYMOVE)};
    if (pinned->data == MAP_FAILED)
        return false;
    if (mprotect(pinned->data, size, PROT_READ | PROT_WRITE) == 0)
        pinned->handle =
            clCreateBuffer(opencl_of(base)->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size,
                           pinned->data, NULL);
    if (pinned->handle && (is_writable || mprotect(pinned->data, size, PROT_READ) == 0))
        return true;
    unpin(base, *pinned, size);
    return false;
}

/* ---- Commands that fail after they are queued ------------------------------------------------ */

/* Only a command's own event is sure to show that it failed: clFinish and later markers may still
 * succeed. So each command is watched until it ends. NVIDIA's driver fails every later call
 * instead, and is spared the cost of the events. */

#define MAX_WATCHED 256

typedef struct opencl_queues {
    device_queues base;
    cl_command_queue queues[QUEUE_COUNT];
    bool is_watched;
    cl_event watched[MAX_WATCHED]; /* commands that are not yet known to have succeeded */
    cl_uint watched_count;
} opencl_queues;

static opencl_queues *queues_of(device_queues *base)
{
    return CONTAINER_OF(base, opencl_queues, base);
}

static cl_event *next_watched(opencl_queues *self)
{
    return self->is_watched ? &self->watched[self->watched_count] : NULL;
}

static void release_watched(opencl_queues *self)
{
    while (self->watched_count > 0)
        clReleaseEvent(self->watched[--self->watched_count]);
}

/* Whatever the error was, OpenCL no longer promises that the context works. */
static fwy_job_status check_outcome(opencl_queues *self, cl_int outcome)
{
    return opencl_check(&self->base.reason, outcome, "queued work") == FWY_JOB_OK ? FWY_JOB_OK
                                                                                  : FWY_JOB_FAILED;
}

/* Follows a call that was given next_watched. */
static fwy_job_status watch(opencl_queues *self, cl_int error, const char *function)
{
    DEVICE_TRY(opencl_check(&self->base.reason, error, function));
    if (!self->is_watched || ++self->watched_count < MAX_WATCHED)
        return FWY_JOB_OK;
    error = clWaitForEvents(self->watched_count, self->watched);
    release_watched(self);
    return check_outcome(self, error);
}

/* Calls a clEnqueue function, less its last three arguments, and watches the command. */
#define ENQUEUE(self, function, ...) \
    watch(self, function(__VA_ARGS__, 0, NULL, next_watched(self)), #function)

static fwy_job_status read_state(opencl_queues *self, cl_event event, bool *is_done)
{
    cl_int state;
    DEVICE_TRY(OPENCL(&self->base.reason, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                      sizeof state, &state, NULL));
    *is_done = state == CL_COMPLETE;
    return state < 0 ? check_outcome(self, state) : FWY_JOB_OK;
}

/* Fails if any command has, and stops watching those that are done. */
static fwy_job_status review_watched(opencl_queues *self)
{
    for (cl_uint index = self->watched_count; index-- > 0;) {
        bool is_done = false;
        DEVICE_TRY(read_state(self, self->watched[index], &is_done));
        if (is_done) {
            clReleaseEvent(self->watched[index]);
            self->watched[index] = self->watched[--self->watched_count];
        }
    }
    return FWY_JOB_OK;
}

static fwy_job_status wait_for_queue(device_queues *base, device_queue queue)
{
    opencl_queues *const self = queues_of(base);
    DEVICE_TRY(OPENCL(&self->base.reason, clFinish, self->queues[queue]));
    return review_watched(self);
}

/* ---- Queues --------------------------------------------------------------------------------- */

static fwy_job_status open_queues(device_queues *base)
{
    opencl_queues *const self = queues_of(base);
    const opencl_device *const device = opencl_of(base->device);
    self->is_watched = !device->is_nvidia;
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++) {
        /* OpenCL 1.2 has no priorities. */
        if (queue == QUEUE_BACKGROUND)
            continue;
        cl_int error;
        self->queues[queue] = clCreateCommandQueue(device->context, device->id, 0, &error);
        DEVICE_TRY(opencl_check(&base->reason, error, "clCreateCommandQueue"));
    }
    return FWY_JOB_OK;
}

static void close_queues(device_queues *base)
{
    opencl_queues *const self = queues_of(base);
    for (size_t queue = 0; queue < QUEUE_COUNT; queue++) {
        if (!self->queues[queue])
            continue;
        clFinish(self->queues[queue]);
        clReleaseCommandQueue(self->queues[queue]);
    }
    release_watched(self);
}

static fwy_job_status zero(device_queues *base, device_queue queue, gpu_ref target, uint64_t size)
{
    static const uint32_t pattern = 0;
    opencl_queues *const self = queues_of(base);
    const size_t pattern_size = (target.offset | size) % sizeof pattern == 0 ? sizeof pattern : 1;
    return ENQUEUE(self, clEnqueueFillBuffer, self->queues[queue], buffer_of(target.handle),
                   &pattern, pattern_size, target.offset, size);
}

static fwy_job_status copy(device_queues *base, device_queue queue, gpu_ref target, gpu_ref source,
                           uint64_t size)
{
    opencl_queues *const self = queues_of(base);
    return ENQUEUE(self, clEnqueueCopyBuffer, self->queues[queue], buffer_of(source.handle),
                   buffer_of(target.handle), source.offset, target.offset, size);
}

static fwy_job_status upload(device_queues *base, device_queue queue, gpu_ref target,
                             const void *data, uint64_t size)
{
    opencl_queues *const self = queues_of(base);
    return ENQUEUE(self, clEnqueueWriteBuffer, self->queues[queue], buffer_of(target.handle),
                   CL_FALSE, target.offset, size, data);
}

static fwy_job_status download(device_queues *base, device_queue queue, void *data, gpu_ref source,
                               uint64_t size)
{
    opencl_queues *const self = queues_of(base);
    return ENQUEUE(self, clEnqueueReadBuffer, self->queues[queue], buffer_of(source.handle),
                   CL_FALSE, source.offset, size, data);
}

static fwy_job_status set_arguments(cl_kernel kernel, const gpu_argument *arguments, size_t count,
                                    fwy_reason *reason)
{
    cl_uint place = 0;
    for (const gpu_argument *each = arguments; each < arguments + count; each++) {
        if (each->kind == GPU_ARGUMENT_VALUE) {
            DEVICE_TRY(OPENCL(reason, clSetKernelArg, kernel, place++, each->size, each->value));
            continue;
        }
        cl_mem buffer = buffer_of(each->memory.handle);
        DEVICE_TRY(OPENCL(reason, clSetKernelArg, kernel, place++, sizeof(cl_mem), &buffer));
        if (each->kind == GPU_ARGUMENT_SPAN)
            DEVICE_TRY(OPENCL(reason, clSetKernelArg, kernel, place++, sizeof(cl_ulong),
                              &each->memory.offset));
    }
    return FWY_JOB_OK;
}

static fwy_job_status launch(device_queues *base, device_queue queue, device_function function,
                             gpu_grid grid, const gpu_argument *arguments, size_t count)
{
    opencl_queues *const self = queues_of(base);
    pthread_mutex_t *const lock = &opencl_of(base->device)->launch_lock;
    const size_t group_size = grid.group_size;
    const size_t threads = grid.groups * group_size;
    cl_int error = CL_SUCCESS;
    pthread_mutex_lock(lock);
    const fwy_job_status status = set_arguments(function, arguments, count, &base->reason);
    if (status == FWY_JOB_OK)
        error = clEnqueueNDRangeKernel(self->queues[queue], function, 1, NULL, &threads,
                                       &group_size, 0, NULL, next_watched(self));
    pthread_mutex_unlock(lock);
    DEVICE_TRY(status);
    return watch(self, error, "clEnqueueNDRangeKernel");
}

static fwy_job_status record(device_queues *base, device_queue queue, device_event *event)
{
    opencl_queues *const self = queues_of(base);
    cl_event marker;
    DEVICE_TRY(OPENCL(&self->base.reason, clEnqueueMarkerWithWaitList, self->queues[queue], 0, NULL,
                      &marker));
    if (*event)
        clReleaseEvent(*event);
    *event = marker;
    /* Until its queue is flushed, an event may never happen. */
    return OPENCL(&self->base.reason, clFlush, self->queues[queue]);
}

static fwy_job_status follow(device_queues *base, device_queue queue, device_event event)
{
    opencl_queues *const self = queues_of(base);
    cl_event awaited = event;
    return OPENCL(&self->base.reason, clEnqueueBarrierWithWaitList, self->queues[queue], 1,
                  &awaited, NULL);
}

static fwy_job_status poll_event(device_queues *base, device_event event, bool *is_done)
{
    opencl_queues *const self = queues_of(base);
    cl_event polled = event;
    DEVICE_TRY(read_state(self, polled, is_done));
    if (!*is_done)
        return FWY_JOB_OK;
    /* Reading an event's state does not synchronise memory. Waiting does, and now takes no time. */
    DEVICE_TRY(OPENCL(&self->base.reason, clWaitForEvents, 1, &polled));
    return review_watched(self);
}

static void free_event(device_queues *base, device_event event)
{
    (void)base;
    clReleaseEvent(event);
}

/* ---- Programs ------------------------------------------------------------------------------- */

static char *fetch_log(const opencl_device *self, cl_program program)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *const log = size > 1 ? calloc(size, 1) : NULL;
    if (log)
        clGetProgramBuildInfo(program, self->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return log;
}

/* Without a binary there is only no entry in the cache. */
static device_binary fetch_binary(cl_program program)
{
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    void *data = size > 0 ? malloc(size) : NULL;
    if (data &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data, &data, NULL) == CL_SUCCESS)
        return (device_binary){data, size};
    free(data);
    return (device_binary){0};
}

/* Builds `program` into *module, or releases it. `log` may be NULL. */
static fwy_job_status finish_program(opencl_device *self, cl_program program, const char *defines,
                                     device_module *module, char **log, fwy_reason *reason)
{
    char *options;
    cl_int error = CL_OUT_OF_HOST_MEMORY;
    if (asprintf(&options, OPENCL_FIXED_OPTIONS " %s", defines) >= 0) {
        error = clBuildProgram(program, 1, &self->id, options, NULL, NULL);
        free(options);
    }
    if (error == CL_BUILD_PROGRAM_FAILURE && log)
        *log = fetch_log(self, program);
    if (error == CL_SUCCESS)
        *module = program;
    else
        clReleaseProgram(program);
    return opencl_check(reason, error, "clBuildProgram");
}

static fwy_job_status build(gpu_device *base, const char *text, const char *defines,
                            device_module *module, device_binary *binary, char **log,
                            fwy_reason *reason)
{
    opencl_device *const self = opencl_of(base);
    cl_int error;
    cl_program program = clCreateProgramWithSource(self->context, 1, &text, NULL, &error);
    DEVICE_TRY(opencl_check(reason, error, "clCreateProgramWithSource"));
    DEVICE_TRY(finish_program(self, program, defines, module, log, reason));
    *binary = fetch_binary(program);
    return FWY_JOB_OK;
}

/* OpenCL leaves open what a binary does if it is built with other options than it was made with. */
static fwy_job_status load(gpu_device *base, device_binary binary, const char *defines,
                           device_module *module, fwy_reason *reason)
{
    opencl_device *const self = opencl_of(base);
    const unsigned char *data = binary.data;
    cl_int error;
    cl_program program =
        clCreateProgramWithBinary(self->context, 1, &self->id, &binary.size, &data, NULL, &error);
    DEVICE_TRY(opencl_check(reason, error, "clCreateProgramWithBinary"));
    return finish_program(self, program, defines, module, NULL, reason);
}

static void unload(gpu_device *base, device_module module)
{
    (void)base;
    clReleaseProgram(module);
}

static fwy_job_status find_function(gpu_device *base, device_module module, const char *name,
                                    device_function *function, fwy_reason *reason)
{
    opencl_device *const self = opencl_of(base);
    cl_int error;
    cl_kernel kernel = clCreateKernel(module, name, &error);
    DEVICE_TRY(opencl_check(reason, error, name));
    /* A launch would fail as a faulting kernel does. */
    cl_ulong needed = 0;
    clGetKernelWorkGroupInfo(kernel, self->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof needed, &needed,
                             NULL);
    if (needed <= base->traits.local_memory) {
        *function = kernel;
        return FWY_JOB_OK;
    }
    clReleaseKernel(kernel);
    return job_fail(reason, FWY_JOB_DECLINED,
                    "%s needs %llu bytes of local memory, and the device has %u", name,
                    (unsigned long long)needed, base->traits.local_memory);
}

static void free_function(gpu_device *base, device_function function)
{
    (void)base;
    clReleaseKernel(function);
}

const device_table opencl_table = {
    .name = "opencl",
    .cache_scope = "opencl-kernels",
    .device_size = sizeof(opencl_device),
    .queues_size = sizeof(opencl_queues),
    .close = close_device,
    .allocate = allocate,
    .free = free_allocation,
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
    .unload = unload,
    .find_function = find_function,
    .free_function = free_function,
};
