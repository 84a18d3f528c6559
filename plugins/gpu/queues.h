/* One job's queues on the device. */
#ifndef FALLWAY_GPU_QUEUES_H
#define FALLWAY_GPU_QUEUES_H

#include "gpu/status.h"

typedef struct gpu_queues {
    gpu_device *device;
    device_queues *handle;
    gpu_status *status;    /* of the job that is using them */
    device_queue compute;  /* the queue that takes its kernels */
    bool has_compute_work; /* that has not been waited for */
} gpu_queues;

/* Returns gpu_status_ok. gpu_queues_close follows either way. */
bool gpu_queues_open(gpu_queues *self, gpu_device *device, gpu_status *status);
void gpu_queues_close(gpu_queues *self);

/* Waits for a queue even after an error, since its work may still use the job's memory. */
void gpu_queues_drain(gpu_queues *self, device_queue queue);

/* Calls a function of the device table unless there has been an error. Returns gpu_status_ok. */
#define QUEUE_CALL(queues, function, ...)                                                \
    (gpu_status_ok((queues)->status) &&                                                  \
     gpu_status_accept((queues)->status,                                                 \
                       (queues)->device->table->function((queues)->handle, __VA_ARGS__), \
                       &(queues)->handle->reason))

/* The same, for a function that adds work to the compute queue. */
#define QUEUE_COMPUTE_CALL(queues, function, ...) \
    ((queues)->has_compute_work = true,           \
     QUEUE_CALL(queues, function, (queues)->compute, __VA_ARGS__))

#endif
