/* The programs and kernels of a device, which all jobs share. A program is compiled, or taken from
 * the plugin or the host's cache, by the first job that wants it. */
#ifndef FALLWAY_GPU_PROGRAMS_H
#define FALLWAY_GPU_PROGRAMS_H

#include "gpu/progress.h"
#include "gpu/queues.h"

typedef struct gpu_programs {
    const fwy_host *host;
    gpu_device *device;
    gpu_monitor monitor;
    struct gpu_loaded_program *loaded;
} gpu_programs;

/* Returns NULL after an error. */
gpu_kernel *gpu_programs_find_kernel(gpu_programs *self, const gpu_program *program,
                                     const char *name, gpu_progress *progress);
void gpu_programs_close(gpu_programs *self);

void gpu_kernel_launch(const gpu_kernel *kernel, gpu_queues *queues, gpu_grid grid,
                       const gpu_argument *arguments, size_t count);

/* Returns what the compiler is given for a source, for free(), or NULL if memory runs out. */
char *gpu_source_text(const gpu_source *source);

#endif
