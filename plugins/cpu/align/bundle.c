/* Chooses the lane width for a bundle. Local scores are tried in 8 bits, and again in 16 bits if
 * enough of them overflow. The other modes go straight to 16 bits, provided that their range
 * fits. A vector has half as many 16-bit lanes, so those sweeps take half of a bundle at a time. */
#include "cpu/align/bundle.h"

static bool lay_out_query(bundle_sweep *self, sequence query)
{
    const size_t vector_size = self->kernels->vector_size;
    const size_t rows_size = 2 * vector_size * query.length;
    self->rows = align_thread_scratch(self->thread, SCRATCH_ROWS,
                                      rows_size + query.length * sizeof(uint16_t));
    if (!self->rows)
        return false;
    uint16_t *const offsets = (uint16_t *)((uint8_t *)self->rows + rows_size);
    uint32_t codes = 0;
    for (uint32_t i = 0; i < query.length; i++) {
        const uint8_t code = fwy_align_code(query.letters[i]);
        offsets[i] = code * STEP_COLUMNS * vector_size;
        codes |= UINT32_C(1) << code;
    }
    self->query_codes = codes;
    self->offsets = offsets;
    return true;
}

static int32_t local_score(const bundle_sweep *self, int32_t best)
{
    return best > self->range.top ? SCORE_OVERFLOWED : best - self->range.zero;
}

static void score_local_8(const bundle_sweep *self, uint32_t count, int32_t *scores)
{
    int8_t best[ALIGN_MAX_VECTOR_SIZE];
    self->kernels->sweep_local_8(self, best);
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = local_score(self, best[lane]);
}

/* Continues the sweep up to column `end`, and raises the score of each lane's current target to
 * the best that was found. */
static void sweep_refilled_to(bundle_sweep *self, uint32_t end, int32_t *const *lane_scores)
{
    if (end == self->first_column)
        return;
    const uint32_t lane_count = self->kernels->vector_size;
    int32_t found[ALIGN_MAX_VECTOR_SIZE];
    self->column_count = end;
    score_local_8(self, lane_count, found);
    self->first_column = end;
    self->restarted_lanes = 0;
    for (uint32_t lane = 0; lane < lane_count; lane++) {
        int32_t *const score = lane_scores[lane];
        if (*score != SCORE_OVERFLOWED && (found[lane] == SCORE_OVERFLOWED || found[lane] > *score))
            *score = found[lane];
    }
}

/* The sweep stops wherever a target ends, and continues with the next target in that lane. */
static void score_refilled_8(bundle_sweep sweep, const target_bundle *bundle, int32_t *scores)
{
    const uint32_t lane_count = sweep.kernels->vector_size;
    const uint32_t column_count = sweep.column_count;
    int32_t *lane_scores[ALIGN_MAX_VECTOR_SIZE];
    refill_plan plan = {lane_count};
    memset(scores, 0, bundle->count * sizeof *scores);
    for (uint32_t k = 0; k < lane_count; k++)
        lane_scores[refill_plan_add(&plan, bundle_target(bundle, k)).lane] = &scores[k];
    for (uint32_t k = lane_count; k < bundle->count; k++) {
        const refill_slot next = refill_plan_add(&plan, bundle_target(bundle, k));
        sweep_refilled_to(&sweep, next.first_column, lane_scores);
        lane_scores[next.lane] = &scores[k];
        sweep.restarted_lanes |= UINT64_C(1) << next.lane;
    }
    sweep_refilled_to(&sweep, column_count, lane_scores);
}

static void score_local_16(const bundle_sweep *self, uint32_t count, int32_t *scores)
{
    int16_t best[ALIGN_MAX_VECTOR_SIZE / 2];
    self->kernels->sweep_local_16(self, best);
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = local_score(self, best[lane]);
}

/* Scores an alignment that is not local, and so must end in the last row or column. */
static void score_to_ends_16(const bundle_sweep *self, const target_bundle *bundle, uint32_t count,
                             int32_t *scores)
{
    const uint32_t lane_count = self->kernels->vector_size / 2;
    const bool is_global = self->scoring->kind == FWY_ALIGN_KIND_GLOBAL;
    int16_t from[ALIGN_MAX_VECTOR_SIZE / 2];
    int16_t to[ALIGN_MAX_VECTOR_SIZE / 2];
    for (uint32_t lane = 0; lane < lane_count; lane++) {
        const sequence target = bundle_target(bundle, self->half * lane_count + lane);
        const uint32_t padding = padding_of(self->scoring, self->column_count, target);
        to[lane] = (int16_t)(padding + target.length);
        from[lane] = (int16_t)(is_global ? target.length : padding + 1);
    }
    int16_t found[ALIGN_MAX_VECTOR_SIZE / 2];
    self->kernels->sweep_to_ends_16(self, from, to, found);
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = found[lane];
}

