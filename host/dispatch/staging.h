/* Giving a slice's data to its backend, and taking its output back. */
#ifndef FALLWAY_DISPATCH_STAGING_H
#define FALLWAY_DISPATCH_STAGING_H

#include "dispatch/run.h"

/* Whether the host has to copy the source for the lane, piece by piece. */
bool staging_copies_input(const task_run *run, const lane *worker);

/* Whether the first slice in order can write straight to the target. */
bool staging_writes_in_place(const task_run *run, const lane *worker);

/* If the target is on the device, makes it large enough for the slice. */
fwy_status staging_make_device_room(task_run *run, const window_slice *next);

/* These two make the slice's request. One that `is_first` follows what the target holds. */
fwy_status staging_prepare_inputs(task_run *run, window_slice *next);
fwy_status staging_prepare_outputs(task_run *run, window_slice *next, bool is_first);

/* Whether the bytes after the outputs that the host supplied are untouched. */
bool staging_guards_hold(const window_slice *answered);

/* Adds output 0 to the target. */
fwy_status staging_deliver(task_run *run, const window_slice *committed);

#endif
