#ifndef FALLWAY_OPENCL_OPENCL_DEVICE_H
#define FALLWAY_OPENCL_OPENCL_DEVICE_H

#include <CL/cl.h>

#include "gpu/device.h"

/* Some compilers print warnings to the application's standard error, so there are none. */
#define OPENCL_FIXED_OPTIONS "-cl-std=CL1.2 -w"

#define OPENCL_MAX_WATCHED 256

typedef struct opencl_device {
    device base;
    cl_device_id id;
    bool is_nvidia; /* NVIDIA's own driver, whatever the device */
    cl_context context;
    cl_command_queue queues[QUEUE_COUNT];
    cl_event watched[OPENCL_MAX_WATCHED]; /* commands that are not yet known to have succeeded */
    cl_uint watched_count;
} opencl_device;

extern const device_table opencl_table;

fwy_job_status opencl_check(opencl_device *self, cl_int error, const char *function);

/* Calls a function that returns an error code, and turns that into a status and a reason. */
#define OPENCL(self, function, ...) opencl_check(self, function(__VA_ARGS__), #function)

#endif
