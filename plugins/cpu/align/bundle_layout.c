/* Forming bundles, and laying their targets out. Where lengths are too uneven to fill a bundle,
 * local scores go as a relay: the sweep stops where a target ends, clears its lane, and goes on
 * with the next target in it. */
#include "cpu/align/bundle_layout.h"

#define REFILL_MOST_TARGETS 256    /* targets, at most */
#define REFILL_SHORTEST_TARGET 256 /* a shorter target does not repay the clearing of its lane */
#define WELL_FILLED 0.875          /* the share of lanes at work that is good enough */

/* ---- Forming -------------------------------------------------------------------------------- */

/* Whether its longest few targets, done singly, cost less than the columns that they add. */
static bool has_outliers(const target_bundle *bundle)
{
    const uint64_t longest = bundle_target(bundle, 0).length;
    uint64_t letters = 0;
    for (uint32_t lane = 0; lane < bundle->count; lane++) {
        letters += bundle_target(bundle, lane).length;
        if (letters < BUNDLE_COST * (longest - bundle_target(bundle, lane + 1).length))
            return true;
    }
    return false;
}

target_bundle bundle_from(const item_list *targets, const uint32_t *places, uint32_t first,
                          uint32_t end)
{
    target_bundle bundle = {targets, places, first, (uint32_t)min_u64(end - first, BUNDLE_SIZE)};
    while (bundle.count > 1 && bundle_target(&bundle, bundle.count - 1).length == 0)
        bundle.count--;
    if (bundle_target(&bundle, 0).length > BUNDLE_MAX_LENGTH || has_outliers(&bundle))
        bundle.count = 1;
    return bundle;
}

refill_slot refill_plan_add(refill_plan *self, sequence target)
{
    refill_slot next = {0, self->ends[0]};
    for (uint32_t lane = 1; lane < BUNDLE_SIZE; lane++)
        if (self->ends[lane] < next.first_column)
            next = (refill_slot){lane, self->ends[lane]};
    self->ends[next.lane] += (uint32_t)round_up(target.length, STEP_COLUMNS);
    self->column_count = (uint32_t)max_u64(self->column_count, self->ends[next.lane]);
    return next;
}

bool score_range_for(const fwy_align_scoring *scoring, int32_t largest, score_range *found)
{
    if (scoring->kind != FWY_ALIGN_KIND_LOCAL || scoring->open > largest)
        return false;
    int8_t worst = 0;
    for (size_t query = 0; query < FWY_ALIGN_CODES; query++)
        for (size_t target = 0; target < FWY_ALIGN_TABLE_SIZE; target++)
            worst = scoring->matrix[query][target] < worst ? scoring->matrix[query][target] : worst;
    found->zero = -largest - 1 + (scoring->open > -worst ? scoring->open : -worst);
    found->top = largest - scoring->best - column_bias(scoring, STEP_COLUMNS - 1);
    return found->top - found->zero >= largest / 2;
}

target_bundle bundle_with_refill(target_bundle plain, const fwy_align_scoring *scoring,
                                 uint64_t most_letters)
{
    if (bundle_target(&plain, 0).length > BUNDLE_MAX_LENGTH ||
        !score_range_for(scoring, INT8_MAX, &(score_range){0}))
        return plain;
    target_bundle all = plain;
    all.count = (uint32_t)min_u64(plain.targets->count - plain.first, REFILL_MOST_TARGETS);
    refill_plan plan = {0};
    target_bundle best = plain;
    double best_fill = WELL_FILLED;
    uint64_t letters = 0;
    for (uint32_t count = 1; count <= all.count; count++) {
        const sequence target = bundle_target(&all, count - 1);
        letters += target.length;
        if (target.length < REFILL_SHORTEST_TARGET || letters > most_letters)
            break;
        refill_plan_add(&plan, target);
        const double fill = (double)letters / BUNDLE_SIZE / plan.column_count;
        if (fill <= best_fill)
            continue;
        if (count <= BUNDLE_SIZE)
            break;
        best.count = count;
        best_fill = fill;
    }
    return best;
}

uint32_t bundle_column_count(const target_bundle *bundle)
{
    if (bundle->count <= BUNDLE_SIZE)
        return (uint32_t)round_up(bundle_target(bundle, 0).length, STEP_COLUMNS);
    refill_plan plan = {0};
    for (uint32_t k = 0; k < bundle->count; k++)
        refill_plan_add(&plan, bundle_target(bundle, k));
    return plan.column_count;
}

/* ---- Laying out ----------------------------------------------------------------------------- */

/* The codes from `place`, which may lie before or after the target. */
static __m128i load_codes(sequence target, int64_t place)
{
    if (place >= 0 && place + HALF <= target.length) {
        const __m128i letters = _mm_loadu_si128((const __m128i *)(target.letters + place));
        return _mm256_castsi256_si128(codes_of(_mm256_zextsi128_si256(letters)));
    }
    uint8_t codes[HALF];
    memset(codes, NO_LETTER, sizeof codes);
    for (int64_t k = place < 0 ? -place : 0; k < HALF && place + k < target.length; k++)
        codes[k] = fwy_align_code(target.letters[place + k]);
    return _mm_loadu_si128((const __m128i *)codes);
}

/* Each round of interleaving rotates the bits of a byte's index by one. */
static void transpose_halves(vector *square)
{
    for (int round = 0; round < 4; round++) {
        vector next[HALF];
        for (size_t k = 0; k < HALF / 2; k++) {
            next[2 * k] = _mm256_unpacklo_epi8(square[k], square[k + HALF / 2]);
            next[2 * k + 1] = _mm256_unpackhi_epi8(square[k], square[k + HALF / 2]);
        }
        memcpy(square, next, sizeof next);
    }
}

static void lay_out_refilled(vector *columns, uint32_t column_count, const target_bundle *bundle)
{
    memset(columns, NO_LETTER, column_count * sizeof *columns);
    refill_plan plan = {0};
    for (uint32_t k = 0; k < bundle->count; k++) {
        const sequence target = bundle_target(bundle, k);
        const refill_slot slot = refill_plan_add(&plan, target);
        for (uint32_t j = 0; j < target.length; j++)
            ((uint8_t *)&columns[slot.first_column + j])[slot.lane] =
                fwy_align_code(target.letters[j]);
    }
}

const vector *bundle_lay_out(align_thread *self, const target_bundle *bundle, uint32_t column_count)
{
    const fwy_align_scoring *const scoring = job_scoring(self->context->job);
    vector *const columns =
        align_thread_scratch(self, SCRATCH_LETTERS, round_up(column_count, HALF) * sizeof *columns);
    if (!columns || self->letters_source == bundle)
        return columns;
    self->letters_source = bundle;
    if (bundle->count > BUNDLE_SIZE) {
        lay_out_refilled(columns, column_count, bundle);
        return columns;
    }
    for (int64_t j = 0; j < column_count; j += HALF) {
        for (uint32_t lane = 0; lane < HALF; lane++) {
            const sequence low = bundle_target(bundle, lane);
            const sequence high = bundle_target(bundle, lane + HALF);
            columns[j + lane] =
                _mm256_set_m128i(load_codes(high, j - padding_of(scoring, column_count, high)),
                                 load_codes(low, j - padding_of(scoring, column_count, low)));
        }
        transpose_halves(columns + j);
    }
    return columns;
}
