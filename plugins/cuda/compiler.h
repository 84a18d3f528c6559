/* NVRTC, opened at run time. It is never closed once used, since it has exit handlers. */
#ifndef FALLWAY_CUDA_COMPILER_H
#define FALLWAY_CUDA_COMPILER_H

#include <nvrtc.h>

#include "cuda/libraries.h"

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
    X(nvrtcGetCUBIN)             \
    X(nvrtcGetPTXSize)           \
    X(nvrtcGetPTX)

typedef struct cuda_compiler {
    NVRTC_FUNCTIONS(DECLARE_FUNCTION)
    const char *file; /* as the loader names it */
    cuda_target target;
    char description[128]; /* its version, target and fixed options */
} cuda_compiler;

/* Finds an NVRTC whose machine code both the driver and the device can run. */
fwy_job_status cuda_compiler_find(cuda_compiler *compiler, int driver_version,
                                  uint32_t architecture, fwy_reason *reason);

/* Opens the NVRTC at `path`, to make machine code or PTX for just that architecture. */
fwy_job_status cuda_compiler_open(cuda_compiler *compiler, const char *path, uint32_t architecture,
                                  bool is_ptx, fwy_reason *reason);

/* *log is set if the text is at fault. */
fwy_job_status cuda_compile(const cuda_compiler *compiler, const char *text, const char *defines,
                            device_binary *code, char **log, fwy_reason *reason);

#endif
