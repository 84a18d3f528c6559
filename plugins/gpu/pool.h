/* The pool of device memory, which all jobs share. Everything in it counts against max_vram. */
#ifndef FALLWAY_GPU_POOL_H
#define FALLWAY_GPU_POOL_H

#include <pthread.h>

#include "gpu/status.h"

/* One allocation of the driver's. It is on its owner's list, or else on the pool's idle list. */
typedef struct gpu_block {
    struct gpu_block *next;
    struct gpu_block *next_held; /* in the list of every block */
    uint64_t handle;
    uint64_t size;
    uint64_t idle_since;
    bool is_imported; /* the application's memory, which is neither counted nor reused */
} gpu_block;

/* The blocks of one owner: a job, a cached table or a resident buffer. */
typedef struct gpu_block_list {
    gpu_block *first;
    uint64_t bytes;
} gpu_block_list;

typedef struct gpu_pool {
    gpu_device *device;
    uint64_t limit; /* max_vram */

    pthread_mutex_t lock;
    gpu_block *held;
    gpu_block *idle; /* the most recently used first */
    uint64_t held_bytes;
    uint64_t idle_bytes;
    uint64_t peak_bytes; /* the most in use at once */
    uint64_t device_free;
    uint64_t device_free_expires;
} gpu_pool;

/* Puts a block with room for `size` bytes at the head of an owner's list. `evictable` is how much
 * the caller could give back. If that might make room, false is returned with no error set. */
bool gpu_pool_take(gpu_pool *self, uint64_t size, uint64_t evictable, gpu_block_list *owner,
                   gpu_status *status);

/* Takes back all of an owner's blocks. No queued work may still use them. */
void gpu_pool_give_back(gpu_pool *self, gpu_block_list *owner);

/* Maps memory that the application shares. Returns NULL after an error. */
gpu_block *gpu_pool_import(gpu_pool *self, int descriptor, uint64_t size, bool is_writable,
                           gpu_status *status);
void gpu_pool_drop_import(gpu_pool *self, gpu_block *imported);

/* The bytes that are idle or could be allocated. Asking the driver is slow enough to matter to a
 * small job, so a recent answer serves unless the figure must be exact. */
uint64_t gpu_pool_available(gpu_pool *self, bool is_exact, gpu_status *status);

/* The largest request that `available` bytes can meet. */
uint64_t gpu_pool_largest_request(const gpu_pool *self, uint64_t available);

/* Frees the blocks that have been idle for long. */
void gpu_pool_trim(gpu_pool *self);
void gpu_pool_close(gpu_pool *self);

/* A resident buffer's handle is the address of its block. */
static inline gpu_block *gpu_resident_block(uint64_t handle)
{
    return (gpu_block *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static inline gpu_ref gpu_resident_memory(const fwy_span *span)
{
    return (gpu_ref){gpu_resident_block(span->buffer->resident)->handle, span->offset};
}

#endif
