/* The launches that decode zstd frames. They take the place of another format's one. */
#ifndef FALLWAY_GPU_TILES_ZSTD_H
#define FALLWAY_GPU_TILES_ZSTD_H

#include "gpu/gpu.h"

/* As many frames as have room for their tables in 48 KiB of local memory. */
#define SEQUENCE_THREADS 16
#define ZSTD_KERNEL_COUNT 4

typedef struct zstd_launcher {
    gpu_kernel *kernels[ZSTD_KERNEL_COUNT];
    uint64_t piece_size; /* in plain bytes; one more tile may go past it */
    gpu_ref literals;
    gpu_ref sequences;
} zstd_launcher;

/* `plain_size` is that of the whole job. */
void zstd_open(gpu_job *gpu, const gpu_program *program, uint64_t plain_size, bool is_resident,
               zstd_launcher *self);

/* `tiles` are the five arguments that finish_tiles takes. */
void zstd_launch(gpu_job *gpu, const zstd_launcher *self, const gpu_argument *tiles,
                 uint64_t count);

#endif
