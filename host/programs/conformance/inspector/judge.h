/* Judging one job's answer by the reference's, wherever each of them chose to stop. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_JUDGE_H
#define FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_JUDGE_H

#include "programs/conformance/ledger.h"

typedef struct answered_job {
    fwy_slot slot;
    const fwy_job *job; /* all its spans are in host memory */
    fwy_job_status status;
    const fwy_job_result *result;
} answered_job;

/* Writes to `fault` only if the answer is wrong. */
void judge_answer(ComputeBackend *reference, const answered_job *given,
                  char fault[LEDGER_MESSAGE_SIZE]);

#endif
