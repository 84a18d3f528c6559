/* One job's copies between the host and the device. Large ones go to the copy engine. Small ones go
 * through a pinned staging buffer on the compute queue itself, which spares them the cost of one
 * queue waiting for another. */
#ifndef FALLWAY_GPU_TRANSFERS_H
#define FALLWAY_GPU_TRANSFERS_H

#include "gpu/copy_engine.h"

typedef struct gpu_transfers {
    gpu_copy_engine engine;
    pinned_memory staging;
    uint64_t staging_used;
} gpu_transfers;

/* Each begins a transfer between a span of host memory and a place on the device. gpu_await_input
 * or gpu_send_output then says how much of it is wanted. */
gpu_bulk_span *gpu_transfers_open_upload(gpu_transfers *self, gpu_ref target, const fwy_span *span);
gpu_bulk_span *gpu_transfers_open_download(gpu_transfers *self, const fwy_span *span,
                                           gpu_ref source);

/* Stands for memory that is on the device already. */
gpu_bulk_span *gpu_transfers_open_resident(gpu_transfers *self, gpu_ref memory, uint64_t length);

/* These do what gpu.h says of gpu_await_input, gpu_send_output, gpu_write, gpu_read and gpu_wait.
 * `buffer` is the job's buffer that `data` points into, or NULL. */
void gpu_transfers_await(gpu_bulk_span *in, uint64_t end);
void gpu_transfers_send(gpu_bulk_span *out, uint64_t end);
void gpu_transfers_write(gpu_transfers *self, gpu_ref target, const void *data, uint64_t size);
void gpu_transfers_read(gpu_transfers *self, void *data, const fwy_memory *buffer, gpu_ref source,
                        uint64_t size);
bool gpu_transfers_wait(gpu_transfers *self);

/* Completes the job's downloads, and leaves nothing queued. */
void gpu_transfers_finish(gpu_transfers *self);
void gpu_transfers_close(gpu_transfers *self);

#endif
