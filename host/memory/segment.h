/*
 * A block of host memory that backends may come to know by its identity.
 *
 * A large segment is a memfd, which a worker maps and a GPU pins, so it crosses with no copy. A
 * small one, or any once descriptors run short, is on the heap and is copied across instead.
 *
 * Owners keep the contents alive. Watchers, the sessions that have shown it to a backend, keep only
 * the struct, and tell the backend to forget it once the owners are gone.
 */
#ifndef FALLWAY_MEMORY_SEGMENT_H
#define FALLWAY_MEMORY_SEGMENT_H

#include <fallway.h>
#include <stdatomic.h>

#include "os/descriptor.h"
#include "os/fork.h"

typedef enum segment_kind {
    SEGMENT_BORROWED, /* someone else's memory: a plain struct, with no counts */
    SEGMENT_HEAP,
    SEGMENT_SHARED,
    SEGMENT_UNSHARED /* once shared, and now a private mapping */
} segment_kind;

typedef struct segment {
    uint8_t *data; /* aligned to 64, unless borrowed */
    uint64_t size;
    segment_kind kind;
    uint64_t identity;
    descriptor file;
    uint32_t forks; /* fork_count when it was made */
    _Atomic uint32_t owners;
    _Atomic uint32_t references; /* one for each watcher, and one for all the owners */
    atomic_bool is_pinned_here;  /* by a backend in this process: the pages outlast the owners */
    atomic_bool is_exposed;      /* to a killed worker that may not have stopped writing */
    fork_duty unsharing;
} segment;

static inline segment segment_borrow(const void *data, uint64_t size)
{
    return (segment){.data = (uint8_t *)data, .size = size, .kind = SEGMENT_BORROWED};
}

/* Unzeroed memory of whichever kind suits the size. */
fwy_status segment_create(uint64_t size, segment **created);

/* Memory that a worker can map, whatever its size. */
fwy_status segment_create_shared(uint64_t size, segment **created);

/* A larger segment over the same pages as an exclusive shared one, or NULL if there can be none. */
segment *segment_extend(const segment *self, uint64_t size);

/* While it is held, a fork first makes its pages private to each process, in place. No job may use
 * it meanwhile. */
void segment_hold_loan(segment *self, bool is_held);

/* Both accept NULL. */
segment *segment_retain(segment *self);
void segment_release(segment *self);

/* Whether its one owner may write to it without anyone else seeing. */
bool segment_is_exclusive(const segment *self);

static inline bool segment_is_shared(const segment *self)
{
    return descriptor_is_open(&self->file);
}

void segment_watch(segment *self);
void segment_unwatch(segment *self);

static inline bool segment_is_abandoned(const segment *self)
{
    return self->owners == 0;
}

/* Rises whenever a watched segment is abandoned, so watchers know when to look. */
uint64_t segment_abandon_count(void);

#endif
