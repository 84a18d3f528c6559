/* Asking the reference for a second opinion: on input that a backend calls bad, and, under
 * `verify`, on samples of its answers. */
#ifndef FALLWAY_DISPATCH_RECHECK_H
#define FALLWAY_DISPATCH_RECHECK_H

#include "dispatch/run.h"

/* For the first slice in order. It never succeeds: either the input is bad, or the lane has failed.
 */
fwy_status recheck_complaint(task_run *run, const window_slice *rejected);

static inline bool recheck_applies(const task_run *run, const lane *worker)
{
    return worker->backend->settings->verify > 0 && !worker->backend->is_reference &&
           !run_is_pinned(run);
}

/* Earns a share of the time that the backend has worked. */
void recheck_credit(const task_run *run, const lane *worker, uint64_t nanoseconds);

/* While a sample is due, makes slices end in varied places. */
void recheck_vary_limits(const task_run *run, const lane *worker, slice_bounds *bounds);

/* If the time for it has been earned, compares the start of the first slice in order with the
 * reference's answer, and fails the lane if they differ. Says whether that covered all of it. */
fwy_status recheck_answer(task_run *run, const window_slice *answered, bool *is_covered);

#endif
