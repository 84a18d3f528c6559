/*
 * The device table: all that differs between CUDA and OpenCL.
 *
 * A function that fails puts its message in the device's `reason`. Any status but
 * FWY_JOB_FAILED leaves the device fit for more work.
 */
#ifndef FALLWAY_GPU_DEVICE_H
#define FALLWAY_GPU_DEVICE_H

#include "gpu/gpu.h"

#define DEVICE_MAX_ARGUMENTS 32

/* Each runs its work in order, at the same time as the others. */
typedef enum device_queue {
    QUEUE_COMPUTE,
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

typedef struct device_function {
    void *handle;
    uint32_t dynamic_local_limit; /* the most that it has been allowed so far */
} device_function;

typedef struct device device;

typedef struct device_table {
    const char *name;
    const char *cache_scope;

    /* Bracket every use of the device, on whichever thread. May be NULL. */
    fwy_job_status (*enter)(device *self);
    void (*leave)(device *self);
    void (*close)(device *self);

    /* The memory is ready for any queue when this returns. */
    fwy_job_status (*allocate)(device *self, uint64_t size, uint64_t *handle);
    void (*free)(device *self, uint64_t handle);
    /* NULL where the API cannot tell. */
    fwy_job_status (*free_memory)(device *self, uint64_t *size);

    fwy_job_status (*allocate_pinned)(device *self, uint64_t size, pinned_memory *memory);
    void (*free_pinned)(device *self, pinned_memory memory);
    /* Makes whole pages of the host's as good as pinned memory, if it can. Transfers then name
     * them by pinned->data, which may be another address for the same pages. */
    bool (*pin)(device *self, void *data, uint64_t size, bool is_writable, pinned_memory *pinned);
    void (*unpin)(device *self, pinned_memory pinned, uint64_t size);

    /* These only queue their work. `data` is pinned, and sizes are never 0. */
    fwy_job_status (*zero)(device *self, gpu_ref target, uint64_t size);
    fwy_job_status (*copy)(device *self, gpu_ref target, gpu_ref source, uint64_t size);
    fwy_job_status (*upload)(device *self, device_queue queue, gpu_ref target, const void *data,
                             uint64_t size);
    fwy_job_status (*download)(device *self, device_queue queue, void *data, gpu_ref source,
                               uint64_t size);
    fwy_job_status (*launch)(device *self, device_function *function, gpu_grid grid,
                             const gpu_argument *arguments, size_t count);

    /* Points *event, which starts as NULL and may be reused, at the present end of a queue. */
    fwy_job_status (*record)(device *self, device_queue queue, device_event *event);
    /* Holds back a queue's later work until the event. */
    fwy_job_status (*follow)(device *self, device_queue queue, device_event event);
    /* Once it says done, the host and every queue see what the work before the event wrote. */
    fwy_job_status (*poll)(device *self, device_event event, bool *is_done);
    void (*free_event)(device *self, device_event event);
    fwy_job_status (*wait)(device *self, device_queue queue);

    /* Compiles and loads a program. `binary` may stay empty. The compiler's complaints, if any,
     * come back in *log, for free(). */
    fwy_job_status (*build)(device *self, const char *text, const char *defines,
                            device_module *module, device_binary *binary, char **log);
    /* `defines` are those that the binary was built with. */
    fwy_job_status (*load)(device *self, device_binary binary, const char *defines,
                           device_module *module);
    void (*unload)(device *self, device_module module);
    fwy_job_status (*find_function)(device *self, device_module module, const char *name,
                                    device_function *function);
    /* May be NULL. */
    void (*free_function)(device *self, device_function function);
} device_table;

/* The first member of each API's own struct. */
struct device {
    const device_table *table;
    gpu_traits traits;
    fwy_device_info info;
    uint64_t max_allocation;
    char identity[256]; /* model, architecture and driver version */
    char compiler[256]; /* its version and fixed options */
    fwy_reason reason;
};

typedef struct device_kind {
    size_t size; /* of the API's own struct */
    const device_table *table;
    /* Fills a zeroed struct for the device that the settings name. `close` follows either way. */
    fwy_job_status (*start)(device *self, const fwy_host *host);
} device_kind;

/* The whole of a GPU plugin's probe. */
fwy_job_status gpu_backend_open(const device_kind *kind, const fwy_host *host,
                                ComputeBackend **backend, fwy_reason *reason);

/* Reads a setting that is a decimal number. *number is left alone if it is unset. */
fwy_job_status gpu_number_setting(const fwy_host *host, const char *key, uint64_t *number,
                                  fwy_reason *reason);

/* What the compiler is given for a source, for free(). NULL if memory runs out. */
char *gpu_source_text(const gpu_source *source);

/* Returns from the calling function unless `expression` is FWY_JOB_OK. */
#define DEVICE_TRY(expression)                      \
    do {                                            \
        const fwy_job_status tried_ = (expression); \
        if (tried_ != FWY_JOB_OK)                   \
            return tried_;                          \
    } while (0)

#endif
