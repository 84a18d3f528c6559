/* The GPU layer over one device table, with the test in the places of both the host and the
 * operation's driver. */
#ifndef FALLWAY_TESTS_GPU_RIG_H
#define FALLWAY_TESTS_GPU_RIG_H

#include "gpu/backend.h"

typedef struct gpu_rig {
    fwy_host host;
    ComputeBackend *backend;
    gpu_shared *shared;
    const fwy_resident_table *resident;
    const fwy_retain_table *retain;
    char max_vram[24];
    bool is_cancelled;
    uint64_t job_flags;
    fwy_job_result result;

    /* A cache of one entry: the one whose key has "CACHED" in it. */
    device_binary cached;
    unsigned stores;
} gpu_rig;

typedef void rig_driver(gpu_job *gpu, const fwy_job *job, void *context);

/* The layer reads this clock and no other. Each reading also moves it on a little. */
void rig_advance_clock(uint64_t microseconds);

/* Probes the plugin. `max_vram` is 0 for no limit. */
fwy_job_status rig_start(gpu_rig *self, uint64_t max_vram);
void rig_stop(gpu_rig *self);

/* Runs one job. Either span may be NULL. */
fwy_job_status rig_run(gpu_rig *self, rig_driver *driver, void *context, const fwy_span *input,
                       const fwy_span *output);

/* The resident table's copy. */
fwy_job_status rig_copy(gpu_rig *self, const fwy_span *source, const fwy_span *target);

#endif
