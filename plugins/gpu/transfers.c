/* Flows, reads and writes. Large ones go to the bus. Small ones go through a pinned mailbox, on the
 * compute queue itself, which spares them the cost of one queue waiting for another. */
#include <stdlib.h>

#include "gpu/internal.h"

#define SMALL_TRANSFER (256 * KIB)
#define MAILBOX_SIZE MIB
#define MAILBOX_ALIGNMENT 64

/* ---- Small transfers ------------------------------------------------------------------------ */

bool gpu_wait(gpu_job *gpu)
{
    bus_wait_for_compute(gpu);
    gpu->mailbox.used = 0;
    return gpu_ok(gpu);
}

/* Room that lasts until the compute queue is next waited for. NULL after an error. */
static uint8_t *mailbox_take(gpu_job *gpu, uint64_t size)
{
    mailbox *const self = &gpu->mailbox;
    if (!self->memory.data)
        (void)DEVICE_CALL(gpu, allocate_pinned, MAILBOX_SIZE, &self->memory);
    if (size > MAILBOX_SIZE - self->used)
        gpu_wait(gpu);
    if (!gpu_ok(gpu))
        return NULL;
    uint8_t *const room = self->memory.data + self->used;
    self->used += round_up(size, MAILBOX_ALIGNMENT);
    return room;
}

static void write_small(gpu_job *gpu, gpu_ref target, const void *data, uint64_t size)
{
    uint8_t *const room = size > 0 ? mailbox_take(gpu, size) : NULL;
    if (!room)
        return;
    memcpy(room, data, size);
    (void)DEVICE_QUEUE(gpu, upload, QUEUE_COMPUTE, target, room, size);
}

static void read_small(gpu_job *gpu, void *data, gpu_ref source, uint64_t size)
{
    uint8_t *const room = size > 0 ? mailbox_take(gpu, size) : NULL;
    if (room)
        (void)DEVICE_QUEUE(gpu, download, QUEUE_COMPUTE, room, source, size);
    if (gpu_wait(gpu) && room)
        memcpy(data, room, size);
}

/* ---- Flows ---------------------------------------------------------------------------------- */

static transfer *transfer_of(gpu_flow *flow)
{
    return CONTAINER_OF(flow, transfer, flow);
}

/* After an error the transfer is a spare, which nothing will move. */
static gpu_flow *add_transfer(gpu_job *gpu, transfer wanted)
{
    transfer *const added = gpu_calloc(gpu, sizeof *added);
    wanted.gpu = gpu;
    if (!added) {
        gpu->now.failed_transfer = (transfer){.gpu = gpu};
        return &gpu->now.failed_transfer.flow;
    }
    *added = wanted;
    added->next = gpu->now.transfers;
    gpu->now.transfers = added;
    return &added->flow;
}

static transfer between(gpu_ref memory, const fwy_span *span, bool is_upload)
{
    return (transfer){.flow = {.memory = memory, .length = span->length},
                      .host = fwy_span_data(span),
                      .buffer = span->buffer,
                      .is_upload = is_upload};
}

static gpu_flow *start_upload(gpu_job *gpu, transfer upload)
{
    if (upload.flow.length <= SMALL_TRANSFER) {
        write_small(gpu, upload.flow.memory, upload.host, upload.flow.length);
        upload.issued = upload.ready = upload.flow.length;
    }
    return add_transfer(gpu, upload);
}

static gpu_flow *resident_flow(gpu_job *gpu, const fwy_span *span)
{
    return add_transfer(gpu, (transfer){.flow = {resident_memory(span), span->length, true}});
}

gpu_flow *gpu_inflow(gpu_job *gpu, const fwy_span *span)
{
    if (span->buffer->resident)
        return resident_flow(gpu, span);
    return start_upload(gpu, between(gpu_scratch(gpu, span->length), span, true));
}

