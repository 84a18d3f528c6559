/* What work costs on a backend: figures from calibration, which the cache keeps, refined by the
 * engine's real calls. */
#ifndef FALLWAY_DISPATCH_COSTS_H
#define FALLWAY_DISPATCH_COSTS_H

#include "backend/backend.h"
#include "dispatch/curve.h"

/* As stored. Changing it needs a new layout number in costs.c. */
typedef struct calibration {
    float start_seconds;                 /* to probe */
    float load_seconds[OPERATION_COUNT]; /* and to load each operation's kernels */
    float bus_rate;                      /* bytes a second to the device; 0 without one */
    curve curves[OPERATION_COUNT];       /* from host memory to host memory */
} calibration;

/* What a job's cost depends on. */
typedef struct job_shape {
    fwy_operation operation;
    uint32_t variant;
    uint64_t work;
    uint64_t resident_bytes; /* of its input and output, which need not cross the bus */
} job_shape;

typedef struct prediction {
    double seconds;       /* 0: there are no figures */
    double start_seconds; /* on top, if the backend is not running; less what waiting has cost */
} prediction;

prediction costs_predict(backend *self, const job_shape *job);

/* Seconds to bring that much back from the backend's device. */
double costs_transfer(backend *self, uint64_t size);

/* A job is warm if the backend also did the one before. */
void costs_observe(backend *self, const job_shape *job, double seconds, bool is_warm);

/* The job went elsewhere, where it will take `seconds_there`. */
void costs_pass_over(backend *self, const job_shape *job, double seconds_there);

/* Zeroes *figures if there are none. */
void costs_get_calibration(backend *self, calibration *figures);

/* For the device that the backend last ran on. It fails if there is a cache that will not keep
 * them; with `figures` NULL it only finds that out. */
fwy_status costs_save_calibration(backend *self, const calibration *figures);

void costs_free(backend *self);

#endif
