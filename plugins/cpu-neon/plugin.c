/* The plugin for 64-bit Arm, where every processor has NEON. Its kernels are those of cpu-avx2,
 * compiled through SIMDe. */
#include "cpu-avx2/kernels.h"

static cpu_kernel_table neon_kernels;

static void make_table(void)
{
    neon_kernels = avx2_kernels;
    neon_kernels.plugin.name = "cpu-neon";
    neon_kernels.plugin.api = "NEON";
    neon_kernels.plugin.cpu_features = "neon";
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_table);
    return cpu_backend_open(&neon_kernels.plugin, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
