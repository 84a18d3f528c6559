/* Backends with `required = on`. While one is unusable, each operation that lists it fails, even
 * for a job that would have gone elsewhere. A section with several devices needs one of them. */
#ifndef FALLWAY_DISPATCH_REQUIRED_H
#define FALLWAY_DISPATCH_REQUIRED_H

#include "dispatch/run.h"

/* Starts those that are not known to work. The devices in run->lost_backends do not count, and
 * run->fallback says why, if there are any. */
fwy_status required_check(task_run *run);

fwy_status required_fail(const backend *unusable, const fallback *why);

static inline bool required_applies(const task_run *run)
{
    return !run_is_pinned(run) &&
           call_settings(run->call)->operations[run->task->operation->id].required;
}

#endif
