/*
 * The device table: all that differs between CUDA and OpenCL.
 *
 * Functions that take the device may be called from several threads at once, and explain a failure
 * in `reason`. A set of queues belongs to one job at a time, and holds its own reason. Any status
 * but FWY_JOB_FAILED leaves the device fit for more work.
 */
#ifndef FALLWAY_GPU_DEVICE_H
#define FALLWAY_GPU_DEVICE_H

#include <fallway/plugin/interop.h>

#include "common/job.h"
#include "gpu/types.h"

#define DEVICE_MAX_ARGUMENTS 32

/* Each queue runs its work in order, at the same time as the others. */
typedef enum device_queue {
    QUEUE_COMPUTE,
    QUEUE_BACKGROUND, /* for long kernels, on a device that has priorities */
    QUEUE_UPLOAD,
    QUEUE_DOWNLOAD,
    QUEUE_COUNT
} device_queue;

/* Host memory that the device reaches at full speed. */
typedef struct pinned_memory {
    uint8_t *data;
    void *handle;
} pinned_memory;

/* A compiled program, as the cache holds it. `data` is given to free(). */
typedef struct device_binary {
    void *data;
    size_t size;
} device_binary;

/* The API's own handles. */
typedef void *device_event;
typedef void *device_module;
typedef void *device_function;

typedef struct device_table device_table;

/* The first member of each API's own struct for a device. */
typedef struct gpu_device {
    const device_table *table;
    gpu_traits traits;
    fwy_device_info info;
    uint64_t max_allocation;
    bool has_priorities; /* the groups of other queues start before those of QUEUE_BACKGROUND */
    bool has_prebuilt_programs; /* so it uses neither a compiler nor the cache */
    char identity[256];         /* model, architecture and driver version */
    char compiler[256];         /* its version and fixed options */
} gpu_device;

/* The first member of each API's own struct for one queue of each kind. */
typedef struct device_queues {
    gpu_device *device;
    fwy_reason reason;
} device_queues;

struct device_table {
    const char *name;
    const char *cache_scope;
    size_t device_size; /* of the API's own structs */
    size_t queues_size;

    void (*close)(gpu_device *self);
    /* These bracket every use of the device on a thread; `leave` follows only a success. Both may
     * be NULL. */
    fwy_job_status (*enter)(gpu_device *self, fwy_reason *reason);
    void (*leave)(gpu_device *self);

    /* The memory is ready for any queue when this returns. */
    fwy_job_status (*allocate)(gpu_device *self, uint64_t size, uint64_t *handle,
                               fwy_reason *reason);
    void (*free)(gpu_device *self, uint64_t handle);
    /* NULL where the API cannot tell. */
    fwy_job_status (*free_memory)(gpu_device *self, uint64_t *size, fwy_reason *reason);

    /* For memory that the application shares, as in fwy_import_table. All three may be NULL, and
     * the others are used only once `identify` has returned true. */
    bool (*identify)(gpu_device *self, fwy_device_uuid *uuid);
    fwy_job_status (*import)(gpu_device *self, int descriptor, uint64_t size, bool is_writable,
                             uint64_t *handle, fwy_reason *reason);
    void (*drop_import)(gpu_device *self, uint64_t handle, uint64_t size);

    fwy_job_status (*allocate_pinned)(gpu_device *self, uint64_t size, pinned_memory *memory,
                                      fwy_reason *reason);
    void (*free_pinned)(gpu_device *self, pinned_memory memory);
    /* Makes whole pages of the host's as good as pinned memory, if it can. Transfers then name
     * them by pinned->data, which may be another address for the same pages. */
    bool (*pin)(gpu_device *self, void *data, uint64_t size, bool is_writable,
                pinned_memory *pinned);
    void (*unpin)(gpu_device *self, pinned_memory pinned, uint64_t size);

    /* Compiles and loads a program. `binary` may stay empty. The compiler's complaints, if any,
     * come back in *log, for free(). */
    fwy_job_status (*build)(gpu_device *self, const char *text, const char *defines,
                            device_module *module, device_binary *binary, char **log,
                            fwy_reason *reason);
    /* `defines` are those that the binary was built with. */
    fwy_job_status (*load)(gpu_device *self, device_binary binary, const char *defines,
                           device_module *module, fwy_reason *reason);
    /* Takes the place of those two on a device that has prebuilt programs. Otherwise may be NULL.
     */
    fwy_job_status (*load_prebuilt)(gpu_device *self, const char *source_name, const char *defines,
                                    device_module *module, fwy_reason *reason);
    void (*unload)(gpu_device *self, device_module module);
    fwy_job_status (*find_function)(gpu_device *self, device_module module, const char *name,
                                    device_function *function, fwy_reason *reason);
    /* May be NULL. */
    void (*free_function)(gpu_device *self, device_function function);

    /* Fills a struct that is zeroed but for its device. `close_queues` follows either way. */
    fwy_job_status (*open_queues)(device_queues *self);
    void (*close_queues)(device_queues *self);

    /* These only queue their work. `data` is pinned, and sizes are never 0. */
    fwy_job_status (*zero)(device_queues *self, device_queue queue, gpu_ref target, uint64_t size);
    fwy_job_status (*copy)(device_queues *self, device_queue queue, gpu_ref target, gpu_ref source,
                           uint64_t size);
    fwy_job_status (*upload)(device_queues *self, device_queue queue, gpu_ref target,
                             const void *data, uint64_t size);
    fwy_job_status (*download)(device_queues *self, device_queue queue, void *data, gpu_ref source,
                               uint64_t size);
    fwy_job_status (*launch)(device_queues *self, device_queue queue, device_function function,
                             gpu_grid grid, const gpu_argument *arguments, size_t count);

    /* Points *event, which starts as NULL and may be reused, at the present end of a queue. */
    fwy_job_status (*record)(device_queues *self, device_queue queue, device_event *event);
    /* Holds back a queue's later work until the event. */
    fwy_job_status (*follow)(device_queues *self, device_queue queue, device_event event);
    /* Once it says done, the host and every queue see what the work before the event wrote. */
    fwy_job_status (*poll)(device_queues *self, device_event event, bool *is_done);
    void (*free_event)(device_queues *self, device_event event);
    fwy_job_status (*wait)(device_queues *self, device_queue queue);
};

/* Fills a struct that is zeroed but for its table, for the device that the settings name. The
 * table's `close` follows either way. */
typedef fwy_job_status device_start_fn(gpu_device *self, const fwy_host *host, fwy_reason *reason);

/* Returns from the calling function unless `expression` is FWY_JOB_OK. */
#define DEVICE_TRY(expression)                      \
    do {                                            \
        const fwy_job_status tried_ = (expression); \
        if (tried_ != FWY_JOB_OK)                   \
            return tried_;                          \
    } while (0)

#endif
