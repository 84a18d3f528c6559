#include "gpu/transfers.h"

#define SMALL_TRANSFER (256 * KIB)
#define STAGING_SIZE MIB
#define STAGING_ALIGNMENT 64

/* ---- Small transfers ------------------------------------------------------------------------ */

bool gpu_transfers_wait(gpu_transfers *self)
{
    gpu_copy_engine_wait_for_compute(&self->engine);
    self->staging_used = 0;
    return gpu_status_ok(self->engine.queues->status);
}

/* Returns room that lasts until the compute queue is next waited for, or NULL after an error. */
static uint8_t *take_staging(gpu_transfers *self, uint64_t size)
{
    const gpu_queues *const queues = self->engine.queues;
    if (!self->staging.data)
        (void)DEVICE_CALL(queues->status, queues->device, allocate_pinned, STAGING_SIZE,
                          &self->staging);
    if (size > STAGING_SIZE - self->staging_used)
        gpu_transfers_wait(self);
    if (!gpu_status_ok(queues->status))
        return NULL;
    uint8_t *const room = self->staging.data + self->staging_used;
    self->staging_used += round_up(size, STAGING_ALIGNMENT);
    return room;
}

static void write_small(gpu_transfers *self, gpu_ref target, const void *data, uint64_t size)
{
    uint8_t *const room = size > 0 ? take_staging(self, size) : NULL;
    if (!room)
        return;
    memcpy(room, data, size);
    (void)QUEUE_COMPUTE_CALL(self->engine.queues, upload, target, room, size);
}

static void read_small(gpu_transfers *self, void *data, gpu_ref source, uint64_t size)
{
    uint8_t *const room = size > 0 ? take_staging(self, size) : NULL;
    if (room)
        (void)QUEUE_COMPUTE_CALL(self->engine.queues, download, room, source, size);
    if (gpu_transfers_wait(self) && room)
        memcpy(data, room, size);
}

/* ---- Spans that are transferred piece by piece ---------------------------------------------- */

static gpu_bulk_span *add_transfer(gpu_transfers *self, gpu_transfer wanted)
{
    return &gpu_copy_engine_add(&self->engine, wanted)->span;
}

static gpu_transfer transfer_between(gpu_ref memory, const fwy_span *span, bool is_upload)
{
    return (gpu_transfer){.span = {.memory = memory, .length = span->length},
                          .host = fwy_span_data(span),
                          .buffer = span->buffer,
                          .is_upload = is_upload};
}

gpu_bulk_span *gpu_transfers_open_upload(gpu_transfers *self, gpu_ref target, const fwy_span *span)
{
    gpu_transfer upload = transfer_between(target, span, true);
    if (span->length <= SMALL_TRANSFER) {
        write_small(self, target, upload.host, span->length);
        upload.issued = upload.wanted = span->length;
    }
    return add_transfer(self, upload);
}

gpu_bulk_span *gpu_transfers_open_download(gpu_transfers *self, const fwy_span *span,
                                           gpu_ref source)
{
    return add_transfer(self, transfer_between(source, span, false));
}

gpu_bulk_span *gpu_transfers_open_resident(gpu_transfers *self, gpu_ref memory, uint64_t length)
{
    return add_transfer(self, (gpu_transfer){.span = {memory, length, true}});
}

void gpu_transfers_await(gpu_bulk_span *in, uint64_t end)
{
    gpu_transfer *const upload = CONTAINER_OF(in, gpu_transfer, span);
    end = min_u64(end, in->length);
    if (!in->is_resident && end > upload->wanted)
        gpu_copy_engine_await_upload(upload->engine, upload, end);
}

void gpu_transfers_send(gpu_bulk_span *out, uint64_t end)
{
    gpu_transfer *const download = CONTAINER_OF(out, gpu_transfer, span);
    gpu_status *const status = download->engine->queues->status;
    if (out->is_resident)
        return;
    if (end > out->length)
        GPU_STATUS_FAIL(status, FWY_JOB_FAILED, "a kernel produced more than its output holds");
    if (!gpu_status_ok(status))
        return;
    download->wanted = max_u64(download->wanted, end);
    if (download->wanted - download->scheduled > SMALL_TRANSFER)
        gpu_copy_engine_schedule_download(download->engine, download);
}

void gpu_transfers_finish(gpu_transfers *self)
{
    for (gpu_transfer *each = self->engine.transfers; each; each = each->next) {
        /* Input that was never awaited need not be sent. */
        if (each->is_upload)
            each->span.length = each->issued;
    }
    for (const gpu_transfer *each = self->engine.transfers; each; each = each->next) {
        if (!each->is_upload && each->scheduled < each->wanted)
            read_small(self, each->host + each->scheduled,
                       gpu_at(each->span.memory, each->scheduled), each->wanted - each->scheduled);
    }
    gpu_copy_engine_wait_for_downloads(&self->engine);
    gpu_copy_engine_stop(&self->engine);
    self->staging_used = 0;
}

void gpu_transfers_close(gpu_transfers *self)
{
    gpu_device *const device = self->engine.queues->device;
    gpu_copy_engine_close(&self->engine);
    if (self->staging.data)
        device->table->free_pinned(device, self->staging);
}

/* ---- Whole copies --------------------------------------------------------------------------- */

void gpu_transfers_write(gpu_transfers *self, gpu_ref target, const void *data, uint64_t size)
{
    if (size <= SMALL_TRANSFER) {
        write_small(self, target, data, size);
        return;
    }
    /* With no buffer to pin, every byte has been copied once it has been awaited. */
    const gpu_transfer upload = {
        .span = {target, size}, .host = (uint8_t *)data, .is_upload = true};
    gpu_copy_engine_order_uploads(&self->engine);
    gpu_transfers_await(add_transfer(self, upload), size);
}

void gpu_transfers_read(gpu_transfers *self, void *data, const fwy_memory *buffer, gpu_ref source,
                        uint64_t size)
{
    if (size <= SMALL_TRANSFER) {
        read_small(self, data, source, size);
        return;
    }
    const gpu_transfer download = {.span = {source, size}, .host = data, .buffer = buffer};
    gpu_transfers_send(add_transfer(self, download), size);
    gpu_copy_engine_wait_for_downloads(&self->engine);
}
