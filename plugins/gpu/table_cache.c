#include "gpu/table_cache.h"

#include <stdlib.h>

#include "support/util.h"

/* The entry has no users. */
static void drop(gpu_table_cache *self, gpu_table_entry **link)
{
    gpu_table_entry *const entry = *link;
    *link = entry->next;
    self->evictable_bytes -= entry->blocks.bytes;
    gpu_pool_give_back(self->pool, &entry->blocks);
    free(entry);
}

static bool is_same_key(gpu_table_key a, gpu_table_key b)
{
    return a.identity != 0 && a.identity == b.identity && a.offset == b.offset &&
           a.length == b.length && a.builder == b.builder;
}

/* Returns the link that points to the key's entry, or else the one that ends the list. */
static gpu_table_entry **find(gpu_table_cache *self, gpu_table_key key)
{
    gpu_table_entry **link = &self->entries;
    while (*link && !is_same_key((*link)->key, key))
        link = &(*link)->next;
    return link;
}

/* If the job that is building the entry fails, the entry goes, and a waiter builds it instead. */
static gpu_table_entry **await_builder(gpu_table_cache *self, gpu_table_key key,
                                       gpu_progress *progress)
{
    gpu_table_entry **link;
    gpu_progress_preparing(progress, true);
    do {
        gpu_progress_wait(progress, &self->monitor);
        link = find(self, key);
    } while (*link && !(*link)->is_built && gpu_status_ok(progress->status));
    gpu_progress_preparing(progress, false);
    return link;
}

/* The host may cut a database into other slices on each call. Their copies would pile up until the
 * device was full, so a new one replaces those that it mostly covers. */
static void drop_covered(gpu_table_cache *self, gpu_table_key key)
{
    for (gpu_table_entry **link = &self->entries; *link;) {
        const gpu_table_key old = (*link)->key;
        const uint64_t start = max_u64(old.offset, key.offset);
        const uint64_t end = min_u64(old.offset + old.length, key.offset + key.length);
        if ((*link)->users == 0 && old.identity == key.identity && old.builder == key.builder &&
            end > start + old.length / 2)
            drop(self, link);
        else
            link = &(*link)->next;
    }
}

gpu_table_entry *gpu_table_cache_acquire(gpu_table_cache *self, gpu_table_key key, size_t size,
                                         gpu_progress *progress)
{
    gpu_monitor_lock(&self->monitor);
    gpu_table_entry **link = find(self, key);
    if (*link && !(*link)->is_built)
        link = await_builder(self, key, progress);

    gpu_table_entry *entry = gpu_status_ok(progress->status) ? *link : NULL;
    if (entry) {
        *link = entry->next;
    } else {
        drop_covered(self, key);
        entry = gpu_status_calloc(progress->status, sizeof *entry + size);
    }
    if (entry) {
        entry->key = key;
        if (entry->users++ == 0)
            self->evictable_bytes -= entry->blocks.bytes;
        entry->next = self->entries;
        self->entries = entry;
    }
    gpu_monitor_unlock(&self->monitor);
    return entry;
}

void gpu_table_cache_publish(gpu_table_cache *self, gpu_table_entry *entry)
{
    gpu_monitor_lock(&self->monitor);
    entry->is_built = true;
    gpu_monitor_notify(&self->monitor);
    gpu_monitor_unlock(&self->monitor);
}

void gpu_table_cache_release(gpu_table_cache *self, gpu_table_entry *entry)
{
    gpu_monitor_lock(&self->monitor);
    if (--entry->users == 0)
        self->evictable_bytes += entry->blocks.bytes;
    if (!entry->is_built || entry->key.identity == 0) {
        gpu_table_entry **link = &self->entries;
        while (*link != entry)
            link = &(*link)->next;
        drop(self, link);
        gpu_monitor_notify(&self->monitor);
    }
    gpu_monitor_unlock(&self->monitor);
}

static void evict_least_recent(gpu_table_cache *self)
{
    gpu_monitor_lock(&self->monitor);
    gpu_table_entry **oldest = NULL;
    for (gpu_table_entry **link = &self->entries; *link; link = &(*link)->next) {
        if ((*link)->users == 0)
            oldest = link;
    }
    if (oldest)
        drop(self, oldest);
    gpu_monitor_unlock(&self->monitor);
}

gpu_ref gpu_table_cache_take_memory(gpu_table_cache *self, uint64_t size, gpu_block_list *owner,
                                    gpu_status *status)
{
    while (!gpu_pool_take(self->pool, size, gpu_table_cache_evictable_bytes(self), owner, status)) {
        if (!gpu_status_ok(status))
            return (gpu_ref){0};
        evict_least_recent(self);
    }
    return (gpu_ref){.handle = owner->first->handle};
}

uint64_t gpu_table_cache_evictable_bytes(gpu_table_cache *self)
{
    gpu_monitor_lock(&self->monitor);
    const uint64_t bytes = self->evictable_bytes;
    gpu_monitor_unlock(&self->monitor);
    return bytes;
}

void gpu_table_cache_forget(gpu_table_cache *self, uint64_t identity)
{
    gpu_monitor_lock(&self->monitor);
    for (gpu_table_entry **link = &self->entries; *link;) {
        if ((*link)->key.identity == identity && (*link)->users == 0)
            drop(self, link);
        else
            link = &(*link)->next;
    }
    gpu_monitor_unlock(&self->monitor);
}

void gpu_table_cache_close(gpu_table_cache *self)
{
    while (self->entries)
        drop(self, &self->entries);
}
