#include "gpu/copy_engine.h"

#include <sched.h>
#include <stdlib.h>

#include "gpu/clock.h"
#include "support/bulk_copy.h"

#define CHUNK_SIZE (8 * MIB)
#define SMALLEST_CHUNK_SIZE MIB
/* Waking from a sleep takes as long as a chunk does, so short waits spin. */
#define SPIN_US 1000
#define SLEEP_NS 50000

_Static_assert(GPU_PIN_SIZE % CHUNK_SIZE == 0, "a chunk must lie within one pinned piece");

static bool is_ok(const gpu_copy_engine *self)
{
    return gpu_status_ok(self->queues->status);
}

static void copy_in_parallel(const fwy_host *host, bulk_copy copy)
{
    host->parallel_for(host, bulk_copy_steps(&copy), bulk_copy_step, &copy);
}

static bool is_done(gpu_queues *queues, device_event event)
{
    bool done = false;
    return QUEUE_CALL(queues, poll, event, &done) && done;
}

gpu_transfer *gpu_copy_engine_add(gpu_copy_engine *self, gpu_transfer wanted)
{
    gpu_transfer *const added = gpu_status_calloc(self->queues->status, sizeof *added);
    if (!added) {
        self->failed_transfer = (gpu_transfer){.engine = self};
        return &self->failed_transfer;
    }
    *added = wanted;
    added->engine = self;
    added->next = self->transfers;
    self->transfers = added;
    return added;
}

/* ---- Chunks --------------------------------------------------------------------------------- */

static bool has_room(const gpu_chunk_ring *ring)
{
    return ring->started - ring->finished < GPU_RING_CHUNKS;
}

/* A short transfer gets short chunks, so that it too overlaps with its copying and its kernels. */
static uint64_t chunk_size_for(gpu_choices *choices, const gpu_transfer *moving)
{
    static const gpu_tunable longest = {"chunk-size", {CHUNK_SIZE, CHUNK_SIZE / 2, CHUNK_SIZE / 4}};
    uint64_t size = gpu_choices_get(choices, &longest);
    while (size > SMALLEST_CHUNK_SIZE && size * GPU_RING_CHUNKS > moving->span.length)
        size /= 2;
    return size;
}

/* Plans a transfer's next chunk, which stops at `end` or before. Returns its pinned memory, or NULL
 * after an error. */
static uint8_t *plan_chunk(gpu_copy_engine *self, gpu_chunk *next, const gpu_transfer *moving,
                           uint64_t end)
{
    uint8_t *const host = moving->host + moving->issued;
    const uint64_t place =
        moving->buffer ? (uint64_t)(host - moving->buffer->data) : moving->issued;
    const uint64_t full_size = chunk_size_for(self->choices, moving);
    next->transfer = moving;
    next->start = moving->issued;
    next->size = min_u64(end - moving->issued, full_size - place % full_size);
    /* Pinning is slow and is done once, so it must not be taken for the device's speed. */
    gpu_progress_preparing(self->progress, true);
    uint8_t *const pinned =
        moving->buffer ? gpu_pins_hold(self->pins, moving->buffer, place, &self->holds) : NULL;
    gpu_progress_preparing(self->progress, false);
    next->is_bounced = !pinned;
    if (pinned)
        return pinned;
    if (!next->bounce.data)
        (void)DEVICE_CALL(self->queues->status, self->queues->device, allocate_pinned, CHUNK_SIZE,
                          &next->bounce);
    return next->bounce.data;
}

static void start_chunk(gpu_copy_engine *self, gpu_transfer *moving, uint64_t end)
{
    gpu_chunk_ring *const ring = moving->is_upload ? &self->up : &self->down;
    const device_queue queue = moving->is_upload ? QUEUE_UPLOAD : QUEUE_DOWNLOAD;
    gpu_chunk *const next = &ring->chunks[ring->started % GPU_RING_CHUNKS];
    uint8_t *const pinned = plan_chunk(self, next, moving, end);
    if (!pinned)
        return;

    const gpu_ref memory = gpu_at(moving->span.memory, next->start);
    if (moving->is_upload) {
        if (next->is_bounced)
            copy_in_parallel(self->progress->host,
                             (bulk_copy){pinned, moving->host + next->start, next->size});
        (void)QUEUE_CALL(self->queues, upload, queue, memory, pinned, next->size);
    } else {
        (void)QUEUE_CALL(self->queues, download, queue, pinned, memory, next->size);
    }
    (void)QUEUE_CALL(self->queues, record, queue, &next->done);
    moving->issued += next->size;
    ring->started++;
}

static bool retire_chunk(gpu_copy_engine *self, gpu_chunk_ring *ring)
{
    const gpu_chunk *const oldest = &ring->chunks[ring->finished % GPU_RING_CHUNKS];
    if (ring->finished == ring->started || !is_done(self->queues, oldest->done))
        return false;
    if (oldest->is_bounced && !oldest->transfer->is_upload) {
        uint8_t *const target = oldest->transfer->host + oldest->start;
        copy_in_parallel(self->progress->host,
                         (bulk_copy){target, oldest->bounce.data, oldest->size});
    }
    ring->finished++;
    gpu_progress_step(self->progress);
    return true;
}

/* ---- Making progress while waiting ---------------------------------------------------------- */

/* Returns an upload that the job is waiting for, or else any that is unfinished. */
static gpu_transfer *next_upload(const gpu_copy_engine *self)
{
    gpu_transfer *unfinished = NULL;
    for (gpu_transfer *each = self->transfers; each; each = each->next) {
        if (each->is_upload && each->issued < each->wanted)
            return each;
        if (each->is_upload && each->issued < each->span.length)
            unfinished = each;
    }
    return unfinished;
}

