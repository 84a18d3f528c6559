/*
 * What an operation's GPU driver sees of a device, whether CUDA or OpenCL is underneath.
 *
 * Errors stick. After the first one, every function here does nothing and returns zeros, and the
 * job ends with that error. So a driver checks only where it is about to use a value that came
 * back, and has nothing to clean up: the job's memory is freed, and its queues drained, for it.
 *
 * Work is queued in order on one compute queue. Only gpu_read and gpu_wait block.
 */
#ifndef FALLWAY_GPU_GPU_H
#define FALLWAY_GPU_GPU_H

#include "common/job.h"

/* One job on one device. */
typedef struct gpu_job gpu_job;

typedef struct gpu_traits {
    bool is_cuda;
    bool is_cpu;           /* OpenCL on a CPU */
    uint32_t architecture; /* CUDA's compute capability, such as 90; 0 under OpenCL */
    uint32_t compute_units;
    uint32_t max_group_size;
    uint32_t local_memory; /* the most bytes that one group can have */
} gpu_traits;

const gpu_traits *gpu_device(const gpu_job *gpu);

/* ---- Errors and progress -------------------------------------------------------------------- */

bool gpu_ok(const gpu_job *gpu);

/* Ends the job with a status of the driver's own, unless it has ended already. */
void gpu_fail(gpu_job *gpu, fwy_job_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reports progress and looks for cancellation. Returns gpu_ok. Keep launches below about 20 ms. */
bool gpu_continues(gpu_job *gpu, uint64_t done, uint64_t total);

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

/* Unzeroed memory that lasts until the job ends. It is pooled, so asking is cheap. */
gpu_ref gpu_scratch(gpu_job *gpu, uint64_t size);

/* The most that one more gpu_scratch is likely to get, within max_vram. */
uint64_t gpu_memory_left(gpu_job *gpu);

void gpu_zero(gpu_job *gpu, gpu_ref target, uint64_t size);
void gpu_copy(gpu_job *gpu, gpu_ref target, gpu_ref source, uint64_t size);

/* `data` may be reused as soon as this returns. */
void gpu_write(gpu_job *gpu, gpu_ref target, const void *data, uint64_t size);

/* Scratch memory that holds a copy of `data`. */
gpu_ref gpu_scratch_from(gpu_job *gpu, const void *data, uint64_t size);

/* Waits for the work queued so far, then fetches its result. Both return gpu_ok. */
bool gpu_read(gpu_job *gpu, void *data, gpu_ref source, uint64_t size);
bool gpu_wait(gpu_job *gpu);

/* A device copy of a span of host memory. Prepared memory is kept for later jobs, for as long as
 * there is room. */
gpu_ref gpu_side_input(gpu_job *gpu, const fwy_span *span);

/* How to make a driver's own tables from prepared memory. `build` fills a zeroed struct of `size`
 * bytes, which holds plain data and memory from gpu_keep. */
typedef struct gpu_derivation {
    size_t size;
    void (*build)(gpu_job *gpu, const void *prepared, uint64_t prepared_size, void *tables);
} gpu_derivation;

/* The tables for a span of prepared memory, kept like gpu_side_input's copy. NULL after an error.
 */
const void *gpu_derive(gpu_job *gpu, const fwy_span *prepared, const gpu_derivation *how);

/* Within `build`: device memory that lasts as long as the tables, filled from `data` unless that
 * is NULL. */
gpu_ref gpu_keep(gpu_job *gpu, const void *data, uint64_t size);

/* ---- Bulk data ------------------------------------------------------------------------------ */

/*
 * A flow lets a driver treat a span as device memory while it is still crossing the bus, so that
 * upload, kernels and download overlap. A resident span is used where it lies.
 *
 *     for (each piece) {
 *         gpu_flow_await(in, piece's end);
 *         launch kernels on the piece
 *         gpu_flow_deliver(out, bytes produced so far);
 *     }
 */
typedef struct gpu_flow {
    gpu_ref memory; /* where the span's first byte is on the device, at any alignment */
    uint64_t length;
    bool is_resident; /* nothing to overlap, so take pieces as large as suit the kernels */
} gpu_flow;

/* Neither returns NULL. */
gpu_flow *gpu_inflow(gpu_job *gpu, const fwy_span *span);
gpu_flow *gpu_outflow(gpu_job *gpu, const fwy_span *span);

/* Work queued from now on sees the first `end` bytes. Later bytes are already on their way. */
void gpu_flow_await(gpu_flow *in, uint64_t end);

/* The first `end` bytes are final once the work queued so far is done; they leave then. */
void gpu_flow_deliver(gpu_flow *out, uint64_t end);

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

/* Programs are told apart by source and the text of their defines. */
gpu_kernel *gpu_find_kernel(gpu_job *gpu, const gpu_program *program, const char *name);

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
    uint32_t dynamic_local_bytes; /* CUDA-only kernels: the size of their extern __shared__ array */
} gpu_grid;

void gpu_launch(gpu_job *gpu, gpu_kernel *kernel, gpu_grid grid, const gpu_argument *arguments,
                size_t count);

#define GPU_LAUNCH(gpu, kernel, grid, ...)                       \
    gpu_launch(gpu, kernel, grid, (gpu_argument[]){__VA_ARGS__}, \
               sizeof((gpu_argument[]){__VA_ARGS__}) / sizeof(gpu_argument))

/* Turns `count` u64 values into their exclusive prefix sums, in place, and puts the total after
 * them, so `values` has room for count + 1. */
void gpu_prefix_sum(gpu_job *gpu, gpu_ref values, uint64_t count);

/* ---- Tuning --------------------------------------------------------------------------------- */

#define GPU_MAX_CHOICES 6

/* A number whose best value depends on the device, such as the size of a group or a piece. A job
 * must give the same result under every choice. */
typedef struct gpu_tunable {
    const char *name;                  /* its key in the cache */
    uint64_t choices[GPU_MAX_CHOICES]; /* the default first; none is 0 */
} gpu_tunable;

/* The choice that won when this device was calibrated, or else the default. `tunable` is static. */
uint64_t gpu_tuned(gpu_job *gpu, const gpu_tunable *tunable);

/* ---- Operations ----------------------------------------------------------------------------- */

typedef struct gpu_operation {
    /* One job at a time. The job's status is the sticky one. */
    void (*run)(gpu_job *gpu, const fwy_job *job, fwy_job_result *result);
    uint32_t variants;
    /* Every program that `run` may ask for, so that tests can compile each with no GPU. */
    const gpu_program *programs;
    size_t program_count;
} gpu_operation;

extern const gpu_operation gpu_replace;
extern const gpu_operation gpu_tokenize;
extern const gpu_operation gpu_decompress_tiles;
extern const gpu_operation gpu_align;

#endif
