/* What a stand-in device answers: what the real reference plugin computes, or a part of it, or
 * something wrong. None of this takes virtual time. Every span is in host memory. */
#ifndef FALLWAY_TESTS_SIMULATION_ANSWERS_H
#define FALLWAY_TESTS_SIMULATION_ANSWERS_H

#include <fallway/plugin.h>

#include "config/settings.h"

/* A job that may be changed. */
typedef struct job_copy {
    fwy_job job;
    fwy_span inputs[FWY_JOB_MAX_INPUTS];
    fwy_span outputs[FWY_JOB_MAX_OUTPUTS];
} job_copy;

void job_copy_init(job_copy *self, const fwy_job *original);

/* Loads the real reference plugin from the engine's folders, unless that has been done. */
void answers_load_reference(const settings *configured);

ComputeBackend *answers_probe_reference(void);

fwy_job_status answer_whole(ComputeBackend *reference, fwy_slot slot, const fwy_job *job,
                            fwy_job_result *result);

/* Stops at some place where the ABI allows it. */
fwy_job_status answer_part(ComputeBackend *reference, fwy_slot slot, const fwy_job *job,
                           fwy_job_result *result);

/* Changes a right answer to one that cannot be right. */
void answer_spoil(fwy_slot slot, const fwy_job *job, fwy_job_result *result);

/* Changes it to one that only the reference can tell from right. False if there is none. */
bool answer_falsify(fwy_slot slot, const fwy_job *job, const fwy_job_result *result);

#endif