gpu_flow *gpu_outflow(gpu_job *gpu, const fwy_span *span)
{
    if (span->buffer->resident)
        return resident_flow(gpu, span);
    return add_transfer(gpu, between(gpu_scratch(gpu, span->length), span, false));
}

void gpu_flow_await(gpu_flow *in, uint64_t end)
{
    transfer *const upload = transfer_of(in);
    end = min_u64(end, in->length);
    if (!in->is_resident && end > upload->ready)
        bus_await_upload(upload, end);
}

void gpu_flow_deliver(gpu_flow *out, uint64_t end)
{
    transfer *const download = transfer_of(out);
    if (out->is_resident || !gpu_ok(download->gpu))
        return;
    if (end > out->length) {
        gpu_fail(download->gpu, FWY_JOB_FAILED, "a kernel produced more than its output holds");
        return;
    }
    download->ready = max_u64(download->ready, end);
    if (download->ready - download->booked > SMALL_TRANSFER)
        bus_book_download(download);
}

void transfers_finish(gpu_job *gpu)
{
    for (transfer *each = gpu->now.transfers; each; each = each->next) {
        /* Input that was never awaited need not be sent. */
        if (each->is_upload)
            each->flow.length = each->issued;
    }
    for (const transfer *each = gpu->now.transfers; each; each = each->next) {
        if (!each->is_upload && each->booked < each->ready)
            read_small(gpu, each->host + each->booked, gpu_at(each->flow.memory, each->booked),
                       each->ready - each->booked);
    }
    bus_wait_for_downloads(gpu);
    bus_stop(gpu);
    gpu->mailbox.used = 0;
    while (gpu->now.transfers) {
        transfer *const finished = gpu->now.transfers;
        gpu->now.transfers = finished->next;
        free(finished);
    }
}

/* ---- Whole copies --------------------------------------------------------------------------- */

void transfer_span_up(gpu_job *gpu, gpu_ref target, const fwy_span *span)
{
    gpu_flow_await(start_upload(gpu, between(target, span, true)), span->length);
}

void transfer_span_down(gpu_job *gpu, const fwy_span *span, gpu_ref source)
{
    gpu_flow_deliver(add_transfer(gpu, between(source, span, false)), span->length);
}

void gpu_write(gpu_job *gpu, gpu_ref target, const void *data, uint64_t size)
{
    if (size <= SMALL_TRANSFER) {
        write_small(gpu, target, data, size);
        return;
    }
    /* With no buffer to pin, every byte has been copied once it has been awaited. */
    const transfer upload = {.flow = {target, size}, .host = (uint8_t *)data, .is_upload = true};
    bus_order_uploads(gpu);
    gpu_flow_await(add_transfer(gpu, upload), size);
}

gpu_ref gpu_scratch_from(gpu_job *gpu, const void *data, uint64_t size)
{
    const gpu_ref memory = gpu_scratch(gpu, size);
    gpu_write(gpu, memory, data, size);
    return memory;
}

/* The job's output buffer that holds `data`, if any: it may be pinnable. */
static const fwy_memory *output_holding(const gpu_job *gpu, const void *data)
{
    const fwy_job *const job = gpu->now.job;
    for (uint32_t index = 0; index < job->output_count; index++) {
        const fwy_memory *const buffer = job->outputs[index].buffer;
        if (buffer->data && (uintptr_t)data - (uintptr_t)buffer->data < buffer->size)
            return buffer;
    }
    return NULL;
}

bool gpu_read(gpu_job *gpu, void *data, gpu_ref source, uint64_t size)
{
    if (size <= SMALL_TRANSFER) {
        read_small(gpu, data, source, size);
    } else {
        const transfer download = {
            .flow = {source, size}, .host = data, .buffer = output_holding(gpu, data)};
        gpu_flow_deliver(add_transfer(gpu, download), size);
        bus_wait_for_downloads(gpu);
    }
    if (!gpu_ok(gpu) && size > 0)
        memset(data, 0, size);
    return gpu_ok(gpu);
}
