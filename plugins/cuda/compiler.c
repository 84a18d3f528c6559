/* At run time this compiles straight to machine code, which spares the driver's own compiler, and
 * works with a driver of the same major version that is older than NVRTC. */
#include "cuda/compiler.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/nvrtc_search.h"
#include "support/util.h"

#define NEWEST_NVRTC 13
#define OLDEST_NVRTC 12
#define MAX_ARCHITECTURES 128
#define MAX_OPTIONS 64
/* Fused multiply-adds would round differently from the other backends. */
#define FIXED_OPTIONS "--std=c++17 --fmad=false"

/* ---- Opening -------------------------------------------------------------------------------- */

static bool bind_library(cuda_compiler *compiler, const char *path)
{
    static const char *const names[] = {NVRTC_FUNCTIONS(SYMBOL_NAME)};
    void *const library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    int major = 0;
    int minor = 0;
    Dl_info found;
    if (!library || cuda_bind(library, names, COUNT_OF(names), compiler) ||
        compiler->nvrtcVersion(&major, &minor) != NVRTC_SUCCESS ||
        !dladdr((void *)compiler->nvrtcVersion, &found))
        return false;
    compiler->file = found.dli_fname;
    compiler->target = (cuda_target){.compiler_version = major * 1000 + minor * 10};
    return true;
}

/* Aims at the nearest architecture whose code a device of this one can run, if there is any. */
static bool aim(cuda_compiler *compiler, uint32_t architecture, bool is_ptx)
{
    int count = 0;
    int supported[MAX_ARCHITECTURES];
    if (compiler->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > MAX_ARCHITECTURES ||
        compiler->nvrtcGetSupportedArchs(supported) != NVRTC_SUCCESS)
        return false;
    cuda_target *const best = &compiler->target;
    for (int index = 0; index < count; index++) {
        const cuda_target each = {(uint32_t)supported[index], is_ptx, best->compiler_version};
        if (cuda_target_suits_device(each, architecture) && each.architecture > best->architecture)
            *best = each;
    }
    snprintf(compiler->description, sizeof compiler->description, "NVRTC %d.%d %s%u " FIXED_OPTIONS,
             CUDA_MAJOR(best->compiler_version), CUDA_MINOR(best->compiler_version),
             cuda_target_prefix(*best), best->architecture);
    return best->architecture != 0;
}

fwy_job_status cuda_compiler_open(cuda_compiler *compiler, const char *path, uint32_t architecture,
                                  bool is_ptx, fwy_reason *reason)
{
    if (!bind_library(compiler, path))
        return job_fail(reason, FWY_JOB_DECLINED, "%s cannot be loaded as NVRTC", path);
    if (!aim(compiler, architecture, is_ptx) || compiler->target.architecture != architecture)
        return job_fail(reason, FWY_JOB_DECLINED, "%s cannot compile for sm_%u", path,
                        architecture);
    return FWY_JOB_OK;
}

typedef struct compiler_search {
    cuda_compiler *compiler;
    uint32_t architecture;
    int unfit_version; /* of one that was found, but does not know the device */
} compiler_search;

static bool accept_compiler(const char *path, void *context)
{
    compiler_search *const search = context;
    if (!bind_library(search->compiler, path))
        return false;
    search->unfit_version = search->compiler->target.compiler_version;
    return aim(search->compiler, search->architecture, false);
}

fwy_job_status cuda_compiler_find(cuda_compiler *compiler, int driver_version,
                                  uint32_t architecture, fwy_reason *reason)
{
    const int newest = (int)min_u64(NEWEST_NVRTC, (uint64_t)CUDA_MAJOR(driver_version));
    compiler_search search = {compiler, architecture};
    for (int major = newest; major >= OLDEST_NVRTC; major--) {
        if (nvrtc_search(major, accept_compiler, &search))
            return FWY_JOB_OK;
    }
    if (search.unfit_version) {
        COPY_TEXT(reason->remedy, "install an NVRTC that knows this GPU: 12 for those before "
                                  "sm_75, the latest for new ones");
        return job_fail(reason, FWY_JOB_DECLINED, "NVRTC %d.%d cannot compile for sm_%u",
                        CUDA_MAJOR(search.unfit_version), CUDA_MINOR(search.unfit_version),
                        architecture);
    }
    snprintf(reason->remedy, sizeof reason->remedy,
             "install NVRTC %d with pip, conda or the CUDA Toolkit, or set CUDA_HOME to the "
             "toolkit's folder",
             newest);
    return job_fail(reason, FWY_JOB_DECLINED,
                    "this driver's NVRTC, libnvrtc.so.%d, is not installed", newest);
}

/* ---- Compiling ------------------------------------------------------------------------------ */

/* NVRTC asks the loader for its companion library by name alone, which fails if its folder is off
 * the loader's path, unless that library is already open. */
static void open_builtins(const cuda_compiler *compiler)
{
    const char *const slash = strrchr(compiler->file, '/');
    if (!slash)
        return;
    const int version = compiler->target.compiler_version;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - compiler->file),
             compiler->file, CUDA_MAJOR(version), CUDA_MINOR(version));
    dlopen(path, RTLD_LAZY | RTLD_LOCAL);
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
    if (asprintf(&line, "-arch=%s%u " FIXED_OPTIONS " %s", cuda_target_prefix(compiler->target),
                 compiler->target.architecture, defines) < 0)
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

static nvrtcResult fetch_code(const cuda_compiler *compiler, nvrtcProgram program,
                              device_binary *code)
{
    const bool is_ptx = compiler->target.is_ptx;
    const nvrtcResult result = is_ptx ? compiler->nvrtcGetPTXSize(program, &code->size)
                                      : compiler->nvrtcGetCUBINSize(program, &code->size);
    if (result != NVRTC_SUCCESS)
        return result;
    code->data = malloc(code->size);
    if (!code->data)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    return is_ptx ? compiler->nvrtcGetPTX(program, code->data)
                  : compiler->nvrtcGetCUBIN(program, code->data);
}

fwy_job_status cuda_compile(const cuda_compiler *compiler, const char *text, const char *defines,
                            device_binary *code, char **log, fwy_reason *reason)
{
    open_builtins(compiler);
    nvrtcProgram program;
    nvrtcResult result = compiler->nvrtcCreateProgram(&program, text, NULL, 0, NULL, NULL);
    DEVICE_TRY(check(compiler, result, reason));
    result = compile(compiler, program, defines);
    if (result == NVRTC_SUCCESS)
        result = fetch_code(compiler, program, code);
    else if (result != NVRTC_ERROR_OUT_OF_MEMORY)
        *log = fetch_log(compiler, program);
    compiler->nvrtcDestroyProgram(&program);
    return check(compiler, result, reason);
}
