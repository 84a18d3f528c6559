/* Asking the reference for a second opinion: on input that a backend calls bad, and, under
 * `verify`, on samples of its answers. */
#ifndef FALLWAY_DISPATCH_RECHECK_H
#define FALLWAY_DISPATCH_RECHECK_H

#include "dispatch/run.h"

/* A slice as the reference answered it. */
typedef struct recheck {
    call call;
    fallback fallback;
    contents input; /* if the source is on a device */
    contents output;
    run run;
    slice slice;
    fwy_job_status answer;
    bool is_taken;
} recheck;

/* Never succeeds: either the input is bad, or the backend has failed. */
fwy_status recheck_complaint(run *doubted, const slice *rejected);

bool recheck_applies(const run *checked);

/* If the time for it has been earned, has the reference answer the start of the next slice. Sets
 * the limit for that slice either way. */
fwy_status recheck_sample(run *checked, recheck *sample, uint64_t *limit);

/* Whether the sample vouches for all of the answer. */
bool recheck_covers(const recheck *sample, const slice *answered);

/* Sets the run back if the backend's answer differs from the sample. */
fwy_status recheck_compare(run *checked, const recheck *sample, const slice *answered);

void recheck_end(recheck *sample);

/* Earns a share of the time that the backend has worked. */
void recheck_credit(run *checked, uint64_t nanoseconds);

#endif
