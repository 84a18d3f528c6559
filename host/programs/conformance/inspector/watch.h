/* The fwy_host that an inspected plugin gets, and what it sees of each job's progress reports and
 * of its answer to cancelling. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_WATCH_H
#define FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_WATCH_H

#include "programs/conformance/ledger.h"

typedef struct watching_host {
    fwy_host table;
    const fwy_host *real;
    atomic_bool has_device;
} watching_host;

void watching_host_init(watching_host *self, const fwy_host *real);

/* Something that a job must do every so often. Times are in nanoseconds. */
typedef struct recurring_duty {
    _Atomic uint64_t count;
    _Atomic uint64_t latest;
    _Atomic uint64_t longest_gap;
} recurring_duty;

typedef struct watched_job {
    fwy_job job; /* for the plugin */
    const watching_host *host;
    const fwy_job *real_job; /* with no host_context in a replay, of which the host knows nothing */
    uint64_t cancel_at;      /* as in inspector_orders; set these two after watch_begin */
    bool stalls;

    uint64_t start;
    recurring_duty asks;
    recurring_duty changes; /* reports with new numbers */
    _Atomic uint64_t reports;
    _Atomic uint64_t done;
    _Atomic uint64_t total;
    _Atomic uint64_t cancelled_since;
    _Atomic uint64_t changes_since_cancel;
    atomic_bool has_prepared;
} watched_job;

void watch_begin(watched_job *self, const watching_host *host, const fwy_job *real_job);

/* Returns the rule that the job broke, if any, and the time that shows it. */
job_lapse watch_end(watched_job *self, fwy_job_status status, bool is_huge, uint64_t *time);

#endif
