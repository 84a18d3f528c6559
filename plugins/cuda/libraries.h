/* The CUDA driver and NVRTC, opened at run time so that the probe can say which is missing. */
#ifndef FALLWAY_CUDA_LIBRARIES_H
#define FALLWAY_CUDA_LIBRARIES_H

#include <cuda.h>
#include <nvrtc.h>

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

#define NVRTC_FUNCTIONS(X)       \
    X(nvrtcVersion)              \
    X(nvrtcGetErrorString)       \
    X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs)    \
    X(nvrtcCreateProgram)        \
    X(nvrtcDestroyProgram)       \
    X(nvrtcCompileProgram)       \
    X(nvrtcGetProgramLogSize)    \
    X(nvrtcGetProgramLog)        \
    X(nvrtcGetCUBINSize)         \
    X(nvrtcGetCUBIN)

#define DECLARE_FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

/* CUDA writes version 12.4 as 12040. */
#define CUDA_MAJOR(version) ((version) / 1000)
#define CUDA_MINOR(version) ((version) % 1000 / 10)

typedef struct cuda_driver {
    CUDA_FUNCTIONS(DECLARE_FUNCTION)
    void *library;
    int version;      /* the newest CUDA that it runs */
    char release[64]; /* such as "580.65.06" */
} cuda_driver;

typedef struct cuda_sharing {
    CUDA_SHARING_FUNCTIONS(DECLARE_FUNCTION)
} cuda_sharing;

typedef struct cuda_compiler {
    NVRTC_FUNCTIONS(DECLARE_FUNCTION)
    uint32_t architecture; /* what it compiles for */
    char description[128]; /* its version and fixed options */
} cuda_compiler;

/* Neither library is ever closed: each keeps threads and exit handlers of its own. */
fwy_job_status cuda_driver_open(cuda_driver *driver, fwy_reason *reason);

/* Finds an NVRTC whose code both the driver and the device can run. */
fwy_job_status cuda_compiler_open(cuda_compiler *compiler, int driver_version,
                                  uint32_t architecture, fwy_reason *reason);

/* Compiles to a cubin. *log is set if the text is at fault. */
fwy_job_status cuda_compile(const cuda_compiler *compiler, const char *text, const char *defines,
                            device_binary *cubin, char **log, fwy_reason *reason);

/* Looks up each of `names` into the pointers at `functions`. Returns a missing name, or NULL. */
const char *cuda_bind(void *library, const char *const *names, size_t count, void *functions);

/* The headers rename many functions to their current revision; this gives the renamed symbol. */
#define SYMBOL_NAME(name) SYMBOL_TEXT(name),
#define SYMBOL_TEXT(name) #name

#endif
