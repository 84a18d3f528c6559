/* Where a bundle's targets lie among the lanes and columns of a sweep. */
#ifndef FALLWAY_CPU_ALIGN_BUNDLE_LAYOUT_H
#define FALLWAY_CPU_ALIGN_BUNDLE_LAYOUT_H

#include "cpu/align/bundle.h"

#define STEP_COLUMNS 4 /* columns */
#define HALF 16        /* lanes of 16 bits, and letters transposed at once */

/* The columns that each lane of a relay has been given. */
typedef struct refill_plan {
    uint32_t ends[BUNDLE_SIZE];
    uint32_t column_count;
} refill_plan;

typedef struct refill_slot {
    uint32_t lane;
    uint32_t first_column;
} refill_slot;

/* Gives the next target to the lane that is free first. */
refill_slot refill_plan_add(refill_plan *self, sequence target);

/* Empty past the last. */
static inline sequence bundle_target(const target_bundle *bundle, uint32_t lane)
{
    if (lane >= bundle->count)
        return (sequence){(const uint8_t *)"", 0};
    const uint32_t rank = bundle->first + lane;
    return sequence_at(bundle->targets, bundle->places ? bundle->places[rank] : rank);
}

/* What the kernel adds to the values in this column of a step. */
static inline int32_t column_bias(const fwy_align_scoring *scoring, uint32_t column)
{
    return (int32_t)column * scoring->extend;
}

/* The values of a lane that stand for local scores. Nothing wraps until an H has passed `top`. */
typedef struct score_range {
    int32_t zero;
    int32_t top;
} score_range;

/* For lanes that hold up to `largest`. False unless the scoring is local and leaves them useful. */
bool score_range_for(const fwy_align_scoring *scoring, int32_t largest, score_range *found);

/* Semiglobal targets end together, so that they share their last column. The padding before them
 * scores 0, and so stays like the border. */
static inline uint32_t padding_of(const fwy_align_scoring *scoring, uint32_t column_count,
                                  sequence target)
{
    return scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL ? column_count - target.length : 0;
}

uint32_t bundle_column_count(const target_bundle *bundle);

/* The targets' codes, a vector to a column, in the hand's ROOM_LETTERS. NULL ends the job. */
const vector *bundle_lay_out(align_thread *self, const target_bundle *bundle,
                             uint32_t column_count);

#endif
