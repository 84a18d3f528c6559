/* The GPU layer over one device table, with the test in the places of both the host and the
 * operation's driver. */
#ifndef FALLWAY_TESTS_GPU_RIG_H
#define FALLWAY_TESTS_GPU_RIG_H

#include <stdatomic.h>

#include "gpu/backend.h"

/* What the host knows of one job. Other threads may use the atomic members while it runs. */
typedef struct rig_watch {
    atomic_bool is_cancelled;
    atomic_bool is_preparing;
    atomic_uint_least64_t reports;
    uint64_t stale_reports; /* whose figures were no higher than those before */
    uint64_t total;
    fwy_job_result result;
} rig_watch;

typedef struct gpu_rig {
    fwy_host host;
    ComputeBackend *backend;
    gpu_shared *shared;
    const fwy_resident_table *resident;
    const fwy_retain_table *retain;
    char max_vram[24];
    uint64_t job_flags;
    rig_watch watch; /* of the jobs that bring none of their own */

    /* A cache of one entry: the one whose key has "CACHED" in it. */
    device_binary cached;
    unsigned stores;
} gpu_rig;

typedef void rig_driver(gpu_job *gpu, const fwy_job *job, void *context);

/* The layer reads this clock and no other. Each of its readings also moves it on a little. Returns
 * the time. */
uint64_t rig_advance_clock(uint64_t microseconds);

/* Probes the plugin. `max_vram` is 0 for no limit. */
fwy_job_status rig_start(gpu_rig *self, uint64_t max_vram);
void rig_stop(gpu_rig *self);

/* Runs one job. Either span may be NULL. */
fwy_job_status rig_run(gpu_rig *self, rig_driver *driver, void *context, const fwy_span *input,
                       const fwy_span *output);

/* The resident table's copy. */
fwy_job_status rig_copy(gpu_rig *self, const fwy_span *source, const fwy_span *target);

/* The same two, for jobs that run at once. */
fwy_job_status rig_run_watched(gpu_rig *self, rig_watch *watch, rig_driver *driver, void *context,
                               const fwy_span *input, const fwy_span *output);
fwy_job_status rig_copy_watched(gpu_rig *self, rig_watch *watch, const fwy_span *source,
                                const fwy_span *target);

#endif
