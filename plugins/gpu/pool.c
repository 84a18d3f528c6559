/*
 * Asking the driver for memory costs up to milliseconds, and freeing it stalls every queue, so
 * blocks are reused. They stay whole allocations, because OpenCL cannot point into a buffer, and so
 * that a memory checker still sees their bounds.
 *
 * Idle blocks go back to the driver when memory is short, when they have not been wanted for a
 * while, and when they outweigh the most that was ever in use.
 */
#include "gpu/pool.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gpu/clock.h"
#include "support/util.h"

#define BLOCK_ALIGNMENT UINT64_C(256)
#define SIZES_PER_DOUBLING 8
#define IDLE_LIFETIME_US 10000000
#define DEVICE_FREE_LIFETIME_US 100000
/* This much is left to the driver, which needs memory of its own to load and launch kernels. */
#define DRIVER_RESERVE (32 * MIB)

/* Rounds up to one of a few sizes, so that similar requests share blocks. */
static uint64_t size_class(uint64_t size)
{
    const uint64_t power_of_two = UINT64_C(1) << (63 - __builtin_clzll(size));
    return round_up(size, max_u64(power_of_two / SIZES_PER_DOUBLING, BLOCK_ALIGNMENT));
}

static uint64_t bytes_in_use(const gpu_pool *self)
{
    return self->held_bytes - self->idle_bytes;
}

static gpu_block *unlink_idle(gpu_pool *self, gpu_block **link)
{
    gpu_block *const found = *link;
    *link = found->next;
    self->idle_bytes -= found->size;
    return found;
}

static void free_block(gpu_pool *self, gpu_block *freed)
{
    gpu_block **link = &self->held;
    while (*link != freed)
        link = &(*link)->next_held;
    *link = freed->next_held;
    if (freed->is_imported) {
        self->device->table->drop_import(self->device, freed->handle, freed->size);
    } else {
        self->device->table->free(self->device, freed->handle);
        self->held_bytes -= freed->size;
    }
    self->device_free_expires = 0;
    free(freed);
}

static bool free_oldest_idle(gpu_pool *self)
{
    gpu_block **link = &self->idle;
    if (!*link)
        return false;
    while ((*link)->next)
        link = &(*link)->next;
    free_block(self, unlink_idle(self, link));
    return true;
}

/* Finds the smallest idle block of `least` to `most` bytes. */
static gpu_block *reuse(gpu_pool *self, uint64_t least, uint64_t most)
{
    gpu_block **best = NULL;
    for (gpu_block **link = &self->idle; *link; link = &(*link)->next) {
        const uint64_t size = (*link)->size;
        if (size >= least && size <= most && (!best || size < (*best)->size))
            best = link;
    }
    return best ? unlink_idle(self, best) : NULL;
}

/* Returns false with no error set if there is merely no room. */
static bool ask_driver(gpu_pool *self, uint64_t size, gpu_block *fresh, gpu_status *status)
{
    gpu_device *const device = self->device;
    if (!gpu_status_ok(status) || size > self->limit - self->held_bytes ||
        size > device->max_allocation)
        return false;
    fwy_reason reason = {0};
    const fwy_job_status code = device->table->allocate(device, size, &fresh->handle, &reason);
    self->device_free_expires = 0;
    if (code == FWY_JOB_NO_MEMORY || !gpu_status_accept(status, code, &reason))
        return false;
    fresh->size = size;
    fresh->next_held = self->held;
    self->held = fresh;
    self->held_bytes += size;
    return true;
}

static void fail_no_room(const gpu_pool *self, uint64_t size, gpu_status *status)
{
    const bool is_capped =
        self->limit < self->device->info.total_memory && size > self->limit - bytes_in_use(self);
    GPU_STATUS_FAIL(status, FWY_JOB_NO_MEMORY,
                    "%s for %" PRIu64 " more bytes, with %" PRIu64 " in use",
                    is_capped ? "max_vram leaves no room" : "the device has no memory", size,
                    bytes_in_use(self));
}

static gpu_block *grow(gpu_pool *self, uint64_t least, uint64_t preferred, uint64_t evictable,
                       gpu_status *status)
{
    gpu_block *const fresh = gpu_status_calloc(status, sizeof *fresh);
    if (!fresh)
        return NULL;
    while (self->idle_bytes > self->peak_bytes)
        free_oldest_idle(self);
    if (ask_driver(self, preferred, fresh, status))
        return fresh;

    /* Nothing is given up for a request that is bound to fail. */
    const uint64_t needed = bytes_in_use(self) - min_u64(evictable, bytes_in_use(self));
    const bool could_fit = least <= self->device->max_allocation && least <= self->limit - needed;
    if (could_fit) {
        do {
            if (ask_driver(self, least, fresh, status))
                return fresh;
        } while (gpu_status_ok(status) && free_oldest_idle(self));
    }
    free(fresh);
    if (!could_fit || evictable == 0)
        fail_no_room(self, least, status);
    return NULL;
}

