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

static bool add(mappings *self, const request_span *span, int fd, bool is_writable)
{
    const mapping added = {
        .identity = span->segment_identity,
        .data = pages_map(fd, span->segment_size, is_writable),
        .size = span->segment_size,
        .is_writable = is_writable,
        .was_writable_at_first = is_writable,
    };
    close(fd);
    return added.data && bytes_append(&self->table, &added, sizeof added) == FWY_OK;
}

static bool set_role(mapping *mapped, plugin *served, bool is_writable)
{
    if (mapped->is_writable == is_writable)
        return true;
    if (is_writable && !mapped->was_writable_at_first) {
        /* The plugin may have pinned it for reading only. */
        const request forget = {
            .kind = REQUEST_NOTHING, .drop_count = 1, .drops = {{.identity = mapped->identity}}};
        reply ignored;
        plugin_serve(served, &forget, NULL, &ignored);
        mapped->was_writable_at_first = true;
    }
    mapped->is_writable = is_writable;
    return pages_protect(mapped->data, mapped->size, is_writable);
}

bool mappings_resolve(mappings *self, plugin *served, request *asked, const int *fds,
                      size_t fd_count)
{
    static uint64_t nothing;
    size_t fds_used = 0;
    for (uint32_t i = 0; i < asked->input_count + asked->output_count; i++) {
        request_span *const span = &asked->spans[i];
        if (!span->segment_identity) {
            span->memory.data = span->memory.resident ? NULL : (uint8_t *)&nothing;
            continue;
        }
        const bool is_output = i >= asked->input_count;
        if (span->brings_descriptor &&
            (fds_used == fd_count || !add(self, span, fds[fds_used++], is_output)))
            return false;
        mapping *const mapped = find(self, span->segment_identity);
        if (!mapped || !set_role(mapped, served, is_output))
            return false;
        span->memory.data = mapped->data + span->segment_offset;
        if (!is_output)
            span->memory.flags &= ~(uint64_t)FWY_MEMORY_WRITABLE;
    }
    return true;
}

void mappings_drop(mappings *self, const request *served)
{
    for (uint32_t i = 0; i < served->drop_count; i++) {
        mapping *const dropped = find(self, served->drops[i].identity);
        if (!dropped)
            continue;
        pages_unmap(dropped->data, dropped->size);
        self->table.size -= sizeof *dropped;
        memmove(dropped, self->table.data + self->table.size, sizeof *dropped);
    }
}
