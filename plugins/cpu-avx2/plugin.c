/* The plugin's entry, which checks the processor and chooses a table of kernels. Only the
 * operations' folders beside this file are compiled for AVX2, so that the plugin can load, and
 * decline, on any x86-64 processor. */
#include "cpu-avx2/kernels.h"
#include "support/util.h"

/* The compiler's checks cover the operating system's support for the wide registers too. */
static const char *missing_feature(void)
{
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2"))
        return "AVX2";
    if (!__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2"))
        return "BMI";
    if (!__builtin_cpu_supports("popcnt"))
        return "POPCNT";
    return NULL;
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    const char *const missing = missing_feature();
    if (missing) {
        COPY_TEXT(reason->remedy, "list the reference backend, which runs on any CPU");
        return job_fail(reason, FWY_JOB_DECLINED, "this CPU lacks %s", missing);
    }
    return cpu_backend_open(&avx2_kernels.plugin, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
