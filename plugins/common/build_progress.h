/* Lets the caller of a slow table builder hear that it is getting on, and stop it. */
#ifndef FALLWAY_COMMON_BUILD_PROGRESS_H
#define FALLWAY_COMMON_BUILD_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* A unit of work costs a cache miss at worst, so this many take a few milliseconds at most. */
#define BUILD_WORK_PER_REPORT 32768

/* A step of the reference, which can take a few microseconds, in those units. */
#define BUILD_SLOW_STEP 32

/* The caller sets the first two members, and leaves the rest zero. */
typedef struct build_progress {
    bool (*continues)(void *context); /* false cancels the build */
    void *context;
    uint64_t unreported_work;
    bool is_cancelled;
} build_progress;

/* Counts a builder's work, and returns whether it should go on. `self` may be NULL. */
static inline bool build_continues(build_progress *self, uint64_t work)
{
    if (!self)
        return true;
    self->unreported_work += work;
    if (self->unreported_work >= BUILD_WORK_PER_REPORT && !self->is_cancelled) {
        self->unreported_work = 0;
        self->is_cancelled = !self->continues(self->context);
    }
    return !self->is_cancelled;
}

#endif
