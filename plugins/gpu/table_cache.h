/* Device copies of prepared memory, and the tables that drivers build from it. An entry is built by
 * the first job that wants it, and stays until the host forgets that memory or its room is needed.
 * It is never evicted while a job uses it. */
#ifndef FALLWAY_GPU_TABLE_CACHE_H
#define FALLWAY_GPU_TABLE_CACHE_H

#include <stdalign.h>

#include "gpu/pool.h"
#include "gpu/progress.h"

typedef struct gpu_table_key {
    uint64_t identity; /* 0 for memory that is not prepared, which no other job can name */
    uint64_t offset;
    uint64_t length;
    const void *builder; /* only compared */
} gpu_table_key;

typedef struct gpu_table_entry {
    struct gpu_table_entry *next;
    gpu_table_key key;
    unsigned users;
    bool is_built;
    gpu_block_list blocks;
    alignas(max_align_t) unsigned char tables[];
} gpu_table_entry;

typedef struct gpu_table_cache {
    gpu_pool *pool;
    gpu_monitor monitor;
    gpu_table_entry *entries; /* the most recently used first */
    uint64_t evictable_bytes;
} gpu_table_cache;

/* Returns the entry for a key, waiting for it if another job is building it. If it is not built,
 * the caller fills its `size` zeroed bytes of tables and publishes it. NULL after an error. */
gpu_table_entry *gpu_table_cache_acquire(gpu_table_cache *self, gpu_table_key key, size_t size,
                                         gpu_progress *progress);

/* Lets other jobs use an entry. Its uploads must have finished. */
void gpu_table_cache_publish(gpu_table_cache *self, gpu_table_entry *entry);

/* Ends a job's use of an entry, once the job has no work queued. An unbuilt entry is dropped. */
void gpu_table_cache_release(gpu_table_cache *self, gpu_table_entry *entry);

/* Takes memory from the pool, and evicts the least recently used entries if that makes room. The
 * handle is 0 after an error. */
gpu_ref gpu_table_cache_take_memory(gpu_table_cache *self, uint64_t size, gpu_block_list *owner,
                                    gpu_status *status);

uint64_t gpu_table_cache_evictable_bytes(gpu_table_cache *self);
void gpu_table_cache_forget(gpu_table_cache *self, uint64_t identity);
void gpu_table_cache_close(gpu_table_cache *self);

#endif
