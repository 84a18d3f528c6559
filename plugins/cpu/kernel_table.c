/* Gives each operation's driver its part of the table that the probe chose. */
#include "cpu/kernel_table.h"

#include "common/islands_job.h"
#include "common/tiles_job.h"

static const cpu_kernel_table *kernels_of(const cpu_backend *backend)
{
    return CONTAINER_OF(backend->plugin, const cpu_kernel_table, plugin);
}

static fwy_job_status run_replace(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    return replace_run(backend, &kernels_of(backend)->replace, job, result);
}

static fwy_job_status run_tokenize(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    if (is_islands_job(job))
        return islands_run(backend->host, job, result);
    return tokenize_run(backend, &kernels_of(backend)->tokenize, job, result);
}

static fwy_job_status run_tiles(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    if (job->variant == FWY_TILES_STREAM)
        return inflate_run(backend->host, kernels_of(backend)->inflate, job, result);
    return tiles_run(backend, &kernels_of(backend)->tiles, job, result);
}

static fwy_job_status run_align(cpu_backend *backend, const fwy_job *job, fwy_job_result *result)
{
    return align_run(backend, &kernels_of(backend)->align, job, result);
}

const cpu_operation cpu_replace = {.run = run_replace, .variants = EVERY_REPLACE_VARIANT};

const cpu_operation cpu_tokenize = {
    .run = run_tokenize,
    .variants = TOKENIZE_VARIANTS | ISLAND_VARIANTS,
};

const cpu_operation cpu_decompress_tiles = {
    .run = run_tiles,
    .variants = EVERY_TILES_VARIANT | FWY_VARIANT_BIT(FWY_TILES_STREAM),
};

const cpu_operation cpu_align = {.run = run_align, .variants = ALL_ALIGN_VARIANTS};
