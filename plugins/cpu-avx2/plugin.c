/* The plugin's entry, which checks the processor and chooses a table of kernels. Only the kernels
 * are compiled for wide vectors, so that the plugin can load, and decline, on any x86-64 processor.
 */
#include "cpu-avx2/kernels.h"
#include "cpu-avx512/kernels.h"
#include "support/util.h"

typedef enum instruction_set {
    SET_AVX2,
    SET_AVX512_AMD,
    SET_AVX512_INTEL,
    SET_COUNT
} instruction_set;

static const char *const set_names[SET_COUNT] = {"avx2", "avx512-amd", "avx512-intel"};
static cpu_kernel_table tables[SET_COUNT];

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

/* This leaves out Intel's first cores with AVX-512, which slow down when they run it. */
static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
}

static void make_tables(void)
{
    for (instruction_set set = 0; set < SET_COUNT; set++) {
        tables[set] = avx2_kernels;
        if (set != SET_AVX2 && has_avx512())
            avx512_widen_table(&tables[set], set == SET_AVX512_INTEL);
    }
}

/* Returns SET_COUNT for a name that is none of theirs. */
static instruction_set choose_set(const char *name)
{
    if (!name || !*name)
        return !has_avx512()             ? SET_AVX2
               : __builtin_cpu_is("amd") ? SET_AVX512_AMD
                                         : SET_AVX512_INTEL;
    instruction_set set = 0;
    while (set < SET_COUNT && strcasecmp(name, set_names[set]) != 0)
        set++;
    return set;
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    const char *const wanted = host->setting(host, "option.kernels");
    const char *const missing = missing_feature();
    if (missing) {
        COPY_TEXT(reason->remedy, "list the reference backend, which runs on any CPU");
        return job_fail(reason, FWY_JOB_DECLINED, "this CPU lacks %s", missing);
    }
    const instruction_set set = choose_set(wanted);
    if (set == SET_COUNT)
        return job_fail(reason, FWY_JOB_BAD_INPUT,
                        "option.kernels must be avx2, avx512-amd or avx512-intel, not '%s'",
                        wanted);
    if (set != SET_AVX2 && !has_avx512()) {
        COPY_TEXT(reason->remedy, "remove option.kernels");
        return job_fail(reason, FWY_JOB_DECLINED, "this CPU lacks AVX-512 with VBMI2");
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    return cpu_backend_open(&tables[set].plugin, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
