/* A replace on one GPU backend, with the reference behind it, through the public API. */
#ifndef FALLWAY_TESTS_GPU_FALLBACK_H
#define FALLWAY_TESTS_GPU_FALLBACK_H

#include "support/support.h"

typedef struct gpu_trial {
    fwy_engine *engine;
    fwy_report *report; /* of the latest call */
    size_t lines;       /* of input: several MiB, unless a test lowers it */
} gpu_trial;

/* Slices are small, so that a fault can come midway. `setting` is one more, or NULL. */
gpu_trial trial_open(const char *setting);
void trial_close(const gpu_trial *self);

/* Makes the call, checks its result, and returns the backend that finished it. */
const char *trial_call(const gpu_trial *self);

/* The report's entry for test_backend() with that outcome, or NULL. */
const fwy_report_entry *trial_find(const gpu_trial *self, fwy_outcome outcome);

/* Checks that the reference finished the call, and why. */
void trial_falls_back(const gpu_trial *self, fwy_outcome outcome, const char *reason);

fwy_backend_info trial_info(const gpu_trial *self, bool start);

#endif
