#include "dispatch/curve.h"

#include <stddef.h>

static int index_of(uint64_t work)
{
    const int doublings = 63 - __builtin_clzll(work | 1);
    return doublings < CURVE_POINTS ? doublings : CURVE_POINTS - 1;
}

void curve_set(curve *self, uint64_t work, double seconds)
{
    self->points[index_of(work)] = (curve_point){work ? (float)work : 1, (float)seconds};
}

double curve_at(const curve *self, double work)
{
    const curve_point *below = NULL;
    for (const curve_point *point = self->points; point < self->points + CURVE_POINTS; point++) {
        if (point->work == 0)
            continue;
        if (point->work < work) {
            below = point;
            continue;
        }
        if (!below)
            return point->seconds;
        const double along = (work - below->work) / (point->work - below->work);
        return below->seconds + along * (point->seconds - below->seconds);
    }
    return below ? below->seconds * work / below->work : 0;
}

curve_point *curve_near(curve *self, uint64_t work, int doublings)
{
    const int middle = index_of(work);
    for (int distance = 0; distance <= doublings; distance++) {
        if (middle + distance < CURVE_POINTS && self->points[middle + distance].work > 0)
            return &self->points[middle + distance];
        if (middle - distance >= 0 && self->points[middle - distance].work > 0)
            return &self->points[middle - distance];
    }
    return NULL;
}

double curve_throughput(const curve *self)
{
    for (int i = CURVE_POINTS - 1; i >= 0; i--)
        if (self->points[i].work > 0)
            return self->points[i].work / self->points[i].seconds;
    return 0;
}
