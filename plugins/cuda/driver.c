/* Opens libcuda. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/libraries.h"
#include "support/util.h"

#define DRIVER_LIBRARY "libcuda.so.1"
#define OLDEST_DRIVER 12000
#define UPGRADE_REMEDY "install NVIDIA driver 525 or later"

const char *cuda_bind(void *library, const char *const *names, size_t count, void *functions)
{
    for (size_t index = 0; index < count; index++) {
        void *const function = dlsym(library, names[index]);
        if (!function)
            return names[index];
        memcpy((char *)functions + index * sizeof function, &function, sizeof function);
    }
    return NULL;
}

/* The API gives only the CUDA version. The driver's own is in its file's name. */
static void find_release(cuda_driver *driver)
{
    static const char stem[] = "libcuda.so.";
    Dl_info found;
    char path[PATH_MAX];
    const char *name = NULL;
    if (dladdr((void *)driver->cuInit, &found) && realpath(found.dli_fname, path))
        name = strstr(path, stem);
    if (name && strchr(name + strlen(stem), '.'))
        COPY_TEXT(driver->release, name + strlen(stem));
    else
        snprintf(driver->release, sizeof driver->release, "for CUDA %d.%d",
                 CUDA_MAJOR(driver->version), CUDA_MINOR(driver->version));
}

fwy_job_status cuda_driver_open(cuda_driver *driver, fwy_reason *reason)
{
    static const char *const names[] = {CUDA_FUNCTIONS(SYMBOL_NAME)};
    void *const library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        COPY_TEXT(reason->remedy, "if this machine has an NVIDIA GPU, install its driver");
        return job_fail(reason, FWY_JOB_DECLINED, "no NVIDIA driver: %s", dlerror());
    }
    driver->library = library;
    const char *const missing = cuda_bind(library, names, COUNT_OF(names), driver);
    if (missing) {
        COPY_TEXT(reason->remedy, UPGRADE_REMEDY);
        return job_fail(reason, FWY_JOB_DECLINED, "the NVIDIA driver is too old: it lacks %s",
                        missing);
    }
    if (driver->cuDriverGetVersion(&driver->version) != CUDA_SUCCESS) {
        COPY_TEXT(reason->remedy, "take the CUDA Toolkit's stubs folder off the library path");
        return job_fail(reason, FWY_JOB_DECLINED, DRIVER_LIBRARY " is not a working driver");
    }
    if (driver->version < OLDEST_DRIVER) {
        COPY_TEXT(reason->remedy, UPGRADE_REMEDY);
        return job_fail(reason, FWY_JOB_DECLINED,
                        "the NVIDIA driver is too old: it runs CUDA %d.%d, and %d.0 is needed",
                        CUDA_MAJOR(driver->version), CUDA_MINOR(driver->version),
                        CUDA_MAJOR(OLDEST_DRIVER));
    }
    find_release(driver);
    return FWY_JOB_OK;
}
