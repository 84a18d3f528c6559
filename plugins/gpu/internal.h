/* What the files that implement gpu.h share. */
#ifndef FALLWAY_GPU_INTERNAL_H
#define FALLWAY_GPU_INTERNAL_H

#include <time.h>

#include "gpu/device.h"
#include "support/util.h"

/* ---- pool.c: device memory ------------------------------------------------------------------ */

/* One allocation. It is on its owner's list, or the pool's. */
typedef struct block {
    struct block *next;
    struct block *next_held; /* in the list of every block */
    uint64_t handle;
    uint64_t size;
    uint64_t idle_since;
} block;

typedef struct pool {
    block *held;
    block *idle; /* the most recently used first */
    uint64_t held_bytes;
    uint64_t idle_bytes;
    uint64_t peak_bytes; /* the most in use at once */
    uint64_t limit;      /* max_vram */
    uint64_t device_free;
    uint64_t device_free_expires;
} pool;

/* Adds a block with room for `size` bytes to an owner's list. Its handle is 0 after an error. */
gpu_ref pool_take(gpu_job *gpu, uint64_t size, block **owner);

/* Takes back a list of blocks, which no queued work may use by the next pool_take. */
void pool_give_back(gpu_job *gpu, block **owner);

/* What could be had by giving up every idle block and evictable table. */
uint64_t pool_available(gpu_job *gpu);

/* Frees the blocks that have been idle for long. */
void pool_trim(gpu_job *gpu);
void pool_close(gpu_job *gpu);

