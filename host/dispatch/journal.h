/* How data on a device was made: an origin that no backend can change, and the steps since.
 * Entries never change, so buffers that came from the same data share them. */
#ifndef FALLWAY_DISPATCH_JOURNAL_H
#define FALLWAY_DISPATCH_JOURNAL_H

#include "dispatch/cards.h"
#include "dispatch/task.h"
#include "memory/segment.h"

/* After this many steps the data is fetched and becomes a new origin. That bounds both the memory
 * that a journal holds and the time to replay it. */
#define JOURNAL_MAX_DEPTH 256

/* It is in one of the two, unless it is empty. */
typedef struct journal_origin {
    segment *memory;
    shared_block *shared;
    uint64_t size;
} journal_origin;

typedef struct journal {
    _Atomic uint32_t references;
    uint32_t depth; /* steps since the origin, this one included */
    task *step;
    struct journal *previous; /* NULL if the step read the origin */
    journal_origin origin;
} journal;

/* Records that `done` ran on the result of `previous`, or if that is NULL, on the origin. */
fwy_status journal_extend(journal *previous, journal_origin origin, const task *done,
                          journal **extended);

void journal_release(journal *self);

#endif
