/* Showing a caller how far a call has got, and learning whether it has been cancelled. Any layer
 * that takes long may hold one. It belongs to the calling thread. */
#ifndef FALLWAY_BASE_PROGRESS_H
#define FALLWAY_BASE_PROGRESS_H

#include <stdatomic.h>

#include "base/error.h"

/* Zeroed, it shows nothing and is never cancelled. */
typedef struct progress {
    bool (*cancelled)(void *context);
    void (*show)(void *context, uint64_t done, uint64_t total);
    void *context;
    uint64_t deadline;       /* 0: none */
    const atomic_bool *stop; /* optional: another thread cancels by setting it */

    uint64_t total;
    uint64_t completed; /* the work of the steps that have ended */
    uint64_t step_done; /* of the step under way */
    uint64_t part;      /* the work after that which is in a backend's hands */
    uint64_t shown;
    uint64_t next_poll;
    uint64_t polled_at; /* last; so once it is cancelled, when that was noticed */
    bool is_cancelled;  /* or past its deadline */
    bool is_late;
} progress;

static inline bool progress_is_watched(const progress *self)
{
    return self->cancelled || self->show || self->deadline || self->stop;
}

/* Runs the callbacks if they are due, with that fraction of `part` done. Returns whether the call
 * is cancelled. */
bool progress_poll(progress *self, double fraction);

/* The same as a status, for between two parts. */
fwy_status progress_check(progress *self);

/* The longest that a wait should last, if `usual` would pass the deadline. */
uint64_t progress_patience(const progress *self, uint64_t usual);

/* Says that at least this much more work is to come, so that progress runs from 0 to 1 once. */
void progress_expect(progress *self, uint64_t work);

/* Ends a step of this much work. */
void progress_complete(progress *self, uint64_t work);

/* Shows that all is done, even if the steps came to less than was expected. */
void progress_finish(progress *self);

#endif
