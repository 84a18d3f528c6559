/*
 * A libcuda with no GPU. It keeps memory and copies it, and aborts where the real one would be
 * misused: no current context, a copy outside known memory, anything left at the end. Its only
 * working kernel is the tests' `invert`; all others do nothing.
 *
 * Streams and events have no lock, so ThreadSanitizer sees it if two jobs share one. Faults are
 * counted for one thread at a time.
 *
 * Besides the faults that are named below, "no-memory N" fails the Nth call that needs memory and
 * all such calls after it, and "fatal N" does so for every call that uses the context. Under
 * "crowded", only every third cuMemAlloc succeeds.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "libcuda.h"
#include "streams.h"
#include "support/util.h"

#define MAX_REGIONS 512

typedef struct memory_region {
    region_kind kind;
    uint8_t *data;
    size_t size;
} memory_region;

_Thread_local int context_depth;
static atomic_int context_users;
static atomic_int live_objects;
static pthread_rwlock_t regions_lock = PTHREAD_RWLOCK_INITIALIZER;
static memory_region regions[MAX_REGIONS];
static char invert_kernel;
static struct CUstream_st default_stream = {.takes_any_memory = true};

static bool is_due(const char *prefix)
{
    static char counted[64];
    static unsigned long calls;
    const char *const text = fault_text();
    if (strcmp(text, counted) != 0) {
        calls = 0;
        COPY_TEXT(counted, text);
    }
    return strncmp(text, prefix, strlen(prefix)) == 0 &&
           ++calls >= strtoul(text + strlen(prefix), NULL, 10);
}

CUresult fault_now(bool needs_memory)
{
    if (is_due("fatal "))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    return needs_memory && is_due("no-memory ") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

void *make_object(size_t size)
{
    void *const object = calloc(1, size);
    INSIST(object);
    live_objects++;
    return object;
}

CUresult free_object(void *object)
{
    free(object);
    live_objects--;
    return CUDA_SUCCESS;
}

/* ---- The device ----------------------------------------------------------------------------- */

CUresult cuInit(unsigned Flags)
{
    INSIST(Flags == 0);
    misbehave_while_loading();
    return has_fault("no-device") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = has_fault("no-compiler") ? 12040 : 13000;
    if (has_fault("old-driver"))
        *driverVersion = 11040;
    if (has_fault("later-device"))
        *driverVersion = 99000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "OUT_OF_MEMORY" : "ILLEGAL_ADDRESS";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "an illegal memory access";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = has_fault("swapped-cards") ? MOST_DEVICES : 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    INSIST(dev < MOST_DEVICES);
    copy_text(name, (size_t)len, STAND_IN_DEVICE);
    return CUDA_SUCCESS;
}

static int generation(void)
{
    if (has_fault("later-device"))
        return 99;
    return has_fault("old-device") ? 5 : 9;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = generation(),
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 * KIB,
    };
    INSIST(dev < MOST_DEVICES);
    *pi = values[attrib];
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    INSIST(dev < MOST_DEVICES);
    *bytes = has_fault("small") ? GIB : 8 * GIB;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    INSIST(dev < MOST_DEVICES);
    const CUresult fault = fault_now(true);
    *pctx = (CUcontext)&context_users;
    context_users += fault == CUDA_SUCCESS;
    return fault;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    INSIST(dev < MOST_DEVICES && context_users > 0);
    context_users--;
    INSIST(context_users > 0 || live_objects == 0);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    INSIST(ctx && context_depth == 0);
    context_depth++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    INSIST(pctx && context_depth == 1);
    context_depth--;
    return CUDA_SUCCESS;
}

/* ---- Memory --------------------------------------------------------------------------------- */

/* The region that holds all of a range. */
static memory_region *find_region(const void *data, size_t size)
{
    static memory_region none;
    for (memory_region *each = regions; each < regions + MAX_REGIONS; each++) {
        const uintptr_t offset = (uintptr_t)data - (uintptr_t)each->data;
        if (offset < each->size && size <= each->size - offset)
            return each;
    }
    return &none;
}

region_kind kind_of(const void *data, size_t size)
{
    pthread_rwlock_rdlock(&regions_lock);
    const region_kind kind = find_region(data, size)->kind;
    pthread_rwlock_unlock(&regions_lock);
    return kind;
}

void *add_region(region_kind kind, void *data, size_t size)
{
    pthread_rwlock_wrlock(&regions_lock);
    INSIST(data && find_region(data, 1)->kind == REGION_NONE);
    memory_region *vacant = regions;
    while (vacant->kind != REGION_NONE)
        INSIST(++vacant < regions + MAX_REGIONS);
    *vacant = (memory_region){kind, data, size};
    pthread_rwlock_unlock(&regions_lock);
    live_objects++;
    return data;
}

