/* Device copies of prepared memory and the tables derived from it. They stay until the host drops
 * that memory or the pool needs their room. */
#include <stdalign.h>
#include <stdlib.h>

#include "gpu/internal.h"

struct kept {
    kept *next;
    uint64_t identity; /* 0 for memory that is not prepared, which no later job can name */
    uint64_t offset;
    uint64_t length;
    const gpu_derivation *how;
    uint64_t last_job;
    block *blocks;
    alignas(max_align_t) unsigned char tables[];
};

static void drop(gpu_job *gpu, kept **link)
{
    kept *const entry = *link;
    *link = entry->next;
    pool_give_back(gpu, &entry->blocks);
    free(entry);
}

static kept *use(gpu_job *gpu, kept *entry)
{
    entry->last_job = gpu->serial;
    entry->next = gpu->kept;
    gpu->kept = entry;
    return entry;
}

static bool is_prepared(const fwy_span *span)
{
    return span->buffer->flags & FWY_MEMORY_PREPARED;
}

static kept *find(gpu_job *gpu, const fwy_span *span, const gpu_derivation *how)
{
    if (!is_prepared(span))
        return NULL;
    for (kept **link = &gpu->kept; *link; link = &(*link)->next) {
        kept *const entry = *link;
        if (entry->identity == span->buffer->identity && entry->offset == span->offset &&
            entry->length == span->length && entry->how == how) {
            *link = entry->next;
            return use(gpu, entry);
        }
    }
    return NULL;
}

static kept *derive(gpu_job *gpu, const fwy_span *span, const gpu_derivation *how)
{
    kept *entry = gpu_calloc(gpu, sizeof *entry + how->size);
    if (!entry)
        return NULL;
    entry->identity = is_prepared(span) ? span->buffer->identity : 0;
    entry->offset = span->offset;
    entry->length = span->length;
    entry->how = how;

    kept *const outer = gpu->now.building;
    gpu->now.building = entry;
    how->build(gpu, fwy_span_data(span), span->length, entry->tables);
    gpu->now.building = outer;
    if (gpu_ok(gpu))
        return use(gpu, entry);
    drop(gpu, &entry);
    return NULL;
}

const void *gpu_derive(gpu_job *gpu, const fwy_span *prepared, const gpu_derivation *how)
{
    if (!gpu_ok(gpu))
        return NULL;
    const kept *entry = find(gpu, prepared, how);
    if (!entry)
        entry = derive(gpu, prepared, how);
    return entry ? entry->tables : NULL;
}

gpu_ref gpu_keep(gpu_job *gpu, const void *data, uint64_t size)
{
    const gpu_ref memory = pool_take(gpu, size, &gpu->now.building->blocks);
    if (data)
        gpu_write(gpu, memory, data, size);
    return memory;
}

static void build_copy(gpu_job *gpu, const void *prepared, uint64_t size, void *tables)
{
    *(gpu_ref *)tables = gpu_keep(gpu, prepared, size);
}

gpu_ref gpu_side_input(gpu_job *gpu, const fwy_span *span)
{
    static const gpu_derivation plain_copy = {sizeof(gpu_ref), build_copy};
    if (is_prepared(span)) {
        const gpu_ref *const copy = gpu_derive(gpu, span, &plain_copy);
        return copy ? *copy : (gpu_ref){0};
    }
    const gpu_ref memory = gpu_scratch(gpu, span->length);
    transfer_span_up(gpu, memory, span);
    return memory;
}

bool kept_evict(gpu_job *gpu)
{
    kept **oldest = NULL;
    for (kept **link = &gpu->kept; *link; link = &(*link)->next) {
        if ((*link)->last_job != gpu->serial)
            oldest = link;
    }
    if (oldest)
        drop(gpu, oldest);
    return oldest != NULL;
}

uint64_t kept_evictable_bytes(const gpu_job *gpu)
{
    uint64_t bytes = 0;
    for (const kept *entry = gpu->kept; entry; entry = entry->next) {
        if (entry->last_job == gpu->serial)
            continue;
        for (const block *part = entry->blocks; part; part = part->next)
            bytes += part->size;
    }
    return bytes;
}

void kept_forget(gpu_job *gpu, uint64_t identity)
{
    for (kept **link = &gpu->kept; *link;) {
        if ((*link)->identity == identity)
            drop(gpu, link);
        else
            link = &(*link)->next;
    }
}

void kept_close(gpu_job *gpu)
{
    while (gpu->kept)
        drop(gpu, &gpu->kept);
}
