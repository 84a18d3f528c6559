/* What the bundled plugins share about a replace job. */
#ifndef FALLWAY_COMMON_REPLACE_JOB_H
#define FALLWAY_COMMON_REPLACE_JOB_H

#include <fallway/plugin/replace.h>

#define ONE_PASS_REPLACE_VARIANTS                                              \
    (FWY_VARIANT_BIT(FWY_REPLACE_LITERAL) | FWY_VARIANT_BIT(FWY_REPLACE_SET) | \
     FWY_VARIANT_BIT(FWY_REPLACE_CHARACTERS))
#define EVERY_REPLACE_VARIANT (ONE_PASS_REPLACE_VARIANTS | FWY_VARIANT_BIT(FWY_REPLACE_SEQUENCE))

/* The bytes of input 0 that come before the job's offset 0. */
static inline uint64_t replace_job_context(const fwy_job *job)
{
    const fwy_replace_character_params *const params = job->params;
    return job->variant == FWY_REPLACE_CHARACTERS ? params->context : 0;
}

#endif