void *remove_region(void *data)
{
    pthread_rwlock_wrlock(&regions_lock);
    memory_region *const found = find_region(data, 1);
    INSIST(context_depth > 0 && found->data == data);
    *found = (memory_region){REGION_NONE};
    pthread_rwlock_unlock(&regions_lock);
    live_objects--;
    return data;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    BEGIN(false);
    cuDeviceTotalMem(total, 0);
    *free = *total;
    pthread_rwlock_rdlock(&regions_lock);
    for (const memory_region *each = regions; each < regions + MAX_REGIONS; each++)
        *free -= each->kind == REGION_DEVICE ? each->size : 0;
    pthread_rwlock_unlock(&regions_lock);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    static atomic_uint attempts;
    BEGIN(true);
    if (has_fault("crowded") && ++attempts % 3 != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *dptr = (uintptr_t)add_region(REGION_DEVICE, calloc(1, bytesize), bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return cuMemFreeHost(pointer_to(dptr));
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    BEGIN(true);
    INSIST(Flags == 0);
    *pp = add_region(REGION_PINNED, calloc(1, bytesize), bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
    free(remove_region(p));
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    BEGIN(true);
    add_region(Flags & CU_MEMHOSTREGISTER_READ_ONLY ? REGION_READ_ONLY : REGION_PINNED, p,
               bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    remove_region(p);
    return CUDA_SUCCESS;
}

/* ---- Streams and events --------------------------------------------------------------------- */

static CUstream resolve(CUstream stream)
{
    return (uintptr_t)stream <= (uintptr_t)CU_STREAM_LEGACY ? &default_stream : stream;
}

static CUresult queue(CUstream stream, stream_command added)
{
    BEGIN(false);
    stream = resolve(stream);
    const bool has_target = !added.target || kind_of(added.target, added.size) > REGION_READ_ONLY;
    const bool has_source = !added.source || kind_of(added.source, added.size) > REGION_NONE;
    const bool may_be_pageable = added.kind == COMMAND_COPY && stream->takes_any_memory;
    INSIST(may_be_pageable ? has_target || has_source : has_target && has_source);
    stream_add(stream, added);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    INSIST(uc == 0);
    return queue(hStream, (stream_command){COMMAND_ZERO, pointer_to(dstDevice), NULL, N});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    return cuMemcpyHtoDAsync(dstDevice, pointer_to(srcDevice), ByteCount, hStream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    return queue(hStream,
                 (stream_command){COMMAND_COPY, pointer_to(dstDevice), srcHost, ByteCount});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return queue(hStream,
                 (stream_command){COMMAND_COPY, dstHost, pointer_to(srcDevice), ByteCount});
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    BEGIN(false);
    *leastPriority = 0;
    *greatestPriority = -1;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    BEGIN(true);
    INSIST(flags == CU_STREAM_NON_BLOCKING && (priority == 0 || priority == -1));
    *phStream = make_object(sizeof(struct CUstream_st));
    (*phStream)->takes_any_memory = priority == 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return free_object(hStream);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    INSIST(context_depth > 0);
    hStream = resolve(hStream);
    const CUresult fault = fault_now(false);
    /* A fault ends all that is queued. */
    if (fault != CUDA_SUCCESS)
        hStream->done = hStream->added;
    stream_run(hStream, hStream->added);
    return fault;
}

CUresult cuCtxSynchronize(void)
{
    return cuStreamSynchronize(NULL);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    INSIST(Flags == 0);
    return queue(hStream, (stream_command){COMMAND_WAIT, .event = *hEvent});
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    BEGIN(true);
    INSIST(Flags == CU_EVENT_DISABLE_TIMING);
    *phEvent = make_object(sizeof(struct CUevent_st));
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    return free_object(hEvent);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    BEGIN(false);
    *hEvent = (struct CUevent_st){hStream, hStream->added};
    return CUDA_SUCCESS;
}

/* The first few queries say no, which lets the caller get well ahead. */
CUresult cuEventQuery(CUevent hEvent)
{
    BEGIN(false);
    if (hEvent->queries++ < 3)
        return CUDA_ERROR_NOT_READY;
    stream_run(hEvent->stream, hEvent->position);
    return CUDA_SUCCESS;
}

/* ---- Kernels -------------------------------------------------------------------------------- */

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN(true);
    INSIST(image);
    *module = make_object(1);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return free_object(hmod);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    BEGIN(true);
    *hfunc = strcmp(name, "invert") == 0 ? (CUfunction)&invert_kernel : (CUfunction)hmod;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    BEGIN(true);
    INSIST(gridDimX > 0 && blockDimX > 0 && gridDimY * gridDimZ * blockDimY * blockDimZ == 1);
    INSIST(sharedMemBytes == 0 && !extra);
    if (f != (CUfunction)&invert_kernel)
        return CUDA_SUCCESS;
    return queue(hStream, (stream_command){COMMAND_INVERT, pointer_to(load_u64(kernelParams[1])),
                                           pointer_to(load_u64(kernelParams[0])),
                                           load_u64(kernelParams[2])});
}
