/* Which backends work on a run, from moment to moment. */
#ifndef FALLWAY_DISPATCH_LANES_H
#define FALLWAY_DISPATCH_LANES_H

#include "dispatch/run.h"

void lanes_begin(task_run *run);

/* Opens and activates the lanes that should work now. Fails once every backend has been tried. */
fwy_status lanes_choose(task_run *run);

/* Of the active lanes in workers, the one that should get the next slice, or NULL if all have
 * enough. A slice that `is_first` in order is always taken. */
lane *lanes_least_busy_worker(task_run *run, bool is_first);

/* The active lane in this process, or NULL. */
lane *lanes_active_local(task_run *run);

/* Closes a lane that has no slices left, for the reason in run->fallback. Returns whether the run
 * can go on. */
fwy_status lane_fail(task_run *run, lane *failed);

/* Closes the lanes that are still open, and counts their work. `status` is the run's. */
void lanes_end(task_run *run, fwy_status status);

/* Enters in the call's report, the backend's counters and the log why a backend did not do the
 * work. */
void lanes_record_fallback(call *call, fwy_operation operation, backend *tried,
                           const fallback *why_not);

#endif
