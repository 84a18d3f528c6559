#include "programs/worker/mappings.h"

#include <unistd.h>

#include "os/pages.h"
#include "support/util.h"

typedef struct mapping {
    uint64_t identity;
    uint8_t *data;
    uint64_t size;
    bool is_writable;
    bool was_writable_at_first;
} mapping;

static mapping *find(const mappings *self, uint64_t identity)
{
    mapping *const table = (mapping *)self->table.data;
    for (size_t i = 0; i < self->table.size / sizeof *table; i++)
        if (table[i].identity == identity)
            return &table[i];
    return NULL;
}

void mappings_add(mappings *self, const request *asked, const int *fds, size_t fd_count)
{
    for (uint32_t i = 0; i < asked->input_count + asked->output_count && fd_count > 0; i++) {
        const request_span *const span = &asked->spans[i];
        if (!span->brings_descriptor)
            continue;
        const bool is_output = i >= asked->input_count;
        const mapping added = {span->segment_identity,
                               pages_map(*fds, span->segment_size, is_output), span->segment_size,
                               is_output, is_output};
        close(*fds++);
        fd_count--;
        monitor_lock(&self->monitor);
        if (added.data)
            bytes_append(&self->table, &added, sizeof added);
        monitor_unlock(&self->monitor);
    }
}

static bool set_role(mapping *mapped, plugin *served, bool is_writable)
{
    if (mapped->is_writable == is_writable)
        return true;
    if (is_writable && !mapped->was_writable_at_first) {
        /* The plugin may have pinned it for reading only. */
        plugin_forget(served, mapped->identity);
        mapped->was_writable_at_first = true;
    }
    mapped->is_writable = is_writable;
    return pages_protect(mapped->data, mapped->size, is_writable);
}

bool mappings_resolve(mappings *self, plugin *served, request *asked)
{
    static uint64_t nothing;
    bool is_resolved = true;
    monitor_lock(&self->monitor);
    for (uint32_t i = 0; is_resolved && i < asked->input_count + asked->output_count; i++) {
        request_span *const span = &asked->spans[i];
        if (!span->segment_identity) {
            span->memory.data = span->memory.resident ? NULL : (uint8_t *)&nothing;
            continue;
        }
        const bool is_output = i >= asked->input_count;
        mapping *const mapped = find(self, span->segment_identity);
        is_resolved = mapped && set_role(mapped, served, is_output);
        span->memory.data = mapped ? mapped->data + span->segment_offset : NULL;
        if (!is_output)
            span->memory.flags &= ~(uint64_t)FWY_MEMORY_WRITABLE;
    }
    monitor_unlock(&self->monitor);
    return is_resolved;
}

void mappings_drop(mappings *self, const request *served)
{
    for (uint32_t i = 0; i < served->drop_count; i++) {
        monitor_lock(&self->monitor);
        mapping *const found = find(self, served->drops[i].identity);
        const mapping dropped = found ? *found : (mapping){0};
        if (found) {
            self->table.size -= sizeof *found;
            memmove(found, self->table.data + self->table.size, sizeof *found);
        }
        monitor_unlock(&self->monitor);
        if (found)
            pages_unmap(dropped.data, dropped.size);
    }
}
