/* How fast something has lately been. Any thread may add to it; a lost update does no harm. */
#ifndef FALLWAY_DISPATCH_SPEED_H
#define FALLWAY_DISPATCH_SPEED_H

#include "os/clock.h"

/* What remains of a measurement after each later one. */
#define SPEED_MEMORY 0.75F

/* A measurement this much above the speed so far shows that the earlier ones were held up. */
#define SPEED_SURPRISE 1.5

/* Slices are cut ahead of their measurement, and a GPU takes as long over a small one as over a
 * large one. So a few alike may be followed by a much faster one. */
#define SPEED_SETTLES_AFTER 4

typedef struct speed {
    _Atomic float work;
    _Atomic float seconds;
    _Atomic uint32_t unsurprising; /* measurements in a row */
    _Atomic float time_left_out;   /* seconds that its team has worked without it */
    _Atomic uint32_t retrials;

    /* In a team a worker's output is staged, which keeps its slices small. One that finishes them
     * early may be much faster with larger ones, and only a slice that it runs alone can tell. A
     * local lane is first tried alone too. */
    atomic_bool is_cramped;
    _Atomic float when_alone; /* 0 until then */
} speed;

/* Work a second, or 0 if it has not been measured. */
static inline double speed_get(const speed *self)
{
    const float seconds = self->seconds;
    return seconds > 0 ? self->work / seconds : 0;
}

static inline bool speed_is_settled(const speed *self)
{
    return self->unsurprising >= SPEED_SETTLES_AFTER;
}

/* The work took `elapsed` in all, but is charged only `nanoseconds`, since it shared the rest with
 * other work. Two slices that end together are no surprise, though one is charged nothing. */
static inline void speed_add(speed *self, uint64_t work, uint64_t nanoseconds, uint64_t elapsed)
{
    const double expected = speed_get(self) * (double)elapsed / (double)SECOND;
    self->unsurprising = (double)work < SPEED_SURPRISE * expected ? self->unsurprising + 1 : 0;
    self->work = self->work * SPEED_MEMORY + (float)work;
    self->seconds = self->seconds * SPEED_MEMORY + (float)nanoseconds / (float)SECOND;
}

#endif
