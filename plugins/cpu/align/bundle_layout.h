/* Where a bundle's targets lie among the lanes and columns of a sweep. */
#ifndef FALLWAY_CPU_ALIGN_BUNDLE_LAYOUT_H
#define FALLWAY_CPU_ALIGN_BUNDLE_LAYOUT_H

#include "cpu/align/bundle.h"

#define STEP 4  /* columns */
#define HALF 16 /* lanes of 16 bits, and letters transposed at once */

/* The columns that each lane of a relay has been given. */
typedef struct relay {
    uint32_t ends[BUNDLE_SIZE];
    uint32_t column_count;
} relay;

typedef struct leg {
    uint32_t lane;
    uint32_t first_column;
} leg;

/* Gives the next target to the lane that is free first. */
leg relay_add(relay *self, sequence target);

/* Empty past the last. */
static inline sequence target_at(const bundle *group, uint32_t lane)
{
    if (lane >= group->count)
        return (sequence){(const uint8_t *)"", 0};
    const uint32_t rank = group->first + lane;
    return sequence_at(group->targets, group->places ? group->places[rank] : rank);
}

/* What the kernel adds to the values in this column of a step. */
static inline int32_t lift_of(const fwy_align_scoring *scoring, uint32_t column)
{
    return (int32_t)column * scoring->extend;
}

/* The values of a lane that stand for local scores. Nothing wraps until an H has passed `top`. */
typedef struct scale {
    int32_t zero;
    int32_t top;
} scale;

/* For lanes that hold up to `largest`. False unless the scoring is local and leaves them useful. */
bool scale_for(const fwy_align_scoring *scoring, int32_t largest, scale *found);

/* Semiglobal targets end together, so that they share their last column. The padding before them
 * scores 0, and so stays like the border. */
static inline uint32_t padding_of(const fwy_align_scoring *scoring, uint32_t column_count,
                                  sequence target)
{
    return scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL ? column_count - target.length : 0;
}

uint32_t columns_of(const bundle *group);

/* The targets' codes, a vector to a column, in the hand's ROOM_LETTERS. NULL ends the job. */
const vector *lay_out_targets(hand *self, const bundle *group, uint32_t column_count);

#endif
