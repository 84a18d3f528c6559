#include "memory/segment.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/error.h"
#include "os/limits.h"
#include "os/pages.h"
#include "support/util.h"

#define HEAP_ALIGNMENT 64

/* Below this, copying to a worker is cheaper than a descriptor and a mapping. */
#define SMALLEST_SHARED (256 * KIB)

/* Buffers and blobs take no more than this many descriptors, nor a quarter of the process's. With
 * staging memory, which has no alternative, it may be twice as many. */
#define MOST_SHARED 256

static _Atomic uint64_t last_identity;
static _Atomic uint64_t abandon_count;
static _Atomic uint32_t shared_count;

static segment *new_segment(segment_kind kind, uint64_t size)
{
    segment *const self = malloc(sizeof *self);
    if (self)
        *self = (segment){.size = size,
                          .kind = kind,
                          .identity = ++last_identity,
                          .forks = fork_count(),
                          .owners = 1,
                          .references = 1};
    return self;
}

/* Takes over `fd`, which may be -1. */
static segment *map_file(int fd, uint64_t size)
{
    descriptor file;
    if (!descriptor_keep(&file, fd))
        return NULL;
    segment *const self = new_segment(SEGMENT_SHARED, size);
    if (!self || !(self->data = pages_grow(file.fd, &self->size))) {
        descriptor_close(&file);
        free(self);
        return NULL;
    }
    self->file = file;
    shared_count++;
    return self;
}

static segment *create_on_heap(uint64_t size)
{
    segment *const self = size <= PTRDIFF_MAX ? new_segment(SEGMENT_HEAP, size) : NULL;
    if (!self)
        return NULL;
    self->data = aligned_alloc(HEAP_ALIGNMENT, round_up(max_u64(size, 1), HEAP_ALIGNMENT));
    if (self->data)
        return self;
    free(self);
    return NULL;
}

static uint64_t descriptor_budget(void)
{
    return min_u64(MOST_SHARED, limit_on_descriptors() / 4);
}

fwy_status segment_create(uint64_t size, segment **created)
{
    const bool is_worth_sharing = size >= SMALLEST_SHARED && shared_count < descriptor_budget();
    *created = is_worth_sharing ? map_file(pages_create(), size) : NULL;
    if (!*created)
        *created = create_on_heap(size);
    return *created ? FWY_OK : fail(FWY_NO_MEMORY, "out of memory for %zu bytes", (size_t)size);
}

fwy_status segment_create_shared(uint64_t size, segment **created)
{
    *created = shared_count < 2 * descriptor_budget() ? map_file(pages_create(), size) : NULL;
    return *created ? FWY_OK
                    : fail(FWY_NO_MEMORY, "cannot make %zu bytes of shared memory", (size_t)size);
}

segment *segment_extend(const segment *self, uint64_t size)
{
    return segment_is_shared(self) ? map_file(fcntl(self->file.fd, F_DUPFD_CLOEXEC, 0), size)
                                   : NULL;
}

static void close_file(segment *self)
{
    descriptor_close(&self->file);
    shared_count--;
}

static void unshare_pages(fork_duty *duty)
{
    segment *const self = CONTAINER_OF(duty, segment, unsharing);
    if (segment_is_shared(self) && pages_make_private(self->file.fd, self->data, self->size)) {
        close_file(self);
        self->kind = SEGMENT_UNSHARED;
    }
}

void segment_hold_loan(segment *self, bool is_held)
{
    if (self->unsharing.perform)
        fork_duty_drop(&self->unsharing);
    const bool is_needed = is_held && self->kind == SEGMENT_SHARED && self->owners == 1;
    self->unsharing.perform = is_needed ? unshare_pages : NULL;
    if (is_needed)
        fork_duty_add(&self->unsharing);
}

static void free_pages(segment *self)
{
    if (self->kind == SEGMENT_HEAP)
        free(self->data);
    else
        pages_unmap(self->data, self->size);
}

segment *segment_retain(segment *self)
{
    if (self)
        self->owners++;
    return self;
}

void segment_release(segment *self)
{
    if (!self || self->kind == SEGMENT_BORROWED || --self->owners > 0)
        return;
    segment_hold_loan(self, false);
    if (self->kind == SEGMENT_SHARED)
        close_file(self);
    if (!self->is_pinned_here) {
        free_pages(self);
        self->data = NULL;
    }
    if (self->references > 1)
        abandon_count++;
    segment_unwatch(self);
}

bool segment_is_exclusive(const segment *self)
{
    return self->owners == 1 &&
           (self->kind == SEGMENT_HEAP || (self->forks == fork_count() && !self->is_exposed));
}

void segment_watch(segment *self)
{
    self->references++;
}

void segment_unwatch(segment *self)
{
    if (--self->references > 0)
        return;
    if (self->data)
        free_pages(self);
    free(self);
}

uint64_t segment_abandon_count(void)
{
    return abandon_count;
}
