/* The plain values that pass between an operation's driver, the GPU layer and a device table. */
#ifndef FALLWAY_GPU_TYPES_H
#define FALLWAY_GPU_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gpu_traits {
    bool is_cuda;
    bool is_cpu;           /* OpenCL on a CPU */
    uint32_t architecture; /* NVIDIA's compute capability, such as 90; otherwise 0 */
    uint32_t compute_units;
    uint32_t max_group_size;
    uint32_t local_memory; /* the most bytes that one group can have */
} gpu_traits;

/* ---- Memory --------------------------------------------------------------------------------- */

/* A place in device memory. An allocation starts on a multiple of 128 bytes, and GPU_SLACK more
 * bytes can be read after its end, so a kernel may load the aligned vectors round any span. */
typedef struct gpu_ref {
    uint64_t handle;
    uint64_t offset;
} gpu_ref;

#define GPU_SLACK 64

static inline gpu_ref gpu_at(gpu_ref base, uint64_t offset)
{
    return (gpu_ref){base.handle, base.offset + offset};
}

/* A job's main input or output on the device. Parts of it may still be on their way. */
typedef struct gpu_bulk_span {
    gpu_ref memory; /* where the span's first byte is, at any alignment */
    uint64_t length;
    bool is_resident; /* nothing is transferred, so take pieces as large as suit the kernels */
} gpu_bulk_span;

/* ---- Kernels -------------------------------------------------------------------------------- */

/* Kernel text, embedded by the build: FOLDER/NAME.cl or .cu becomes gpu_source_NAME. Its own
 * #include "..." lines are expanded, and portable.cl comes before it. */
typedef struct gpu_source {
    const char *name;
    const char *text;
    bool is_cuda_only;
} gpu_source;

/* What is compiled at once, on first use. */
typedef struct gpu_program {
    const gpu_source *source;
    const char *defines; /* such as "-DLANES=16 -DGLOBAL_MODE"; may be NULL */
} gpu_program;

typedef struct gpu_kernel gpu_kernel;

typedef struct gpu_argument {
    enum {
        GPU_ARGUMENT_BUFFER,
        GPU_ARGUMENT_SPAN,
        GPU_ARGUMENT_VALUE
    } kind;
    gpu_ref memory;
    const void *value;
    size_t size;
} gpu_argument;

/* For a parameter `GLOBAL T *name`; the reference's offset must be 0. */
#define GPU_BUFFER(ref) ((gpu_argument){.kind = GPU_ARGUMENT_BUFFER, .memory = (ref)})
/* For a parameter `SPAN(T, name)`, at any offset that is aligned for T. */
#define GPU_SPAN(ref) ((gpu_argument){.kind = GPU_ARGUMENT_SPAN, .memory = (ref)})
/* For a struct passed by value. */
#define GPU_STRUCT(object) \
    ((gpu_argument){.kind = GPU_ARGUMENT_VALUE, .value = &(object), .size = sizeof(object)})
#define GPU_U32(number) GPU_STRUCT((uint32_t){number})
#define GPU_I32(number) GPU_STRUCT((int32_t){number})
#define GPU_U64(number) GPU_STRUCT((uint64_t){number})

typedef struct gpu_grid {
    uint64_t groups; /* 0 launches nothing */
    uint32_t group_size;
} gpu_grid;

/* ---- Tuning --------------------------------------------------------------------------------- */

#define GPU_MAX_CHOICES 6

/* A number whose best value depends on the device, such as the size of a group or a piece. A job
 * must give the same result under every choice. */
typedef struct gpu_tunable {
    const char *name;                  /* its key in the cache */
    uint64_t choices[GPU_MAX_CHOICES]; /* the default first; none is 0 */
} gpu_tunable;

#endif
