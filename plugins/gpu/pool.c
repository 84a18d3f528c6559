/*
 * Device memory. Asking the driver costs up to milliseconds and stalls every queue, so blocks are
 * reused. They stay whole allocations: OpenCL cannot point into a buffer, and a memory checker
 * still sees their bounds.
 *
 * Idle blocks go back to the driver when memory is short, when they have not been wanted for a
 * while, and when they outweigh the most that was ever in use.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "gpu/internal.h"

#define BLOCK_ALIGNMENT UINT64_C(256)
#define SIZES_PER_DOUBLING 8
#define IDLE_LIFETIME_US 10000000
#define DEVICE_FREE_LIFETIME_US 100000
/* Left to the driver, which needs device memory of its own to load and launch kernels. */
#define DRIVER_RESERVE (32 * MIB)

/* Rounds up to one of a few sizes, so that similar requests share blocks. */
static uint64_t size_class(uint64_t size)
{
    const uint64_t power_of_two = UINT64_C(1) << (63 - __builtin_clzll(size));
    return round_up(size, max_u64(power_of_two / SIZES_PER_DOUBLING, BLOCK_ALIGNMENT));
}

static block *unlink_idle(pool *self, block **link)
{
    block *const found = *link;
    *link = found->next;
    self->idle_bytes -= found->size;
    return found;
}

static void free_block(gpu_job *gpu, block *freed)
{
    pool *const self = &gpu->pool;
    block **link = &self->held;
    while (*link != freed)
        link = &(*link)->next_held;
    *link = freed->next_held;
    gpu->device->table->free(gpu->device, freed->handle);
    self->held_bytes -= freed->size;
    self->device_free_expires = 0;
    free(freed);
}

static bool free_oldest_idle(gpu_job *gpu)
{
    block **link = &gpu->pool.idle;
    if (!*link)
        return false;
    while ((*link)->next)
        link = &(*link)->next;
    free_block(gpu, unlink_idle(&gpu->pool, link));
    return true;
}

/* The smallest idle block from `least` to `most` bytes. */
static block *reuse(pool *self, uint64_t least, uint64_t most)
{
    block **best = NULL;
    for (block **link = &self->idle; *link; link = &(*link)->next) {
        const uint64_t size = (*link)->size;
        if (size >= least && size <= most && (!best || size < (*best)->size))
            best = link;
    }
    return best ? unlink_idle(self, best) : NULL;
}

/* Returns false with the job still alive if there is merely no room. */
static bool ask_driver(gpu_job *gpu, uint64_t size, block *fresh)
{
    pool *const self = &gpu->pool;
    if (!gpu_ok(gpu) || size > self->limit - self->held_bytes || size > gpu->device->max_allocation)
        return false;
    const fwy_job_status status = gpu->device->table->allocate(gpu->device, size, &fresh->handle);
    self->device_free_expires = 0;
    if (status == FWY_JOB_NO_MEMORY || !gpu_accept(gpu, status))
        return false;
    fresh->size = size;
    fresh->next_held = self->held;
    self->held = fresh;
    self->held_bytes += size;
    return true;
}

static bool could_ever_fit(const gpu_job *gpu, uint64_t size)
{
    const pool *const self = &gpu->pool;
    const uint64_t needed = self->held_bytes - self->idle_bytes - kept_evictable_bytes(gpu);
    return size <= gpu->device->max_allocation && size <= self->limit - needed;
}

static void fail_no_room(gpu_job *gpu, uint64_t size)
{
    const pool *const self = &gpu->pool;
    const bool is_capped = self->limit < gpu->device->info.total_memory &&
                           size > self->limit - (self->held_bytes - self->idle_bytes);
    gpu_fail(gpu, FWY_JOB_NO_MEMORY, "%s for %" PRIu64 " more bytes, with %" PRIu64 " in use",
             is_capped ? "max_vram leaves no room" : "the device has no memory", size,
             self->held_bytes - self->idle_bytes);
}

