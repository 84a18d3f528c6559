/* The AVX2 backend's entry. Only the operations' folders are compiled for AVX2; this file, and all
 * that runs before its check, stays at the baseline instruction set. */
#include "common/util.h"
#include "cpu/operations.h"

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
    static const cpu_plugin plugin = {
        .name = "cpu-avx2",
        .api = "AVX2",
        .cpu_features = "avx2 bmi1 bmi2 popcnt",
        .operations =
            {
                [FWY_SLOT_REPLACE] = &cpu_replace,
                [FWY_SLOT_TOKENIZE] = &cpu_tokenize,
                [FWY_SLOT_DECOMPRESS_TILES] = &cpu_decompress_tiles,
                [FWY_SLOT_ALIGN] = &cpu_align,
            },
    };
    const char *const missing = missing_feature();
    if (missing) {
        COPY_TEXT(reason->remedy, "list the reference backend, which runs on any CPU");
        return explain(reason, FWY_JOB_DECLINED, "this CPU lacks %s", missing);
    }
    return cpu_backend_open(&plugin, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
