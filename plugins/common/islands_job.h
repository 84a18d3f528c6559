/* The variants of plugin/tokenize_islands.h, word for word, on one thread. The host has faster ways
 * to normalise text in its own memory, so a CPU gets these jobs only to check a device's answer or
 * to redo its work. */
#ifndef FALLWAY_COMMON_ISLANDS_JOB_H
#define FALLWAY_COMMON_ISLANDS_JOB_H

#include <fallway/plugin/tokenize_islands.h>

#define ISLAND_VARIANTS (FWY_VARIANT_BIT(FWY_TOKENIZE_SURVEY) | FWY_VARIANT_BIT(FWY_TOKENIZE_EDIT))

static inline bool is_islands_job(const fwy_job *job)
{
    return FWY_VARIANT_BIT(job->variant) & ISLAND_VARIANTS;
}

fwy_job_status islands_run(const fwy_host *host, const fwy_job *job, fwy_job_result *result);

#endif
