/* The values of a device's tunables. They come from the host's cache, where calibration.c puts
 * them. */
#ifndef FALLWAY_GPU_TUNING_H
#define FALLWAY_GPU_TUNING_H

#include <pthread.h>

#include "gpu/device.h"

#define GPU_MAX_TUNABLES 32

typedef struct gpu_tuned_value {
    const gpu_tunable *tunable;
    uint64_t value;
    uint64_t retune_size; /* the least input that is worth tuning on again */
} gpu_tuned_value;

/* What all jobs share. A tunable keeps the index that it gets on first use. */
typedef struct gpu_tuning {
    const fwy_host *host;
    const gpu_device *device;
    pthread_mutex_t lock;
    gpu_tuned_value values[GPU_MAX_TUNABLES];
} gpu_tuning;

/* What one run of a job has chosen. A value holds for the whole run, whatever other jobs learn. */
typedef struct gpu_choices {
    gpu_tuning *tuning;
    uint64_t values[GPU_MAX_TUNABLES]; /* by index; 0 until the run asks, unless it is on trial */
} gpu_choices;

uint64_t gpu_choices_get(gpu_choices *self, const gpu_tunable *tunable);

gpu_tuned_value gpu_tuning_get(gpu_tuning *self, size_t index);

/* Sets a value, here and in the host's cache. */
void gpu_tuning_store(gpu_tuning *self, size_t index, uint64_t value, uint64_t retune_size);

/* Goes back to the default, here and in the host's cache. */
void gpu_tuning_reset(gpu_tuning *self, size_t index);

#endif
