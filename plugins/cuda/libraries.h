/* The CUDA driver, opened at run time so that the probe can say when it is missing. */
#ifndef FALLWAY_CUDA_LIBRARIES_H
#define FALLWAY_CUDA_LIBRARIES_H

#include <cuda.h>

#include "cuda/target.h"
#include "gpu/device.h"

#define CUDA_FUNCTIONS(X)          \
    X(cuInit)                      \
    X(cuDriverGetVersion)          \
    X(cuGetErrorName)              \
    X(cuGetErrorString)            \
    X(cuDeviceGetCount)            \
    X(cuDeviceGet)                 \
    X(cuDeviceGetName)             \
    X(cuDeviceGetAttribute)        \
    X(cuDeviceTotalMem)            \
    X(cuDevicePrimaryCtxRetain)    \
    X(cuDevicePrimaryCtxRelease)   \
    X(cuCtxPushCurrent)            \
    X(cuCtxPopCurrent)             \
    X(cuMemGetInfo)                \
    X(cuMemAlloc)                  \
    X(cuMemFree)                   \
    X(cuMemHostAlloc)              \
    X(cuMemFreeHost)               \
    X(cuMemHostRegister)           \
    X(cuMemHostUnregister)         \
    X(cuMemsetD8Async)             \
    X(cuMemcpyDtoDAsync)           \
    X(cuMemcpyHtoDAsync)           \
    X(cuMemcpyDtoHAsync)           \
    X(cuCtxGetStreamPriorityRange) \
    X(cuStreamCreateWithPriority)  \
    X(cuStreamDestroy)             \
    X(cuStreamSynchronize)         \
    X(cuStreamWaitEvent)           \
    X(cuEventCreate)               \
    X(cuEventDestroy)              \
    X(cuEventRecord)               \
    X(cuEventQuery)                \
    X(cuModuleLoadData)            \
    X(cuModuleUnload)              \
    X(cuModuleGetFunction)         \
    X(cuLaunchKernel)

/* Only memory that is shared with the application needs these, so a driver may lack them. */
#define CUDA_SHARING_FUNCTIONS(X)     \
    X(cuDeviceGetUuid)                \
    X(cuCtxSynchronize)               \
    X(cuMemGetAllocationGranularity)  \
    X(cuMemCreate)                    \
    X(cuMemRelease)                   \
    X(cuMemExportToShareableHandle)   \
    X(cuMemImportFromShareableHandle) \
    X(cuMemAddressReserve)            \
    X(cuMemAddressFree)               \
    X(cuMemMap)                       \
    X(cuMemUnmap)                     \
    X(cuMemSetAccess)                 \
    X(cuMemPoolCreate)                \
    X(cuMemPoolDestroy)               \
    X(cuMemPoolSetAttribute)          \
    X(cuMemAllocFromPoolAsync)        \
    X(cuMemFreeAsync)

#define DECLARE_FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct cuda_driver {
    CUDA_FUNCTIONS(DECLARE_FUNCTION)
    void *library;
    int version;      /* the newest CUDA that it runs */
    char release[64]; /* such as "580.65.06" */
} cuda_driver;

typedef struct cuda_sharing {
    CUDA_SHARING_FUNCTIONS(DECLARE_FUNCTION)
} cuda_sharing;

/* The driver is never closed: it keeps threads and exit handlers of its own. */
fwy_job_status cuda_driver_open(cuda_driver *driver, fwy_reason *reason);

/* Looks up each of `names` into the pointers at `functions`. Returns a missing name, or NULL. */
const char *cuda_bind(void *library, const char *const *names, size_t count, void *functions);

/* The headers rename many functions to their current revision; this gives the renamed symbol. */
#define SYMBOL_NAME(name) SYMBOL_TEXT(name),
#define SYMBOL_TEXT(name) #name

#endif
