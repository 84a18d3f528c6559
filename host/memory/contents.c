#include "memory/contents.h"

#include <errno.h>
#include <inttypes.h>

#include "common/util.h"

void placement_drop(placement *self)
{
    if (!self->session)
        return;
    session_discard(self->session, self->handle);
    session_release(self->session);
    *self = (placement){0};
}

static void keep_only_memory(contents *self)
{
    placement_drop(&self->placed);
    journal_release(self->history);
    self->history = NULL;
    self->is_away = false;
}

void contents_clear(contents *self)
{
    keep_only_memory(self);
    self->size = 0;
}

void contents_free(contents *self)
{
    contents_clear(self);
    segment_release(self->memory);
    self->memory = NULL;
}

uint8_t *contents_data(const contents *self)
{
    static _Alignas(64) uint8_t nothing[1];
    return self->memory && self->memory->data ? self->memory->data : nothing;
}

static void copy(pool *threads, void *target, const void *source, uint64_t size)
{
    if (threads)
        pool_copy(threads, target, source, size);
    else
        memcpy(target, source, size);
}

fwy_status contents_reserve(contents *self, pool *threads, uint64_t capacity)
{
    const uint64_t had = contents_capacity(self);
    if (!contents_can_grow(self))
        return capacity <= had
                   ? FWY_OK
                   : fail(FWY_OUTPUT_FULL, "the result does not fit the output's %" PRIu64 " bytes",
                          had);
    keep_only_memory(self);
    const bool is_exclusive = self->memory && segment_is_exclusive(self->memory);
    if (capacity == 0 || (is_exclusive && capacity <= had))
        return FWY_OK;

    /* Growing by half keeps a run of appends linear. */
    capacity = max_u64(capacity, self->size + self->size / 2);
    segment *larger = is_exclusive ? segment_extend(self->memory, capacity) : NULL;
    if (!larger) {
        TRY(segment_create(capacity, &larger));
        copy(threads, larger->data, contents_data(self), self->size);
    }
    segment_release(self->memory);
    self->memory = larger;
    return FWY_OK;
}

fwy_status contents_append(contents *self, pool *threads, const void *data, uint64_t size)
{
    if (size == 0)
        return FWY_OK;
    if (self->sink) {
        errno = EIO;
        if (!self->sink(self->sink_context, data, size))
            return fail_errno("cannot write the output");
    } else {
        TRY(contents_reserve(self, threads, self->size + size));
        copy(threads, contents_data(self) + self->size, data, size);
    }
    self->size += size;
    return FWY_OK;
}