static gpu_block *find_block(gpu_pool *self, uint64_t size, uint64_t evictable, gpu_status *status)
{
    if (size > self->device->max_allocation)
        fail_no_room(self, size, status);
    if (!gpu_status_ok(status))
        return NULL;

    /* Near the limit, padding could starve a job that would otherwise fit. */
    const uint64_t least = round_up(size + GPU_SLACK, BLOCK_ALIGNMENT);
    const bool is_roomy = bytes_in_use(self) + least <= self->limit / 4;
    const uint64_t preferred = is_roomy ? size_class(least) : least;
    gpu_block *const idle =
        reuse(self, least, is_roomy ? preferred + preferred / 2 : size_class(least));
    return idle ? idle : grow(self, least, preferred, evictable, status);
}

bool gpu_pool_take(gpu_pool *self, uint64_t size, uint64_t evictable, gpu_block_list *owner,
                   gpu_status *status)
{
    pthread_mutex_lock(&self->lock);
    gpu_block *const taken = find_block(self, size, evictable, status);
    self->peak_bytes = max_u64(self->peak_bytes, bytes_in_use(self));
    pthread_mutex_unlock(&self->lock);
    if (!taken)
        return false;
    taken->next = owner->first;
    owner->first = taken;
    owner->bytes += taken->size;
    return true;
}

void gpu_pool_give_back(gpu_pool *self, gpu_block_list *owner)
{
    pthread_mutex_lock(&self->lock);
    const uint64_t now = gpu_clock_microseconds();
    while (owner->first) {
        gpu_block *const given = owner->first;
        owner->first = given->next;
        given->idle_since = now;
        given->next = self->idle;
        self->idle = given;
    }
    self->idle_bytes += owner->bytes;
    owner->bytes = 0;
    pthread_mutex_unlock(&self->lock);
}

gpu_block *gpu_pool_import(gpu_pool *self, int descriptor, uint64_t size, bool is_writable,
                           gpu_status *status)
{
    _Static_assert(FWY_IMPORT_SLACK >= GPU_SLACK, "kernels read past the end of a span");
    gpu_block *const fresh = gpu_status_calloc(status, sizeof *fresh);
    if (!fresh ||
        !DEVICE_CALL(status, self->device, import, descriptor, size, is_writable, &fresh->handle)) {
        free(fresh);
        return NULL;
    }
    fresh->size = size;
    fresh->is_imported = true;
    pthread_mutex_lock(&self->lock);
    fresh->next_held = self->held;
    self->held = fresh;
    self->device_free_expires = 0;
    pthread_mutex_unlock(&self->lock);
    return fresh;
}

void gpu_pool_drop_import(gpu_pool *self, gpu_block *imported)
{
    pthread_mutex_lock(&self->lock);
    free_block(self, imported);
    pthread_mutex_unlock(&self->lock);
}

static uint64_t device_free(gpu_pool *self, bool is_exact, gpu_status *status)
{
    if (!self->device->table->free_memory)
        return self->device->info.total_memory - self->held_bytes;
    const uint64_t now = gpu_clock_microseconds();
    if ((is_exact || now >= self->device_free_expires) &&
        DEVICE_CALL(status, self->device, free_memory, &self->device_free))
        self->device_free_expires = now + DEVICE_FREE_LIFETIME_US;
    return self->device_free;
}

uint64_t gpu_pool_available(gpu_pool *self, bool is_exact, gpu_status *status)
{
    pthread_mutex_lock(&self->lock);
    const uint64_t free_bytes = device_free(self, is_exact, status);
    const uint64_t unheld =
        min_u64(free_bytes - min_u64(free_bytes, DRIVER_RESERVE), self->limit - self->held_bytes);
    const uint64_t available = unheld + self->idle_bytes;
    pthread_mutex_unlock(&self->lock);
    return available;
}

uint64_t gpu_pool_largest_request(const gpu_pool *self, uint64_t available)
{
    const uint64_t largest_block = min_u64(available, self->device->max_allocation);
    return largest_block - min_u64(largest_block, GPU_SLACK + BLOCK_ALIGNMENT);
}

void gpu_pool_trim(gpu_pool *self)
{
    pthread_mutex_lock(&self->lock);
    const uint64_t now = gpu_clock_microseconds();
    gpu_block **link = &self->idle;
    while (*link && now - (*link)->idle_since < IDLE_LIFETIME_US)
        link = &(*link)->next;
    while (*link)
        free_block(self, unlink_idle(self, link));
    pthread_mutex_unlock(&self->lock);
}

void gpu_pool_close(gpu_pool *self)
{
    self->idle = NULL;
    while (self->held)
        free_block(self, self->held);
}
