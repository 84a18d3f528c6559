/* The reference backend: plain scalar C on one thread. It defines the right answer to every job,
 * so it shares no algorithm with the others, and it serves CPUs that they cannot. */
#include "reference/operations.h"

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    static const cpu_plugin plugin = {
        .name = "reference",
        .api = "C11",
        .cpu_features = "",
        .operations =
            {
                [FWY_SLOT_REPLACE] = &reference_replace,
                [FWY_SLOT_TOKENIZE] = &reference_tokenize,
                [FWY_SLOT_DECOMPRESS_TILES] = &reference_decompress_tiles,
                [FWY_SLOT_ALIGN] = &reference_align,
            },
    };
    return cpu_backend_open(&plugin, host, backend, reason);
}

const fwy_plugin fwy_plugin_entry = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};
