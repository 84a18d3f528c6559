/* What the OpenCL probe and the device table share. */
#ifndef FALLWAY_OPENCL_OPENCL_DEVICE_H
#define FALLWAY_OPENCL_OPENCL_DEVICE_H

#include <CL/cl.h>
#include <pthread.h>

#include "gpu/device.h"

/* Some compilers print warnings to the application's standard error, so there are none. */
#define OPENCL_FIXED_OPTIONS "-cl-std=CL1.2 -w"

typedef struct opencl_device {
    gpu_device base;
    cl_device_id id;
    bool is_nvidia; /* NVIDIA's own driver, whatever the device */
    cl_context context;
    cl_command_queue allocation_queue; /* for the commands that allocating memory needs */
    pthread_mutex_t launch_lock;       /* a kernel holds one set of arguments for all threads */
} opencl_device;

extern const device_table opencl_table;

fwy_job_status opencl_check(fwy_reason *reason, cl_int error, const char *function);

/* Calls a function that returns an error code, and turns that into a status and a reason. */
#define OPENCL(reason, function, ...) opencl_check(reason, function(__VA_ARGS__), #function)

#endif
