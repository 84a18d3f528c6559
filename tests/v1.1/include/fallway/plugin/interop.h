/*
 * Optional: exchanging device memory with the application, which holds tensors of its own on the
 * device, while the backend stays in a worker that can be killed.
 *
 * The application's side makes *shared* memory, and passes its descriptor to the backend. Data is
 * copied on the device between the application's tensors and that memory, so a backend never maps a
 * tensor. A plugin may offer either side without the other; data then travels through host memory.
 */
#ifndef FALLWAY_PLUGIN_INTEROP_H
#define FALLWAY_PLUGIN_INTEROP_H

#include <fallway/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Names a device to every process, however each one numbers its devices. */
typedef struct fwy_device_uuid {
    uint8_t bytes[16];
} fwy_device_uuid;

/* ---- The backend's side --------------------------------------------------------------------- */

/* A table of ComputeBackend.extension, for a backend that has the resident table too. */
#define FWY_IMPORT_TABLE "fallway.import"
#define FWY_IMPORT_REVISION 1

/* No span reaches into this many bytes at the end of imported memory, so kernels may read ahead. */
#define FWY_IMPORT_SLACK 256

typedef struct fwy_import_table {
    fwy_device_uuid uuid;

    /* Maps all `size` bytes of shared memory on this device as a resident buffer, which
     * fwy_resident_table.free unmaps. Unless it `is_writable`, a kernel that writes to it must
     * fault. The host closes the descriptor. Threads and failure: as for an operation. */
    fwy_job_status (*import)(ComputeBackend *self, int descriptor, uint64_t size, bool is_writable,
                             uint64_t *handle, fwy_reason *reason);
} fwy_import_table;

/* ---- The application's side ----------------------------------------------------------------- */

/* Owned by the plugin, from open until close. Embed it in a struct to keep state beside it. */
typedef struct fwy_interop_device {
    fwy_device_uuid uuid;
    uint64_t total_memory;
} fwy_interop_device;

typedef struct fwy_interop_memory {
    void *address;   /* in the application, aligned to 256 bytes */
    uint64_t size;   /* at least what was asked for */
    uint64_t handle; /* the plugin's own */
    bool is_shared;
} fwy_interop_memory;

typedef enum fwy_interop_direction {
    FWY_INTEROP_ON_DEVICE = 0,
    FWY_INTEROP_TO_DEVICE = 1,
    FWY_INTEROP_TO_HOST = 2
} fwy_interop_direction;

typedef struct fwy_interop_copy {
    fwy_interop_direction direction;
    void *target;
    const void *source;
    uint64_t size;   /* at least 1 */
    bool is_ordered; /* after the work that is queued on `stream` */
    void *stream;    /* the application's, as the device's API names it */
} fwy_interop_copy;

/*
 * This runs in the application, with no probe, and is loaded only once a caller has named the
 * device. So it launches no kernel, and leaves each thread's current device as it was. Any number
 * of threads may call it at once. FWY_JOB_NO_MEMORY means that the device is full.
 */
typedef struct fwy_interop_table {
    uint32_t struct_size;

    /* `ordinal` is the number by which the application knows the device. */
    fwy_job_status (*open)(uint32_t ordinal, fwy_interop_device **device, fwy_reason *reason);
    /* Called once all its memory has been freed. */
    void (*close)(fwy_interop_device *device);

    /* The host sets `size`, to at least 1, and `is_shared`. */
    fwy_job_status (*allocate)(fwy_interop_device *device, fwy_interop_memory *memory,
                               fwy_reason *reason);
    /* The application may still have work queued on memory that is not shared: wait for it. */
    void (*free)(fwy_interop_device *device, const fwy_interop_memory *memory);

    /* Makes a descriptor of shared memory for fwy_import_table.import. The host closes it. */
    fwy_job_status (*share)(fwy_interop_device *device, const fwy_interop_memory *memory,
                            int *descriptor, fwy_reason *reason);

    /* Returns once the copy is done. */
    fwy_job_status (*copy)(fwy_interop_device *device, const fwy_interop_copy *copy,
                           fwy_reason *reason);
} fwy_interop_table;

#define FWY_INTEROP_SYMBOL "fwy_interop_entry"

/* Define this in the plugin that is named as the kind of device is: "cuda" or "rocm". */
__attribute__((visibility("default"))) extern const fwy_interop_table fwy_interop_entry;

#ifdef __cplusplus
}
#endif

#endif
