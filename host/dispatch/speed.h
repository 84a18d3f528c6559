/* How fast something has lately been. Any thread may add to it; a lost update does no harm. */
#ifndef FALLWAY_DISPATCH_SPEED_H
#define FALLWAY_DISPATCH_SPEED_H

#include "os/clock.h"

/* What remains of a measurement after each later one. */
#define SPEED_MEMORY 0.75F

typedef struct speed {
    _Atomic float work;
    _Atomic float seconds;
} speed;

/* Work a second, or 0 if it has not been measured. */
static inline double speed_get(const speed *self)
{
    const float seconds = self->seconds;
    return seconds > 0 ? self->work / seconds : 0;
}

static inline void speed_add(speed *self, uint64_t work, uint64_t nanoseconds)
{
    self->work = self->work * SPEED_MEMORY + (float)work;
    self->seconds = self->seconds * SPEED_MEMORY + (float)nanoseconds / (float)SECOND;
}

#endif
