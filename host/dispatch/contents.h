/* A buffer's data, wherever it is: in host memory, on a device, in both, or only as the history
 * from which it can be made again. */
#ifndef FALLWAY_DISPATCH_CONTENTS_H
#define FALLWAY_DISPATCH_CONTENTS_H

#include "backend/session.h"
#include "dispatch/journal.h"

/* A copy on a device. It is lost when its session ends. */
typedef struct placement {
    session *session; /* NULL: there is none */
    uint64_t handle;
    uint64_t capacity;
    shared_block *block; /* whose handle it is, or NULL if the memory is the backend's own */
} placement;

/* Zeroed, it is empty. */
typedef struct contents {
    uint64_t size;
    segment *memory; /* may be NULL while there is nothing in it; if borrowed, it cannot grow */
    bool is_away; /* `memory` is only kept for reuse: the data is placed, shared or in `history` */
    placement placed;
    shared_block *shared; /* a copy of a tensor, which backends can only read; may be NULL */
    journal *history;
    uint64_t rebuilt_by; /* a bit for each backend whose unchecked answers made it again */
    fwy_sink_fn *sink;   /* if set, what is appended goes there and is not kept */
    void *sink_context;
} contents;

placement placement_make(session *holder, uint64_t handle, uint64_t capacity, shared_block *block);
void placement_drop(placement *self);

/* For contents in host memory: frees their copies on devices. */
void contents_leave_devices(contents *self);

/* Empties it, keeping host memory for reuse. */
void contents_clear(contents *self);
void contents_free(contents *self);

/* The data in host memory. Never NULL. */
uint8_t *contents_data(const contents *self);

static inline uint64_t contents_capacity(const contents *self)
{
    return self->memory ? self->memory->size : 0;
}

static inline bool contents_can_grow(const contents *self)
{
    return !self->sink && (!self->memory || self->memory->kind != SEGMENT_BORROWED);
}

/* For contents in host memory that are about to change: makes that memory theirs alone, and at
 * least `capacity` bytes. The call need not have an engine. */
fwy_status contents_reserve(contents *self, call *call, uint64_t capacity);

fwy_status contents_append(contents *self, call *call, const void *data, uint64_t size);

#endif
