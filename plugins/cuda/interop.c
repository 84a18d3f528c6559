/* The application's side of the exchange of device memory. It works in the primary context, as
 * PyTorch, CuPy and JAX do, and needs no compiler. */
#include <stdlib.h>

#include "cuda/sharing.h"
#include "support/util.h"

/* Freed tensors keep at most one part in this many of a card's memory. */
#define POOLED_SHARE 32

/* The handle of memory that is not shared. */
enum {
    FROM_DRIVER,
    FROM_POOL
};

typedef struct cuda_interop {
    fwy_interop_device base;
    cuda_device device;
    CUstream stream;   /* for copies that follow none of the application's work */
    CUmemoryPool pool; /* NULL if the device has none */
} cuda_interop;

static cuda_interop *interop_of(fwy_interop_device *base)
{
    return CONTAINER_OF(base, cuda_interop, base);
}

static fwy_job_status enter(cuda_interop *self, fwy_reason *reason)
{
    return cuda_table.enter(&self->device.base, reason);
}

static fwy_job_status leave(cuda_interop *self, fwy_job_status status)
{
    cuda_table.leave(&self->device.base);
    return status;
}

/* ---- Memory --------------------------------------------------------------------------------- */

static fwy_job_status allocate_shared(const cuda_device *device, fwy_interop_memory *memory,
                                      CUdeviceptr *address, fwy_reason *reason)
{
    const CUmemAllocationProp kind = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->ordinal},
    };
    size_t granularity = 0;
    DEVICE_TRY(CUDA_SHARING(device, reason, cuMemGetAllocationGranularity, &granularity, &kind,
                            CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    memory->size = round_up(memory->size, granularity);
    CUmemGenericAllocationHandle allocation;
    DEVICE_TRY(CUDA_SHARING(device, reason, cuMemCreate, &allocation, memory->size, &kind, 0));
    memory->handle = allocation;
    const fwy_job_status status = cuda_map(device, allocation, memory->size, true, address, reason);
    if (status != FWY_JOB_OK)
        device->sharing.cuMemRelease(allocation);
    return status;
}

/* Allocating and freeing a large tensor takes longer than filling it, so tensors come from a pool.
 * The driver empties that when any library in the process runs short. It grows in large steps, so
 * a card that is nearly full may still have room outside it. */
static fwy_job_status allocate_tensor(const cuda_interop *self, fwy_interop_memory *memory,
                                      CUdeviceptr *address, fwy_reason *reason)
{
    const cuda_device *const device = &self->device;
    memory->handle = FROM_DRIVER;
    if (!self->pool || device->sharing.cuMemAllocFromPoolAsync(address, memory->size, self->pool,
                                                               self->stream) != CUDA_SUCCESS)
        return CUDA(device, reason, cuMemAlloc, address, memory->size);
    memory->handle = FROM_POOL;
    const fwy_job_status status = CUDA(device, reason, cuStreamSynchronize, self->stream);
    if (status != FWY_JOB_OK)
        device->sharing.cuMemFreeAsync(*address, self->stream);
    return status;
}

/* A framework lets go of a tensor while its kernels are still queued, on any stream. */
static void free_tensor(const cuda_interop *self, const fwy_interop_memory *memory)
{
    const cuda_device *const device = &self->device;
    device->sharing.cuCtxSynchronize();
    if (memory->handle == FROM_DRIVER) {
        device->driver.cuMemFree((uintptr_t)memory->address);
        return;
    }
    device->sharing.cuMemFreeAsync((uintptr_t)memory->address, self->stream);
    /* Only now does the pool give back what is beyond its share. */
    device->driver.cuStreamSynchronize(self->stream);
}

static fwy_job_status allocate(fwy_interop_device *base, fwy_interop_memory *memory,
                               fwy_reason *reason)
{
    cuda_interop *const self = interop_of(base);
    DEVICE_TRY(enter(self, reason));
    CUdeviceptr address = 0;
    const fwy_job_status status = memory->is_shared
                                      ? allocate_shared(&self->device, memory, &address, reason)
                                      : allocate_tensor(self, memory, &address, reason);
    memory->address = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    return leave(self, status);
}

static void free_memory(fwy_interop_device *base, const fwy_interop_memory *memory)
{
    cuda_interop *const self = interop_of(base);
    const cuda_device *const device = &self->device;
    if (enter(self, &(fwy_reason){.message = ""}) != FWY_JOB_OK)
        return;
    if (memory->is_shared) {
        cuda_unmap(device, (uintptr_t)memory->address, memory->size);
        device->sharing.cuMemRelease(memory->handle);
    } else {
        free_tensor(self, memory);
    }
    leave(self, FWY_JOB_OK);
}

static fwy_job_status share(fwy_interop_device *base, const fwy_interop_memory *memory,
                            int *descriptor, fwy_reason *reason)
{
    cuda_interop *const self = interop_of(base);
    DEVICE_TRY(enter(self, reason));
    return leave(self, CUDA_SHARING(&self->device, reason, cuMemExportToShareableHandle, descriptor,
                                    memory->handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
}

/* ---- Copies --------------------------------------------------------------------------------- */

static CUresult queue_copy(const cuda_driver *driver, const fwy_interop_copy *asked,
                           CUstream stream)
{
    const CUdeviceptr target = (uintptr_t)asked->target;
    const CUdeviceptr source = (uintptr_t)asked->source;
    switch (asked->direction) {
    case FWY_INTEROP_TO_DEVICE:
        return driver->cuMemcpyHtoDAsync(target, asked->source, asked->size, stream);
    case FWY_INTEROP_TO_HOST:
        return driver->cuMemcpyDtoHAsync(asked->target, source, asked->size, stream);
    default:
        return driver->cuMemcpyDtoDAsync(target, source, asked->size, stream);
    }
}

static fwy_job_status copy(fwy_interop_device *base, const fwy_interop_copy *asked,
                           fwy_reason *reason)
{
    cuda_interop *const self = interop_of(base);
    const cuda_device *const device = &self->device;
    CUstream stream = asked->is_ordered ? asked->stream : self->stream;
    DEVICE_TRY(enter(self, reason));
    CUresult result = queue_copy(&device->driver, asked, stream);
    if (result == CUDA_ERROR_INVALID_VALUE)
        return leave(self, job_fail(reason, FWY_JOB_BAD_INPUT,
                                    "the tensor does not lie within the device's memory"));
    if (result == CUDA_SUCCESS)
        result = device->driver.cuStreamSynchronize(stream);
    return leave(self, cuda_check(device, result, "copying a tensor", reason));
}

/* ---- Opening and closing -------------------------------------------------------------------- */

static void close_interop(fwy_interop_device *base)
{
    cuda_interop *const self = interop_of(base);
    if (self->stream && enter(self, &(fwy_reason){.message = ""}) == FWY_JOB_OK) {
        if (self->pool)
            self->device.sharing.cuMemPoolDestroy(self->pool);
        self->device.driver.cuStreamDestroy(self->stream);
        leave(self, FWY_JOB_OK);
    }
    cuda_table.close(&self->device.base);
    free(self);
}

static void make_pool(cuda_interop *self)
{
    const cuda_sharing *const sharing = &self->device.sharing;
    const CUmemPoolProps kind = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = self->device.ordinal},
    };
    cuuint64_t kept = self->base.total_memory / POOLED_SHARE;
    if (sharing->cuMemPoolCreate(&self->pool, &kind) == CUDA_SUCCESS)
        sharing->cuMemPoolSetAttribute(self->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
    else
        self->pool = NULL;
}

static fwy_job_status start(cuda_interop *self, uint32_t ordinal, fwy_reason *reason)
{
    cuda_device *const device = &self->device;
    size_t total = 0;
    DEVICE_TRY(cuda_find_device(device, ordinal, reason));
    DEVICE_TRY(cuda_sharing_start(device, &self->base.uuid, reason));
    DEVICE_TRY(CUDA(device, reason, cuDeviceTotalMem, &total, device->ordinal));
    self->base.total_memory = total;
    DEVICE_TRY(cuda_make_context(device, reason));
    DEVICE_TRY(enter(self, reason));
    const fwy_job_status status =
        CUDA(device, reason, cuStreamCreateWithPriority, &self->stream, CU_STREAM_NON_BLOCKING, 0);
    if (status == FWY_JOB_OK)
        make_pool(self);
    return leave(self, status);
}

static fwy_job_status open_interop(uint32_t ordinal, fwy_interop_device **opened,
                                   fwy_reason *reason)
{
    cuda_interop *const self = calloc(1, sizeof *self);
    if (!self)
        return job_fail(reason, FWY_JOB_NO_MEMORY, "out of host memory");
    const fwy_job_status status = start(self, ordinal, reason);
    if (status == FWY_JOB_OK)
        *opened = &self->base;
    else
        close_interop(&self->base);
    return status;
}

const fwy_interop_table fwy_interop_entry = {
    sizeof fwy_interop_entry, open_interop, close_interop, allocate, free_memory, share, copy};