static bool start_upload(gpu_copy_engine *self)
{
    gpu_transfer *const upload = next_upload(self);
    if (!upload || !has_room(&self->up))
        return false;
    start_chunk(self, upload, upload->span.length);
    return true;
}

static bool start_download(gpu_copy_engine *self)
{
    if (self->pending_issued == self->pending_added || !has_room(&self->down))
        return false;
    const gpu_pending_download *const oldest =
        &self->pending[self->pending_issued % GPU_PENDING_DOWNLOADS];
    if (QUEUE_CALL(self->queues, follow, QUEUE_DOWNLOAD, oldest->computed))
        start_chunk(self, oldest->transfer, oldest->end);
    if (oldest->transfer->issued == oldest->end)
        self->pending_issued++;
    return true;
}

/* Takes one step in each direction. If there is none to take, it lets a little time pass. */
static void advance(gpu_copy_engine *self, uint64_t *idle_since)
{
    bool has_moved = retire_chunk(self, &self->up);
    has_moved |= start_upload(self);
    has_moved |= start_download(self);
    has_moved |= retire_chunk(self, &self->down);

    const uint64_t now = gpu_clock_microseconds();
    if (has_moved || *idle_since == 0)
        *idle_since = now;
    else if (now - *idle_since < SPIN_US)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
}

#define ADVANCE_WHILE(self, condition)                         \
    for (uint64_t idle_since = 0; is_ok(self) && (condition);) \
    advance(self, &idle_since)

static bool is_downloading(const gpu_copy_engine *self)
{
    return self->pending_issued < self->pending_added || self->down.finished < self->down.started;
}

static bool has_work(const gpu_copy_engine *self)
{
    return next_upload(self) || is_downloading(self);
}

void gpu_copy_engine_await_upload(gpu_copy_engine *self, gpu_transfer *upload, uint64_t end)
{
    upload->wanted = end;
    ADVANCE_WHILE(self, upload->issued < end);

    /* If the chunk with the last byte is no longer in the ring, it has arrived. */
    for (uint64_t count = self->up.finished; count < self->up.started; count++) {
        const gpu_chunk *const each = &self->up.chunks[count % GPU_RING_CHUNKS];
        if (each->transfer == upload && each->start < end && end <= each->start + each->size)
            (void)QUEUE_COMPUTE_CALL(self->queues, follow, each->done);
    }
}

void gpu_copy_engine_schedule_download(gpu_copy_engine *self, gpu_transfer *download)
{
    ADVANCE_WHILE(self, self->pending_added - self->pending_issued == GPU_PENDING_DOWNLOADS);
    gpu_pending_download *const next = &self->pending[self->pending_added % GPU_PENDING_DOWNLOADS];
    if (!QUEUE_CALL(self->queues, record, self->queues->compute, &next->computed))
        return;
    next->transfer = download;
    next->end = download->scheduled = download->wanted;
    self->pending_added++;
    while (is_ok(self) && start_download(self))
        continue;
}

void gpu_copy_engine_wait_for_downloads(gpu_copy_engine *self)
{
    ADVANCE_WHILE(self, is_downloading(self));
}

void gpu_copy_engine_wait_for_compute(gpu_copy_engine *self)
{
    gpu_queues *const queues = self->queues;
    if (has_work(self) && QUEUE_CALL(queues, record, queues->compute, &self->computed))
        ADVANCE_WHILE(self, has_work(self) && !is_done(queues, self->computed));
    if (is_ok(self))
        gpu_queues_drain(queues, queues->compute);
}

void gpu_copy_engine_order_uploads(gpu_copy_engine *self)
{
    gpu_queues *const queues = self->queues;
    if (queues->has_compute_work && QUEUE_CALL(queues, record, queues->compute, &self->computed))
        (void)QUEUE_CALL(queues, follow, QUEUE_UPLOAD, self->computed);
}

/* ---- Stopping ------------------------------------------------------------------------------- */

static void stop_ring(gpu_queues *queues, gpu_chunk_ring *ring, device_queue queue)
{
    if (ring->finished < ring->started)
        gpu_queues_drain(queues, queue);
    /* Starting again from the first chunk spares small jobs the later chunks' bounce buffers. */
    ring->started = ring->finished = 0;
}

void gpu_copy_engine_stop(gpu_copy_engine *self)
{
    gpu_queues *const queues = self->queues;
    stop_ring(queues, &self->up, QUEUE_UPLOAD);
    if (queues->has_compute_work)
        gpu_queues_drain(queues, queues->compute);
    stop_ring(queues, &self->down, QUEUE_DOWNLOAD);
    self->pending_added = self->pending_issued = 0;
    gpu_pins_release(self->pins, &self->holds);
    while (self->transfers) {
        gpu_transfer *const finished = self->transfers;
        self->transfers = finished->next;
        free(finished);
    }
}

static void free_event(const gpu_queues *queues, device_event event)
{
    if (event)
        queues->device->table->free_event(queues->handle, event);
}

static void close_ring(const gpu_queues *queues, const gpu_chunk_ring *ring)
{
    for (const gpu_chunk *each = ring->chunks; each < ring->chunks + GPU_RING_CHUNKS; each++) {
        free_event(queues, each->done);
        if (each->bounce.data)
            queues->device->table->free_pinned(queues->device, each->bounce);
    }
}

void gpu_copy_engine_close(gpu_copy_engine *self)
{
    close_ring(self->queues, &self->up);
    close_ring(self->queues, &self->down);
    for (size_t index = 0; index < GPU_PENDING_DOWNLOADS; index++)
        free_event(self->queues, self->pending[index].computed);
    free_event(self->queues, self->computed);
    free(self->holds.pieces);
}
