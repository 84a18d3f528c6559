#include "dispatch/contents.h"

#include <errno.h>
#include <inttypes.h>

#include "backend/queue.h"
#include "dispatch/engine.h"
#include "support/util.h"

/* Between these a copy looks for cancellation. Into fresh pages, one takes about 20 ms. */
#define COPY_PIECE (32 * MIB)

/* A block that the backend can only read loses nothing when the backend stops. */
static bool needs_backend(const placement *self)
{
    return !self->block || self->block->is_writable;
}

placement placement_make(session *holder, uint64_t handle, uint64_t capacity, shared_block *block)
{
    const placement self = {session_retain(holder), handle, capacity, block_retain(block)};
    holder->resident_count += needs_backend(&self);
    return self;
}

void placement_drop(placement *self)
{
    if (!self->session)
        return;
    self->session->resident_count -= needs_backend(self);
    if (!self->block)
        session_discard(self->session, self->handle);
    else if (self->block->is_writable)
        self->block->is_spoilt |= queue_may_write_late(self->session);
    block_release(self->block);
    session_release(self->session);
    *self = (placement){0};
}

void contents_leave_devices(contents *self)
{
    placement_drop(&self->placed);
    block_release(self->shared);
    self->shared = NULL;
}

static void keep_only_memory(contents *self)
{
    contents_leave_devices(self);
    journal_release(self->history);
    self->history = NULL;
    self->is_away = false;
    self->rebuilt_by = 0;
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

static fwy_status copy(call *call, uint8_t *target, const uint8_t *source, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += COPY_PIECE) {
        const uint64_t piece = min_u64(COPY_PIECE, size - done);
        if (done > 0)
            TRY(progress_check(call->progress));
        if (call->engine)
            pool_copy(&call->engine->pool, target + done, source + done, piece);
        else
            memcpy(target + done, source + done, piece);
    }
    return FWY_OK;
}

static fwy_status copy_to_new_segment(const contents *self, call *call, uint64_t capacity,
                                      segment **created)
{
    TRY(segment_create(capacity, created));
    const fwy_status status = copy(call, (*created)->data, contents_data(self), self->size);
    if (status != FWY_OK)
        segment_release(*created);
    return status;
}

fwy_status contents_reserve(contents *self, call *call, uint64_t capacity)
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
    if (!larger)
        TRY(copy_to_new_segment(self, call, capacity, &larger));
    segment_release(self->memory);
    self->memory = larger;
    return FWY_OK;
}

fwy_status contents_append(contents *self, call *call, const void *data, uint64_t size)
{
    if (size == 0)
        return FWY_OK;
    if (self->sink) {
        errno = EIO;
        if (!self->sink(self->sink_context, data, size))
            return fail_errno("cannot write the output");
    } else {
        TRY(contents_reserve(self, call, self->size + size));
        TRY(copy(call, contents_data(self) + self->size, data, size));
    }
    self->size += size;
    return FWY_OK;
}