/* A resident buffer's handle is the address of its block. */
static inline block *resident_block(uint64_t handle)
{
    return (block *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static inline gpu_ref resident_memory(const fwy_span *span)
{
    return (gpu_ref){resident_block(span->buffer->resident)->handle, span->offset};
}

/* ---- kept.c: what is derived from prepared memory ------------------------------------------- */

typedef struct kept kept;

/* Gives the pool the least recently used entry that this job does not need, if there is one. */
bool kept_evict(gpu_job *gpu);
uint64_t kept_evictable_bytes(const gpu_job *gpu);
void kept_forget(gpu_job *gpu, uint64_t identity);
void kept_close(gpu_job *gpu);

/* ---- pins.c: the host's memory, registered with the driver ---------------------------------- */

/* Memory is pinned in pieces of this size, and one transfer must not cross from one to the next. */
#define PIN_SIZE (16 * MIB)

typedef struct pins {
    struct pinned_buffer *buffers;
    uint64_t bytes;
    uint64_t limit;
} pins;

/* Pins the piece of `buffer` that holds `offset` until this job ends at least. Returns the
 * address to transfer that byte by, or NULL if it cannot. */
uint8_t *pins_cover(gpu_job *gpu, const fwy_memory *memory, uint64_t offset);
void pins_forget(gpu_job *gpu, uint64_t identity);
void pins_close(gpu_job *gpu);

/* ---- bus.c: large transfers ----------------------------------------------------------------- */

#define LANE_LEGS 8
#define BUS_DELIVERIES 16

/* Host memory on its way to or from the device. */
typedef struct transfer {
    gpu_flow flow;
    gpu_job *gpu;
    struct transfer *next;
    uint8_t *host;
    const fwy_memory *buffer; /* what `host` points into, or NULL if it cannot be pinned */
    uint64_t issued;          /* bytes that have been queued */
    uint64_t ready;           /* of an upload, bytes awaited; of a download, bytes delivered */
    uint64_t booked;          /* of a download, bytes handed to the bus */
    bool is_upload;
} transfer;

/* One queued copy: part of a transfer. */
typedef struct leg {
    const transfer *transfer;
    uint64_t start;
    uint64_t size;
    bool is_bounced;
    pinned_memory bounce;
    device_event done;
} leg;

/* The legs under way in one direction: a ring, in which the counts only grow. */
typedef struct lane {
    leg legs[LANE_LEGS];
    uint64_t started;
    uint64_t finished;
} lane;

/* The first `end` bytes of a download may leave once the compute queue reaches `computed`. */
typedef struct delivery {
    transfer *transfer;
    uint64_t end;
    device_event computed;
} delivery;

typedef struct bus {
    lane up;
    lane down;
    delivery deliveries[BUS_DELIVERIES];
    uint64_t deliveries_booked;
    uint64_t deliveries_issued;
    device_event computed;
} bus;

/* Each of these keeps every transfer moving for as long as it has to wait. */

/* Holds back the compute queue until the first `end` bytes have arrived. */
void bus_await_upload(transfer *upload, uint64_t end);
/* Sends off what has been delivered, once the work queued so far is done. */
void bus_book_download(transfer *download);
void bus_wait_for_downloads(gpu_job *gpu);
void bus_wait_for_compute(gpu_job *gpu);

/* Holds back later uploads until the work queued so far is done. */
void bus_order_uploads(gpu_job *gpu);

/* Waits for the copies under way, even after an error, and abandons the rest. */
void bus_stop(gpu_job *gpu);
void bus_close(gpu_job *gpu);

/* ---- transfer.c: flows, reads and writes ---------------------------------------------------- */

/* Pinned memory for small transfers, which go on the compute queue. */
typedef struct mailbox {
    pinned_memory memory;
    uint64_t used;
} mailbox;

/* Copies a span of host memory to or from a place on the device. */
void transfer_span_up(gpu_job *gpu, gpu_ref target, const fwy_span *span);
void transfer_span_down(gpu_job *gpu, const fwy_span *span, gpu_ref source);

/* Completes the job's outflows, and leaves nothing queued. */
void transfers_finish(gpu_job *gpu);

/* ---- program.c ------------------------------------------------------------------------------ */

void programs_close(gpu_job *gpu);

extern const gpu_program gpu_prefix_sum_program;

/* ---- tuning.c ------------------------------------------------------------------------------- */

#define MAX_KNOBS 32

/* A tunable's setting on this device. */
typedef struct knob {
    const gpu_tunable *tunable;
    uint64_t value;
    uint64_t last_job;
    uint64_t retune_size; /* the least input that is worth tuning on again */
} knob;

/* Runs a job, and tunes on it if the host asks for that. */
fwy_job_status run_tuned(gpu_job *gpu, const gpu_operation *operation, const fwy_job *job,
                         fwy_job_result *result);

/* ---- job.c, and the backend ------------------------------------------------------------------ */

/* A backend runs one job at a time, so one struct serves as both. */
struct gpu_job {
    ComputeBackend table;
    const fwy_host *host;
    device *device;
    pool pool;
    kept *kept; /* the most recently used first */
    pins pins;
    bus bus;
    mailbox mailbox;
    struct built_program *programs;
    knob knobs[MAX_KNOBS];
    uint64_t serial; /* counts jobs */

    struct {
        const fwy_job *job; /* NULL during a call that is not a job */
        fwy_job_status status;
        fwy_reason *reason;
        uint64_t done;
        uint64_t total;
        bool has_queued_work;
        bool has_failed_to_launch;
        block *scratch;
        transfer *transfers;
        transfer failed_transfer;
        kept *building;
        gpu_ref partial_sums;
    } now;
};

/* Bracket every use of the device. `job` may be NULL. The second returns the call's status. */
void gpu_begin_call(gpu_job *gpu, const fwy_job *job, fwy_reason *reason);
fwy_job_status gpu_end_call(gpu_job *gpu);

/* Runs a job once, from beginning to end. */
fwy_job_status gpu_run(gpu_job *gpu, const gpu_operation *operation, const fwy_job *job,
                       fwy_job_result *result);

/* Makes a device function's failure the job's. Returns gpu_ok. */
bool gpu_accept(gpu_job *gpu, fwy_job_status status);

/* Calls a function of the device table unless the job has ended. Returns gpu_ok. */
#define DEVICE_CALL(gpu, function, ...) \
    (gpu_ok(gpu) && gpu_accept(gpu, (gpu)->device->table->function((gpu)->device, __VA_ARGS__)))

/* The same, for one that adds to the compute queue. */
#define DEVICE_QUEUE(gpu, ...) ((gpu)->now.has_queued_work = true, DEVICE_CALL(gpu, __VA_ARGS__))

/* Zeroed host memory, or NULL after an error. */
void *gpu_calloc(gpu_job *gpu, size_t size);

static inline uint64_t microseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

#endif
