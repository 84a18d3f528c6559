/*
 * Moves one job's large transfers in both directions while its kernels run, with no thread of its
 * own.
 *
 * A transfer is cut into chunks, and each direction has a ring of chunks under way. A chunk goes
 * straight from pinned memory if it can. Otherwise the host's threads copy it through a pinned
 * bounce buffer. Whenever the job has to wait for anything, it retires the chunks that are done and
 * starts new ones.
 */
#ifndef FALLWAY_GPU_COPY_ENGINE_H
#define FALLWAY_GPU_COPY_ENGINE_H

#include "gpu/pins.h"
#include "gpu/progress.h"
#include "gpu/queues.h"
#include "gpu/tuning.h"

#define GPU_RING_CHUNKS 8
#define GPU_PENDING_DOWNLOADS 16

/* Host memory on its way to or from the device. */
typedef struct gpu_transfer {
    gpu_bulk_span span;
    struct gpu_copy_engine *engine;
    struct gpu_transfer *next;
    uint8_t *host;
    const fwy_memory *buffer; /* what `host` points into, or NULL if it cannot be pinned */
    uint64_t wanted;          /* bytes that the driver has awaited, or sent */
    uint64_t scheduled;       /* of a download, bytes that the engine has been told of */
    uint64_t issued;          /* bytes that have been queued on the device */
    bool is_upload;
} gpu_transfer;

/* One queued copy, which is part of a transfer. */
typedef struct gpu_chunk {
    const gpu_transfer *transfer;
    uint64_t start;
    uint64_t size;
    bool is_bounced;
    pinned_memory bounce;
    device_event done;
} gpu_chunk;

/* The chunks under way in one direction. The counts only grow. */
typedef struct gpu_chunk_ring {
    gpu_chunk chunks[GPU_RING_CHUNKS];
    uint64_t started;
    uint64_t finished;
} gpu_chunk_ring;

/* The first `end` bytes of a download may leave once the compute queue reaches `computed`. */
typedef struct gpu_pending_download {
    gpu_transfer *transfer;
    uint64_t end;
    device_event computed;
} gpu_pending_download;

typedef struct gpu_copy_engine {
    gpu_queues *queues;
    gpu_pins *pins;
    gpu_choices *choices;
    gpu_progress *progress;

    gpu_transfer *transfers;
    gpu_transfer failed_transfer;
    gpu_pin_holds holds;
    gpu_chunk_ring up;
    gpu_chunk_ring down;
    gpu_pending_download pending[GPU_PENDING_DOWNLOADS]; /* a ring */
    uint64_t pending_added;
    uint64_t pending_issued;
    device_event computed;
} gpu_copy_engine;

/* Takes on a transfer until the engine is stopped. After an error it returns an empty one. */
gpu_transfer *gpu_copy_engine_add(gpu_copy_engine *self, gpu_transfer wanted);

/* Each of these four keeps every transfer moving for as long as it has to wait. */

/* Holds back the compute queue until the first `end` bytes have arrived. */
void gpu_copy_engine_await_upload(gpu_copy_engine *self, gpu_transfer *upload, uint64_t end);
/* Sends off the bytes that are wanted, once the work queued so far is done. */
void gpu_copy_engine_schedule_download(gpu_copy_engine *self, gpu_transfer *download);
void gpu_copy_engine_wait_for_downloads(gpu_copy_engine *self);
void gpu_copy_engine_wait_for_compute(gpu_copy_engine *self);

/* Holds back later uploads until the work queued so far is done. */
void gpu_copy_engine_order_uploads(gpu_copy_engine *self);

/* Waits for all that is queued, even after an error, and drops every transfer. */
void gpu_copy_engine_stop(gpu_copy_engine *self);
void gpu_copy_engine_close(gpu_copy_engine *self);

#endif
