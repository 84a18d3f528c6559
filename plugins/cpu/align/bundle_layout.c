/* Forms bundles, and lays their targets out as columns of codes. */
#include "cpu/align/bundle_layout.h"

#include "cpu/align/driver.h"

#define REFILL_MOST_TARGETS 256

/* Refilling a lane takes a pass down the query to clear it, which a shorter target does not repay.
 */
#define REFILL_SHORTEST_TARGET 256

/* A bundle that keeps this share of its lanes busy is not worth refilling. */
#define WELL_FILLED 0.875

/* ---- Forming -------------------------------------------------------------------------------- */

/* Returns whether aligning the longest few targets as pairs would cost less than the columns
 * that they add to the bundle. */
static bool has_outliers(const target_bundle *bundle, uint32_t bundle_cost)
{
    const uint64_t longest = bundle_target(bundle, 0).length;
    uint64_t letters = 0;
    for (uint32_t lane = 0; lane < bundle->count; lane++) {
        letters += bundle_target(bundle, lane).length;
        if (letters < bundle_cost * (longest - bundle_target(bundle, lane + 1).length))
            return true;
    }
    return false;
}

target_bundle bundle_from(const align_context *context, const item_list *targets,
                          const uint32_t *places, uint32_t first, uint32_t end)
{
    target_bundle bundle = {targets, places, first,
                            (uint32_t)min_u64(end - first, context->kernels->vector_size)};
    while (bundle.count > 1 && bundle_target(&bundle, bundle.count - 1).length == 0)
        bundle.count--;
    if (bundle_target(&bundle, 0).length > BUNDLE_MAX_LENGTH ||
        has_outliers(&bundle, context->kernels->bundle_cost))
        bundle.count = 1;
    return bundle;
}

refill_slot refill_plan_add(refill_plan *self, sequence target)
{
    refill_slot next = {0, self->ends[0]};
    for (uint32_t lane = 1; lane < self->lane_count; lane++)
        if (self->ends[lane] < next.first_column)
            next = (refill_slot){lane, self->ends[lane]};
    self->ends[next.lane] += (uint32_t)round_up(target.length, STEP_COLUMNS);
    self->column_count = (uint32_t)max_u64(self->column_count, self->ends[next.lane]);
    return next;
}

bool score_range_for(const align_context *context, int32_t largest, score_range *found)
{
    const fwy_align_scoring *const scoring = job_scoring(context->job);
    if (scoring->kind != FWY_ALIGN_KIND_LOCAL || scoring->open > largest)
        return false;
    int8_t worst = 0;
    for (size_t query = 0; query < FWY_ALIGN_CODES; query++)
        for (size_t target = 0; target < FWY_ALIGN_TABLE_SIZE; target++)
            worst = scoring->matrix[query][target] < worst ? scoring->matrix[query][target] : worst;
    found->zero = -largest - 1 + (scoring->open > -worst ? scoring->open : -worst);
    found->top = largest - scoring->best -
                 column_bias(scoring, STEP_COLUMNS - 1 + context->kernels->biased_rows - 1);
    return found->top - found->zero >= largest / 2;
}

target_bundle bundle_with_refill(const align_context *context, target_bundle plain,
                                 uint64_t most_letters)
{
    const uint32_t lane_count = context->kernels->vector_size;
    if (bundle_target(&plain, 0).length > BUNDLE_MAX_LENGTH ||
        !score_range_for(context, INT8_MAX, &(score_range){0}))
        return plain;
    target_bundle all = plain;
    all.count = (uint32_t)min_u64(plain.targets->count - plain.first, REFILL_MOST_TARGETS);
    refill_plan plan = {lane_count};
    target_bundle best = plain;
    double best_fill = WELL_FILLED;
    uint64_t letters = 0;
    for (uint32_t count = 1; count <= all.count; count++) {
        const sequence target = bundle_target(&all, count - 1);
        letters += target.length;
        if (target.length < REFILL_SHORTEST_TARGET || letters > most_letters)
            break;
        refill_plan_add(&plan, target);
        const double fill = (double)letters / lane_count / plan.column_count;
        if (fill <= best_fill)
            continue;
        if (count <= lane_count)
            break;
        best.count = count;
        best_fill = fill;
    }
    return best;
}

uint32_t bundle_column_count(const target_bundle *bundle, uint32_t lane_count)
{
    if (bundle->count <= lane_count)
        return (uint32_t)round_up(bundle_target(bundle, 0).length, STEP_COLUMNS);
    refill_plan plan = {lane_count};
    for (uint32_t k = 0; k < bundle->count; k++)
        refill_plan_add(&plan, bundle_target(bundle, k));
    return plan.column_count;
}

/* ---- Laying out ----------------------------------------------------------------------------- */

static void lay_out_refilled(uint8_t *columns, uint32_t lane_count, uint32_t column_count,
                             const target_bundle *bundle)
{
    memset(columns, NO_LETTER, (size_t)column_count * lane_count);
    refill_plan plan = {lane_count};
    for (uint32_t k = 0; k < bundle->count; k++) {
        const sequence target = bundle_target(bundle, k);
        const refill_slot slot = refill_plan_add(&plan, target);
        for (uint32_t j = 0; j < target.length; j++)
            columns[(size_t)(slot.first_column + j) * lane_count + slot.lane] =
                fwy_align_code(target.letters[j]);
    }
}

const void *bundle_lay_out(align_thread *self, const target_bundle *bundle, uint32_t column_count)
{
    const align_kernels *const kernels = self->context->kernels;
    const uint32_t lane_count = kernels->vector_size;
    void *const columns = align_thread_scratch(self, SCRATCH_LETTERS,
                                               round_up(column_count, lane_count) * lane_count);
    if (!columns || self->letters_source == bundle)
        return columns;
    self->letters_source = bundle;
    if (bundle->count > lane_count) {
        lay_out_refilled(columns, lane_count, column_count, bundle);
        return columns;
    }
    kernels->transpose_targets(bundle, job_scoring(self->context->job), column_count, columns);
    return columns;
}
