/*
 * What an operation's GPU driver sees of a device, whether CUDA or OpenCL is underneath.
 *
 * The first error ends the job. After it, every function here does nothing and returns zeros. So a
 * driver checks only where it is about to use a value that came back, and it has nothing to clean
 * up: the layer drains the job's queues and frees its memory.
 *
 * A job's work runs in the order in which it was queued. Several jobs run at once, each on its own
 * thread, so a driver keeps no state of its own between calls.
 */
#ifndef FALLWAY_GPU_GPU_H
#define FALLWAY_GPU_GPU_H

#include "common/job.h"
#include "gpu/types.h"

/* One job on one device. */
typedef struct gpu_job gpu_job;

const gpu_traits *gpu_device_traits(const gpu_job *gpu);

/* For a driver that has work for the host's threads. */
const fwy_host *gpu_host(const gpu_job *gpu);

/* The choice that won when this device was calibrated, or else the default. `tunable` is static. */
uint64_t gpu_tuned(gpu_job *gpu, const gpu_tunable *tunable);

/* ---- Errors and progress -------------------------------------------------------------------- */

bool gpu_ok(const gpu_job *gpu);

/* Ends the job with a status of the driver's own, unless it has ended already. */
void gpu_fail(gpu_job *gpu, fwy_job_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reports progress and looks for cancellation. Returns gpu_ok. Each call tells the host that the
 * job is alive, so never make it while merely waiting for the device. */
bool gpu_continues(gpu_job *gpu, uint64_t done, uint64_t total);

/* The same with no new figures, in the form that a table builder's build_progress takes. */
bool gpu_build_continues(void *gpu);

/* ---- Memory --------------------------------------------------------------------------------- */

/* Unzeroed memory that lasts until the job ends. It is pooled, so asking is cheap. */
gpu_ref gpu_scratch(gpu_job *gpu, uint64_t size);

/* Scratch memory that holds a copy of `data`. */
gpu_ref gpu_scratch_from(gpu_job *gpu, const void *data, uint64_t size);

/* The most that one more gpu_scratch is likely to get, within max_vram. */
uint64_t gpu_memory_left(gpu_job *gpu);

void gpu_zero(gpu_job *gpu, gpu_ref target, uint64_t size);
void gpu_copy(gpu_job *gpu, gpu_ref target, gpu_ref source, uint64_t size);

/* `data` may be reused as soon as this returns. */
void gpu_write(gpu_job *gpu, gpu_ref target, const void *data, uint64_t size);

/* Both wait for the work queued so far, and return gpu_ok. The first then fetches a result. */
bool gpu_read(gpu_job *gpu, void *data, gpu_ref source, uint64_t size);
bool gpu_wait(gpu_job *gpu);

/* ---- Tables that outlive a job -------------------------------------------------------------- */

/* A device copy of a span of host memory, which kernels only read. A copy of prepared memory stays
 * for later jobs, for as long as there is room. */
gpu_ref gpu_side_input(gpu_job *gpu, const fwy_span *span);

/* How to make a driver's own tables from prepared memory. `build` fills a zeroed struct of `size`
 * bytes, which holds plain data and memory from gpu_table_memory. */
typedef struct gpu_table_builder {
    size_t size;
    void (*build)(gpu_job *gpu, const void *prepared, uint64_t prepared_size, void *tables);
} gpu_table_builder;

/* The tables for a span of prepared memory. They are built on first use, and stay as a side input's
 * copy does. Returns NULL after an error. */
const void *gpu_tables(gpu_job *gpu, const fwy_span *prepared, const gpu_table_builder *builder);

/* For use within `build`: a device copy of `data` that lasts as long as the tables. */
gpu_ref gpu_table_memory(gpu_job *gpu, const void *data, uint64_t size);

/* ---- The main input and output -------------------------------------------------------------- */

/*
 * A driver treats these spans as device memory while they are still being transferred, so that
 * upload, kernels and download overlap. A resident span is used where it lies.
 *
 *     for (each piece) {
 *         gpu_await_input(in, piece's end);
 *         launch kernels on the piece
 *         gpu_send_output(out, bytes produced so far);
 *     }
 */

/* Neither returns NULL. */
gpu_bulk_span *gpu_open_input(gpu_job *gpu, const fwy_span *span);
gpu_bulk_span *gpu_open_output(gpu_job *gpu, const fwy_span *span);

/* Work queued from now on sees the first `end` bytes. Later bytes are already on their way. */
void gpu_await_input(gpu_bulk_span *in, uint64_t end);

/* Sends the first `end` bytes to the host, once the work queued so far is done. */
void gpu_send_output(gpu_bulk_span *out, uint64_t end);

/* ---- Kernels -------------------------------------------------------------------------------- */

/* Programs are told apart by their source and the text of their defines. */
gpu_kernel *gpu_find_kernel(gpu_job *gpu, const gpu_program *program, const char *name);

void gpu_launch(gpu_job *gpu, gpu_kernel *kernel, gpu_grid grid, const gpu_argument *arguments,
                size_t count);

#define GPU_LAUNCH(gpu, kernel, grid, ...)                       \
    gpu_launch(gpu, kernel, grid, (gpu_argument[]){__VA_ARGS__}, \
               sizeof((gpu_argument[]){__VA_ARGS__}) / sizeof(gpu_argument))

/* Comes before each launch, or short run of launches, that may keep the device busy for a
 * millisecond or more. It keeps the queue short and lets jobs with shorter launches have their
 * turn. `work` is in any unit, and `speed` is roughly how much of it one compute unit of a fast GPU
 * does in a microsecond. */
void gpu_pace(gpu_job *gpu, uint64_t work, uint64_t speed);

/* The most work that one launch should have, in the same terms. It is less once the job has met
 * another on the device. */
uint64_t gpu_launch_work(const gpu_job *gpu, uint64_t speed);

/* Turns `count` u64 values into their exclusive prefix sums, in place, and puts the total after
 * them, so `values` has room for count + 1. */
void gpu_prefix_sum(gpu_job *gpu, gpu_ref values, uint64_t count);

extern const gpu_program gpu_prefix_sum_program;

/* ---- Operations ----------------------------------------------------------------------------- */

typedef struct gpu_operation {
    /* The job's status is that of its first error. The layer may run a job more than once. */
    void (*run)(gpu_job *gpu, const fwy_job *job, fwy_job_result *result);
    uint32_t variants;
    /* Every program that `run` may ask for, so that the build can compile each with no GPU. */
    const gpu_program *programs;
    size_t program_count;
} gpu_operation;

extern const gpu_operation gpu_replace;
extern const gpu_operation gpu_tokenize;
extern const gpu_operation gpu_decompress_tiles;
extern const gpu_operation gpu_align;
extern const gpu_operation gpu_excerpts;

#endif