static bool widen_to_16_bits(bundle_sweep *self)
{
    if (self->scoring->kind == FWY_ALIGN_KIND_LOCAL)
        return score_range_for(self->thread->context, INT16_MAX, &self->range);
    return self->column_count < INT16_MAX &&
           fwy_align_reach(self->scoring, self->row_count, self->column_count) <= INT16_MAX;
}

static bool bundle_sweep_open(bundle_sweep *sweep, align_thread *self, sequence query,
                              const target_bundle *bundle)
{
    const uint32_t lane_count = self->context->kernels->vector_size;
    *sweep = (bundle_sweep){
        .kernels = self->context->kernels,
        .thread = self,
        .scoring = job_scoring(self->context->job),
        .column_count = bundle_column_count(bundle, lane_count),
        .row_count = query.length,
        .step_cells = (uint64_t)query.length * STEP_COLUMNS * min_u64(bundle->count, lane_count),
    };
    sweep->columns = bundle_lay_out(self, bundle, sweep->column_count);
    return sweep->columns && lay_out_query(sweep, query);
}

bool bundle_locate(align_thread *self, sequence query, const target_bundle *bundle,
                   end_region *regions)
{
    bundle_sweep sweep;
    if (!bundle_sweep_open(&sweep, self, query, bundle) ||
        !score_range_for(self->context, INT8_MAX, &sweep.range))
        return false;
    int8_t best[ALIGN_MAX_VECTOR_SIZE];
    const bool is_complete = sweep.kernels->locate_ends_8(&sweep, bundle->count, best, regions);
    for (uint32_t lane = 0; lane < bundle->count; lane++)
        regions[lane].score = local_score(&sweep, best[lane]);
    return is_complete && align_continues(self->context);
}

static uint32_t count_overflowed(const int32_t *scores, uint32_t count)
{
    uint32_t overflowed = 0;
    for (uint32_t lane = 0; lane < count; lane++)
        overflowed += scores[lane] == SCORE_OVERFLOWED;
    return overflowed;
}

/* Scores in 16 bits each half of the bundle in which enough targets still lack a score. */
static void score_rest_16(bundle_sweep sweep, const target_bundle *bundle, int32_t *scores)
{
    const uint32_t lane_count = sweep.kernels->vector_size / 2;
    const uint32_t fewest = sweep.kernels->fewest_targets_16;
    if (count_overflowed(scores, bundle->count) < fewest || !widen_to_16_bits(&sweep))
        return;
    sweep.step_cells /= 2;
    for (; sweep.half * lane_count < bundle->count; sweep.half++, scores += lane_count) {
        const uint32_t count =
            (uint32_t)min_u64(bundle->count - sweep.half * lane_count, lane_count);
        if (count_overflowed(scores, count) < fewest)
            continue;
        if (sweep.scoring->kind == FWY_ALIGN_KIND_LOCAL)
            score_local_16(&sweep, count, scores);
        else
            score_to_ends_16(&sweep, bundle, count, scores);
    }
}

/* Lanes are not refilled in 16 bits, so a refilled bundle's targets are regrouped into plain
 * bundles. */
static void score_rest_of_refilled(align_thread *self, sequence query, const target_bundle *bundle,
                                   int32_t *scores)
{
    for (uint32_t done = 0; done < bundle->count;) {
        const target_bundle part = bundle_from(self->context, bundle->targets, bundle->places,
                                               bundle->first + done, bundle->first + bundle->count);
        if (count_overflowed(scores + done, part.count) >=
            self->context->kernels->fewest_targets_16) {
            bundle_sweep sweep;
            if (bundle_sweep_open(&sweep, self, query, &part))
                score_rest_16(sweep, &part, scores + done);
            /* The next part has the same address, but other targets. */
            self->letters_source = NULL;
        }
        done += part.count;
    }
}

void bundle_score(align_thread *self, sequence query, const target_bundle *bundle, int32_t *scores)
{
    for (uint32_t lane = 0; lane < bundle->count; lane++)
        scores[lane] = SCORE_OVERFLOWED;
    bundle_sweep sweep;
    if (!bundle_sweep_open(&sweep, self, query, bundle))
        return;
    const bool suits_8_bits = score_range_for(self->context, INT8_MAX, &sweep.range);
    if (bundle->count > sweep.kernels->vector_size) {
        score_refilled_8(sweep, bundle, scores);
        score_rest_of_refilled(self, query, bundle, scores);
        return;
    }
    if (suits_8_bits)
        score_local_8(&sweep, bundle->count, scores);
    score_rest_16(sweep, bundle, scores);
}
