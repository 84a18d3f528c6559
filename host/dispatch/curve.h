/* Time against work, known at a few sizes. Zeroed, it is known nowhere. */
#ifndef FALLWAY_DISPATCH_CURVE_H
#define FALLWAY_DISPATCH_CURVE_H

#include <stdbool.h>
#include <stdint.h>

/* One for each power of two of work. */
#define CURVE_POINTS 48

typedef struct curve_point {
    float work; /* 0: not known */
    float seconds;
} curve_point;

typedef struct curve {
    curve_point points[CURVE_POINTS];
} curve;

void curve_set(curve *self, uint64_t work, double seconds);

/* Straight between points, flat before the first, and in proportion after the last. 0 if the curve
 * is known nowhere. */
double curve_at(const curve *self, double work);

/* The known point nearest to `work` and within that many doublings of it, or NULL. */
curve_point *curve_near(curve *self, uint64_t work, int doublings);

/* Work a second at the largest size known. */
double curve_throughput(const curve *self);

#endif
