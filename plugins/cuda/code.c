#include "cuda/code.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

fwy_job_status cuda_wanted_code(const fwy_host *host, cuda_code_origin *origin, fwy_reason *reason)
{
    const char *const text = host->setting(host, "option.kernels");
    if (!text || !*text || strcasecmp(text, "auto") == 0)
        *origin = CUDA_CODE_AUTO;
    else if (strcasecmp(text, "embedded") == 0)
        *origin = CUDA_CODE_EMBEDDED;
    else if (strcasecmp(text, "nvrtc") == 0)
        *origin = CUDA_CODE_NVRTC;
    else
        return job_fail(reason, FWY_JOB_BAD_INPUT,
                        "option.kernels must be auto, embedded or nvrtc, not '%s'", text);
    return FWY_JOB_OK;
}

static bool choose_embedded(cuda_device *self, const fwy_host *host, fwy_reason *reason)
{
    self->embedded = cuda_embedded_choose(cuda_embedded_codes, self->driver.version,
                                          self->base.traits.architecture, reason);
    if (!self->embedded)
        return false;
    self->base.has_prebuilt_programs = true;
    const cuda_target target = self->embedded->target;
    char message[128];
    snprintf(message, sizeof message, "using the embedded code for %s%u, from NVRTC %d.%d",
             cuda_target_prefix(target), target.architecture, CUDA_MAJOR(target.compiler_version),
             CUDA_MINOR(target.compiler_version));
    host->log(host, FWY_PLUGIN_LOG_INFO, message);
    return true;
}

static fwy_job_status choose_compiler(cuda_device *self, const fwy_host *host, fwy_reason *reason)
{
    DEVICE_TRY(cuda_compiler_find(&self->compiler, self->driver.version,
                                  self->base.traits.architecture, reason));
    COPY_TEXT(self->base.compiler, self->compiler.description);
    char message[PATH_MAX];
    snprintf(message, sizeof message, "using the compiler %s", self->compiler.file);
    host->log(host, FWY_PLUGIN_LOG_INFO, message);
    return FWY_JOB_OK;
}

static fwy_job_status choose_either(cuda_device *self, const fwy_host *host, fwy_reason *reason)
{
    fwy_reason no_code = {.message = ""};
    fwy_reason no_compiler = {.message = ""};
    if (choose_embedded(self, host, &no_code) ||
        choose_compiler(self, host, &no_compiler) == FWY_JOB_OK)
        return FWY_JOB_OK;
    COPY_TEXT(reason->remedy, no_compiler.remedy);
    return job_fail(reason, FWY_JOB_DECLINED, "%s, and %s", no_code.message, no_compiler.message);
}

fwy_job_status cuda_choose_code(cuda_device *self, const fwy_host *host, cuda_code_origin origin,
                                fwy_reason *reason)
{
    if (origin == CUDA_CODE_AUTO)
        return choose_either(self, host, reason);
    if (origin == CUDA_CODE_NVRTC)
        return choose_compiler(self, host, reason);
    if (choose_embedded(self, host, reason))
        return FWY_JOB_OK;
    COPY_TEXT(reason->remedy, "remove option.kernels, so that NVRTC may be used");
    return FWY_JOB_DECLINED;
}
