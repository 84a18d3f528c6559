/*
 * Keeps both directions of the bus busy while kernels run, with no thread of its own.
 *
 * A transfer is cut into legs, and each direction has a ring of legs under way. A leg goes straight
 * from pinned memory if it can, and otherwise bounces through a pinned buffer, copied by the host's
 * threads. Whenever the job has to wait for anything it pumps: it retires the legs that are done
 * and starts new ones.
 */
#include <sched.h>

#include "gpu/internal.h"
#include "support/bulk_copy.h"

#define LEG_SIZE (8 * MIB)
#define SMALLEST_LEG_SIZE MIB
/* Waking from a sleep takes as long as a leg does, so short waits spin. */
#define SPIN_US 1000
#define SLEEP_NS 50000

_Static_assert(PIN_SIZE % LEG_SIZE == 0, "a leg must lie within one pinned piece");

static void copy_in_parallel(const gpu_job *gpu, bulk_copy copy)
{
    gpu->host->parallel_for(gpu->host, bulk_copy_steps(&copy), bulk_copy_step, &copy);
}

static bool is_done(gpu_job *gpu, device_event event)
{
    bool done = false;
    return DEVICE_CALL(gpu, poll, event, &done) && done;
}

/* ---- Legs ----------------------------------------------------------------------------------- */

static bool has_room(const lane *self)
{
    return self->started - self->finished < LANE_LEGS;
}

/* A short transfer gets short legs, so that it too overlaps with its copying and its kernels. */
static uint64_t leg_size_for(const transfer *moving)
{
    static const gpu_tunable longest = {"leg-size", {LEG_SIZE, LEG_SIZE / 2, LEG_SIZE / 4}};
    uint64_t size = gpu_tuned(moving->gpu, &longest);
    while (size > SMALLEST_LEG_SIZE && size * LANE_LEGS > moving->flow.length)
        size /= 2;
    return size;
}

/* Plans a transfer's next leg, which stops at `end` or before. Returns its pinned memory, or NULL
 * after an error. */
static uint8_t *plan_leg(leg *next, const transfer *moving, uint64_t end)
{
    gpu_job *const gpu = moving->gpu;
    uint8_t *const host = moving->host + moving->issued;
    const uint64_t place =
        moving->buffer ? (uint64_t)(host - moving->buffer->data) : moving->issued;
    const uint64_t full_size = leg_size_for(moving);
    next->transfer = moving;
    next->start = moving->issued;
    next->size = min_u64(end - moving->issued, full_size - place % full_size);
    uint8_t *const pinned = moving->buffer ? pins_cover(gpu, moving->buffer, place) : NULL;
    next->is_bounced = !pinned;
    if (pinned)
        return pinned;
    if (!next->bounce.data)
        (void)DEVICE_CALL(gpu, allocate_pinned, LEG_SIZE, &next->bounce);
    return next->bounce.data;
}

static void start_leg(transfer *moving, uint64_t end)
{
    gpu_job *const gpu = moving->gpu;
    lane *const way = moving->is_upload ? &gpu->bus.up : &gpu->bus.down;
    const device_queue queue = moving->is_upload ? QUEUE_UPLOAD : QUEUE_DOWNLOAD;
    leg *const next = &way->legs[way->started % LANE_LEGS];
    uint8_t *const pinned = plan_leg(next, moving, end);
    if (!pinned)
        return;

    const gpu_ref memory = gpu_at(moving->flow.memory, next->start);
    if (moving->is_upload) {
        if (next->is_bounced)
            copy_in_parallel(gpu, (bulk_copy){pinned, moving->host + next->start, next->size});
        (void)DEVICE_CALL(gpu, upload, queue, memory, pinned, next->size);
    } else {
        (void)DEVICE_CALL(gpu, download, queue, pinned, memory, next->size);
    }
    (void)DEVICE_CALL(gpu, record, queue, &next->done);
    moving->issued += next->size;
    way->started++;
}

static bool retire_leg(gpu_job *gpu, lane *way)
{
    const leg *const oldest = &way->legs[way->finished % LANE_LEGS];
    if (way->finished == way->started || !is_done(gpu, oldest->done))
        return false;
    if (oldest->is_bounced && !oldest->transfer->is_upload) {
        uint8_t *const target = oldest->transfer->host + oldest->start;
        copy_in_parallel(gpu, (bulk_copy){target, oldest->bounce.data, oldest->size});
    }
    way->finished++;
    gpu_continues(gpu, gpu->now.done, gpu->now.total);
    return true;
}

/* ---- The pump ------------------------------------------------------------------------------- */

/* One that the job is waiting for, or else any that is unfinished. */
static transfer *next_upload(const gpu_job *gpu)
{
    transfer *unfinished = NULL;
    for (transfer *each = gpu->now.transfers; each; each = each->next) {
        if (each->is_upload && each->issued < each->ready)
            return each;
        if (each->is_upload && each->issued < each->flow.length)
            unfinished = each;
    }
    return unfinished;
}

static bool start_upload(gpu_job *gpu)
{
    transfer *const upload = next_upload(gpu);
    if (!upload || !has_room(&gpu->bus.up))
        return false;
    start_leg(upload, upload->flow.length);
    return true;
}

