/*
 * How targets are grouped into bundles, and where they lie among the lanes and columns of a
 * sweep.
 *
 * A bundle is a group of targets of similar length that are aligned with one query at once, each
 * in its own byte lane of a vector. A refilled bundle has more targets than lanes: when a target
 * ends, the next one takes over its lane.
 */
#ifndef FALLWAY_CPU_ALIGN_BUNDLE_LAYOUT_H
#define FALLWAY_CPU_ALIGN_BUNDLE_LAYOUT_H

#include "cpu/align/context.h"

/* Neither the query nor a target of a bundle may be longer than this. */
#define BUNDLE_MAX_LENGTH 65536

/* A sweep computes this many columns on each trip down the query. */
#define STEP_COLUMNS 4

/* The targets are consecutive in their list, or in `places`, and the longest is first. */
typedef struct target_bundle {
    const item_list *targets;
    const uint32_t *places; /* Indices into the list, or NULL. */
    uint32_t first;
    uint32_t count; /* More than the lanes of a vector if the bundle is refilled. */
} target_bundle;

/* Returns the next bundle of the targets from `first` to `end`. It has either a single target,
 * which is better aligned as a pair, or at least the table's bundle_cost targets, none of them
 * empty. */
target_bundle bundle_from(const align_context *context, const item_list *targets,
                          const uint32_t *places, uint32_t first, uint32_t end);

/* Returns a refilled bundle of up to `most_letters` if that keeps more lanes busy than `plain`
 * does, and otherwise `plain`. Only bundle_score takes a refilled bundle. */
target_bundle bundle_with_refill(const align_context *context, target_bundle plain,
                                 uint64_t most_letters);

/* How many columns each lane of a refilled bundle has been given so far. */
typedef struct refill_plan {
    uint32_t lane_count;
    uint32_t column_count;
    uint32_t ends[ALIGN_MAX_VECTOR_SIZE];
} refill_plan;

typedef struct refill_slot {
    uint32_t lane;
    uint32_t first_column;
} refill_slot;

/* Gives the next target to the lane that is free first. */
refill_slot refill_plan_add(refill_plan *self, sequence target);

/* Returns an empty sequence for a lane past the bundle's last target. */
static inline sequence bundle_target(const target_bundle *bundle, uint32_t lane)
{
    if (lane >= bundle->count)
        return (sequence){(const uint8_t *)"", 0};
    const uint32_t rank = bundle->first + lane;
    return sequence_at(bundle->targets, bundle->places ? bundle->places[rank] : rank);
}

/* Returns what the kernel adds to the values in this column of a step. bundle_template.h says
 * why. */
static inline int32_t column_bias(const fwy_align_scoring *scoring, uint32_t column)
{
    return (int32_t)column * scoring->extend;
}

/* Local scores are stored with an offset, so that they use the negative values of a lane too.
 * `zero` stands for a score of 0, and no sum can wrap round until some H has passed `top`. */
typedef struct score_range {
    int32_t zero;
    int32_t top;
} score_range;

/* Finds the range for lanes that hold values up to `largest`. Returns false if the scoring is
 * not local, or leaves too little of the lane for scores. */
bool score_range_for(const align_context *context, int32_t largest, score_range *found);

/* Returns the columns of padding before a target. Semiglobal targets are padded at the front so
 * that they share their last column. The padding scores 0, so its columns equal the border. */
static inline uint32_t padding_of(const fwy_align_scoring *scoring, uint32_t column_count,
                                  sequence target)
{
    return scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL ? column_count - target.length : 0;
}

uint32_t bundle_column_count(const target_bundle *bundle, uint32_t lane_count);

/* Returns the targets' codes, one vector for each column, in the thread's SCRATCH_LETTERS. If
 * memory runs out, it fails the job and returns NULL. */
const void *bundle_lay_out(align_thread *self, const target_bundle *bundle, uint32_t column_count);

#endif
