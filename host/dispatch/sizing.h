/* How large each slice is, and who in a team is worth giving slices to. Both rest on the speed that
 * each backend has shown. */
#ifndef FALLWAY_DISPATCH_SIZING_H
#define FALLWAY_DISPATCH_SIZING_H

#include "dispatch/run.h"

/* Sets a new lane's size limit and depth. */
void sizing_open(const task_run *run, lane *opened);

/* Whether anyone could be waiting for the lane's slices to end, so that they must be short. */
bool sizing_is_timed(const task_run *run, const lane *taker);

/* Completes the bounds of the lane's next slice. */
void sizing_set_limits(const task_run *run, const lane *taker, slice_bounds *bounds);

void sizing_learn(task_run *run, const window_slice *answered);

/* After a slice that did not fit the device: returns whether a smaller one is worth a try. */
bool sizing_shrink(const window_slice *too_large);

/* Deactivates the lanes that would slow their team down. */
void sizing_trim_team(task_run *run);

#endif