static block *grow(gpu_job *gpu, uint64_t least, uint64_t preferred)
{
    block *const fresh = gpu_calloc(gpu, sizeof *fresh);
    if (!fresh)
        return NULL;
    while (gpu->pool.idle_bytes > gpu->pool.peak_bytes)
        free_oldest_idle(gpu);
    if (ask_driver(gpu, preferred, fresh))
        return fresh;
    /* Nothing is given up for a request that is bound to fail. */
    if (could_ever_fit(gpu, least)) {
        do {
            if (ask_driver(gpu, least, fresh))
                return fresh;
        } while (gpu_ok(gpu) && (free_oldest_idle(gpu) || kept_evict(gpu)));
    }
    free(fresh);
    fail_no_room(gpu, least);
    return NULL;
}

gpu_ref pool_take(gpu_job *gpu, uint64_t size, block **owner)
{
    pool *const self = &gpu->pool;
    if (size > gpu->device->max_allocation)
        fail_no_room(gpu, size);
    if (!gpu_ok(gpu))
        return (gpu_ref){0};

    /* Near the limit, padding could starve a job that would otherwise fit. */
    const uint64_t least = round_up(size + GPU_SLACK, BLOCK_ALIGNMENT);
    const bool is_roomy = self->held_bytes - self->idle_bytes + least <= self->limit / 4;
    const uint64_t preferred = is_roomy ? size_class(least) : least;
    block *taken = reuse(self, least, is_roomy ? preferred + preferred / 2 : size_class(least));
    if (!taken)
        taken = grow(gpu, least, preferred);
    if (!taken)
        return (gpu_ref){0};
    self->peak_bytes = max_u64(self->peak_bytes, self->held_bytes - self->idle_bytes);
    taken->next = *owner;
    *owner = taken;
    return (gpu_ref){.handle = taken->handle};
}

void pool_give_back(gpu_job *gpu, block **owner)
{
    pool *const self = &gpu->pool;
    const uint64_t now = microseconds_now();
    while (*owner) {
        block *const given = *owner;
        *owner = given->next;
        given->idle_since = now;
        given->next = self->idle;
        self->idle = given;
        self->idle_bytes += given->size;
    }
}

void pool_trim(gpu_job *gpu)
{
    const uint64_t now = microseconds_now();
    block **link = &gpu->pool.idle;
    while (*link && now - (*link)->idle_since < IDLE_LIFETIME_US)
        link = &(*link)->next;
    while (*link)
        free_block(gpu, unlink_idle(&gpu->pool, link));
}

void pool_close(gpu_job *gpu)
{
    gpu->pool.idle = NULL;
    while (gpu->pool.held)
        free_block(gpu, gpu->pool.held);
}

/* Asking is slow enough to matter to a small job, so an answer serves for a while. */
static uint64_t device_free(gpu_job *gpu)
{
    pool *const self = &gpu->pool;
    if (!gpu->device->table->free_memory)
        return gpu->device->info.total_memory - self->held_bytes;
    const uint64_t now = microseconds_now();
    if (now >= self->device_free_expires && DEVICE_CALL(gpu, free_memory, &self->device_free))
        self->device_free_expires = now + DEVICE_FREE_LIFETIME_US;
    return self->device_free;
}

uint64_t pool_available(gpu_job *gpu)
{
    const pool *const self = &gpu->pool;
    const uint64_t free_bytes = device_free(gpu);
    const uint64_t unheld =
        min_u64(free_bytes - min_u64(free_bytes, DRIVER_RESERVE), self->limit - self->held_bytes);
    return unheld + self->idle_bytes + kept_evictable_bytes(gpu);
}

uint64_t gpu_memory_left(gpu_job *gpu)
{
    const uint64_t available = min_u64(pool_available(gpu), gpu->device->max_allocation);
    const uint64_t overhead = GPU_SLACK + BLOCK_ALIGNMENT;
    return gpu_ok(gpu) && available > overhead ? available - overhead : 0;
}

gpu_ref gpu_scratch(gpu_job *gpu, uint64_t size)
{
    return pool_take(gpu, size, &gpu->now.scratch);
}

void gpu_zero(gpu_job *gpu, gpu_ref target, uint64_t size)
{
    if (size > 0)
        (void)DEVICE_QUEUE(gpu, zero, target, size);
}

void gpu_copy(gpu_job *gpu, gpu_ref target, gpu_ref source, uint64_t size)
{
    if (size > 0)
        (void)DEVICE_QUEUE(gpu, copy, target, source, size);
}
