/* Finds NVRTC, and compiles with it. Compiling straight to a cubin spares the driver's own
 * compiler, and works with a driver of the same major version that is older than NVRTC. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/libraries.h"
#include "support/util.h"

#define NEWEST_NVRTC 13
#define OLDEST_NVRTC 12
#define MAX_ARCHITECTURES 128
#define MAX_OPTIONS 64
/* Fused multiply-adds would round differently from the other backends. */
#define FIXED_OPTIONS "--std=c++17 --fmad=false"

static void *open_in(const char *toolkit, const char *name)
{
    static const char *const folders[] = {"lib64", "lib"};
    void *library = NULL;
    /* A relative folder would load code from the working directory. */
    for (size_t index = 0; toolkit && *toolkit == '/' && !library && index < COUNT_OF(folders);
         index++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/%s", toolkit, folders[index], name);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

static void *open_nvrtc(int major)
{
    char name[32];
    char versioned_toolkit[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", major);
    snprintf(versioned_toolkit, sizeof versioned_toolkit, "/usr/local/cuda-%d", major);
    const char *const toolkits[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                                    "/usr/local/cuda", versioned_toolkit, "/opt/cuda"};
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    for (size_t index = 0; !library && index < COUNT_OF(toolkits); index++)
        library = open_in(toolkits[index], name);
    return library;
}

/* NVRTC asks the loader for its companion library by name alone, which fails if the toolkit is off
 * the loader's path, unless that library is already open. */
static void open_builtins(const cuda_compiler *compiler)
{
    int major = 0;
    int minor = 0;
    Dl_info nvrtc;
    const char *slash = NULL;
    if (dladdr((void *)compiler->nvrtcVersion, &nvrtc))
        slash = strrchr(nvrtc.dli_fname, '/');
    if (!slash || compiler->nvrtcVersion(&major, &minor) != NVRTC_SUCCESS)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc.dli_fname),
             nvrtc.dli_fname, major, minor);
    dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* A cubin runs on later devices of its own major architecture. 0 if there is none to make. */
static uint32_t best_architecture(const cuda_compiler *compiler, uint32_t wanted)
{
    int count = 0;
    int supported[MAX_ARCHITECTURES];
    if (compiler->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
        compiler->nvrtcGetSupportedArchs(supported) != NVRTC_SUCCESS)
        return 0;
    uint32_t best = 0;
    for (int index = 0; index < count; index++) {
        const uint32_t each = (uint32_t)supported[index];
        if (each / 10 == wanted / 10 && each <= wanted && each > best)
            best = each;
    }
    return best;
}

fwy_job_status cuda_compiler_open(cuda_compiler *compiler, int driver_version,
                                  uint32_t architecture, fwy_reason *reason)
{
    static const char *const names[] = {NVRTC_FUNCTIONS(SYMBOL_NAME)};
    const int newest = (int)min_u64(NEWEST_NVRTC, (uint64_t)CUDA_MAJOR(driver_version));
    int unfit = 0;
    for (int major = newest; major >= OLDEST_NVRTC; major--) {
        void *const library = open_nvrtc(major);
        int minor = 0;
        if (!library || cuda_bind(library, names, COUNT_OF(names), compiler) ||
            compiler->nvrtcVersion(&(int){0}, &minor) != NVRTC_SUCCESS)
            continue;
        compiler->architecture = best_architecture(compiler, architecture);
        snprintf(compiler->description, sizeof compiler->description,
                 "NVRTC %d.%d sm_%u " FIXED_OPTIONS, major, minor, compiler->architecture);
        if (compiler->architecture != 0)
            return FWY_JOB_OK;
        unfit = major;
    }
    if (unfit) {
        COPY_TEXT(reason->remedy, "install an NVRTC that knows this GPU: 12 for those before "
                                  "sm_75, the latest for new ones");
        return job_fail(reason, FWY_JOB_DECLINED, "NVRTC %d cannot compile for sm_%u", unfit,
                        architecture);
    }
    snprintf(reason->remedy, sizeof reason->remedy,
             "install NVRTC %d from the CUDA Toolkit, or set CUDA_HOME to the toolkit's folder",
             newest);
    return job_fail(reason, FWY_JOB_DECLINED, "no NVRTC for this driver: libnvrtc.so.%d not found",
                    newest);
}

static fwy_job_status check(const cuda_compiler *compiler, nvrtcResult result, fwy_reason *reason)
{
    if (result == NVRTC_SUCCESS)
        return FWY_JOB_OK;
    return job_fail(reason,
                    result == NVRTC_ERROR_OUT_OF_MEMORY ? FWY_JOB_NO_MEMORY : FWY_JOB_FAILED,
                    "NVRTC failed: %s", compiler->nvrtcGetErrorString(result));
}

static nvrtcResult compile(const cuda_compiler *compiler, nvrtcProgram program, const char *defines)
{
    char *line;
    if (asprintf(&line, "-arch=sm_%u " FIXED_OPTIONS " %s", compiler->architecture, defines) < 0)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    const char *options[MAX_OPTIONS];
    int count = 0;
    char *rest;
    const char *option = strtok_r(line, " ", &rest);
    for (; option && count < MAX_OPTIONS; option = strtok_r(NULL, " ", &rest))
        options[count++] = option;
    const nvrtcResult result = option ? NVRTC_ERROR_INVALID_OPTION
                                      : compiler->nvrtcCompileProgram(program, count, options);
    free(line);
    return result;
}

static char *fetch_log(const cuda_compiler *compiler, nvrtcProgram program)
{
    size_t size = 0;
    compiler->nvrtcGetProgramLogSize(program, &size);
    char *const log = size > 1 ? calloc(size, 1) : NULL;
    if (log)
        compiler->nvrtcGetProgramLog(program, log);
    return log;
}

static nvrtcResult fetch_cubin(const cuda_compiler *compiler, nvrtcProgram program,
                               device_binary *cubin)
{
    const nvrtcResult result = compiler->nvrtcGetCUBINSize(program, &cubin->size);
    if (result != NVRTC_SUCCESS)
        return result;
    cubin->data = malloc(cubin->size);
    return cubin->data ? compiler->nvrtcGetCUBIN(program, cubin->data) : NVRTC_ERROR_OUT_OF_MEMORY;
}

fwy_job_status cuda_compile(const cuda_compiler *compiler, const char *text, const char *defines,
                            device_binary *cubin, char **log, fwy_reason *reason)
{
    open_builtins(compiler);
    nvrtcProgram program;
    nvrtcResult result = compiler->nvrtcCreateProgram(&program, text, NULL, 0, NULL, NULL);
    DEVICE_TRY(check(compiler, result, reason));
    result = compile(compiler, program, defines);
    if (result == NVRTC_SUCCESS)
        result = fetch_cubin(compiler, program, cubin);
    else if (result != NVRTC_ERROR_OUT_OF_MEMORY)
        *log = fetch_log(compiler, program);
    compiler->nvrtcDestroyProgram(&program);
    return check(compiler, result, reason);
}