static bool start_download(gpu_job *gpu)
{
    bus *const self = &gpu->bus;
    if (self->deliveries_issued == self->deliveries_booked || !has_room(&self->down))
        return false;
    const delivery *const oldest = &self->deliveries[self->deliveries_issued % BUS_DELIVERIES];
    if (DEVICE_CALL(gpu, follow, QUEUE_DOWNLOAD, oldest->computed))
        start_leg(oldest->transfer, oldest->end);
    if (oldest->transfer->issued == oldest->end)
        self->deliveries_issued++;
    return true;
}

/* Takes one step in each direction. If there is none to take, it lets a little time pass. */
static void pump(gpu_job *gpu, uint64_t *idle_since)
{
    bool has_moved = retire_leg(gpu, &gpu->bus.up);
    has_moved |= start_upload(gpu);
    has_moved |= start_download(gpu);
    has_moved |= retire_leg(gpu, &gpu->bus.down);

    const uint64_t now = microseconds_now();
    if (has_moved || *idle_since == 0)
        *idle_since = now;
    else if (now - *idle_since < SPIN_US)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
}

#define PUMP_WHILE(gpu, condition)                             \
    for (uint64_t idle_since = 0; gpu_ok(gpu) && (condition);) \
    pump(gpu, &idle_since)

static bool is_downloading(const bus *self)
{
    return self->deliveries_issued < self->deliveries_booked ||
           self->down.finished < self->down.started;
}

void bus_await_upload(transfer *upload, uint64_t end)
{
    gpu_job *const gpu = upload->gpu;
    upload->ready = end;
    PUMP_WHILE(gpu, upload->issued < end);

    /* If the leg with the last byte is no longer in the ring, it has arrived. */
    const lane *const up = &gpu->bus.up;
    for (uint64_t count = up->finished; count < up->started; count++) {
        const leg *const each = &up->legs[count % LANE_LEGS];
        if (each->transfer == upload && each->start < end && end <= each->start + each->size)
            (void)DEVICE_QUEUE(gpu, follow, QUEUE_COMPUTE, each->done);
    }
}

void bus_book_download(transfer *download)
{
    gpu_job *const gpu = download->gpu;
    bus *const self = &gpu->bus;
    PUMP_WHILE(gpu, self->deliveries_booked - self->deliveries_issued == BUS_DELIVERIES);
    delivery *const next = &self->deliveries[self->deliveries_booked % BUS_DELIVERIES];
    if (!DEVICE_CALL(gpu, record, QUEUE_COMPUTE, &next->computed))
        return;
    next->transfer = download;
    next->end = download->booked = download->ready;
    self->deliveries_booked++;
    while (gpu_ok(gpu) && start_download(gpu))
        continue;
}

void bus_wait_for_downloads(gpu_job *gpu)
{
    PUMP_WHILE(gpu, is_downloading(&gpu->bus));
}

static bool has_work(const gpu_job *gpu)
{
    return next_upload(gpu) || is_downloading(&gpu->bus);
}

void bus_wait_for_compute(gpu_job *gpu)
{
    bus *const self = &gpu->bus;
    if (has_work(gpu) && DEVICE_CALL(gpu, record, QUEUE_COMPUTE, &self->computed))
        PUMP_WHILE(gpu, has_work(gpu) && !is_done(gpu, self->computed));
    if (DEVICE_CALL(gpu, wait, QUEUE_COMPUTE))
        gpu->now.has_queued_work = false;
}

void bus_order_uploads(gpu_job *gpu)
{
    if (gpu->now.has_queued_work && DEVICE_CALL(gpu, record, QUEUE_COMPUTE, &gpu->bus.computed))
        (void)DEVICE_CALL(gpu, follow, QUEUE_UPLOAD, gpu->bus.computed);
}

/* ---- Stopping ------------------------------------------------------------------------------- */

static void stop_lane(gpu_job *gpu, lane *way, device_queue queue)
{
    if (way->finished < way->started)
        gpu_accept(gpu, gpu->device->table->wait(gpu->device, queue));
    /* Starting again from the first leg spares small jobs the later legs' bounce buffers. */
    way->started = way->finished = 0;
}

void bus_stop(gpu_job *gpu)
{
    bus *const self = &gpu->bus;
    stop_lane(gpu, &self->up, QUEUE_UPLOAD);
    if (gpu->now.has_queued_work)
        gpu_accept(gpu, gpu->device->table->wait(gpu->device, QUEUE_COMPUTE));
    stop_lane(gpu, &self->down, QUEUE_DOWNLOAD);
    self->deliveries_booked = self->deliveries_issued = 0;
}

static void free_event(device *owner, device_event event)
{
    if (event)
        owner->table->free_event(owner, event);
}

static void close_lane(device *owner, const lane *way)
{
    for (const leg *each = way->legs; each < way->legs + LANE_LEGS; each++) {
        free_event(owner, each->done);
        if (each->bounce.data)
            owner->table->free_pinned(owner, each->bounce);
    }
}

void bus_close(gpu_job *gpu)
{
    close_lane(gpu->device, &gpu->bus.up);
    close_lane(gpu->device, &gpu->bus.down);
    for (size_t index = 0; index < BUS_DELIVERIES; index++)
        free_event(gpu->device, gpu->bus.deliveries[index].computed);
    free_event(gpu->device, gpu->bus.computed);
}
