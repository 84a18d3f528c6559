/* Local scores are tried in 8 bits, and again in 16 if enough of them overflow. The other modes go
 * straight to 16 bits, where their range is known to fit. */
#include "cpu/align/bundle.h"

#include "cpu/align/bundle_layout.h"

/* Fewer targets than this are done faster one by one. */
#define FEWEST_FOR_HALF 8

/* How closely an end cell's row is located. */
#define TRACKED_ROWS 16

#define NO_COLUMN _mm256_setzero_si256()

typedef struct bundle_row {
    vector h;
    vector e;
} bundle_row;

typedef struct bundle_sweep {
    align_thread *thread;
    const fwy_align_scoring *scoring;
    score_range range;     /* if local */
    const vector *columns; /* the targets' codes */
    uint32_t first_column; /* if not 0, a local sweep goes on from `rows` */
    uint32_t column_count;
    uint32_t half; /* of the bundle, in 16 bits */
    bundle_row *rows;
    const uint16_t *offsets; /* of each row's letter within the profile */
    uint32_t row_count;
    uint32_t query_codes; /* a bit for each that occurs */
    uint64_t step_cells;
} bundle_sweep;

/* What stays the same down the rows of a step. */
typedef struct bundle_step {
    vector open_less_extend;
    vector biases[STEP_COLUMNS + 1];
    vector floors[STEP_COLUMNS]; /* 0, lifted */
    bundle_row *rows;
    const char *profile;
    const uint16_t *offsets;
} bundle_step;

/* Follows where the lanes of 8 bits have their best scores. */
typedef struct end_tracker {
    vector best;
    vector top;
    uint32_t improved; /* a bit for each lane whose best is from this step's columns */
    uint32_t count;
    end_region *regions;
} end_tracker;

/* The end cell is in the first step to reach the best score, but in any of its rows that do. */
static inline void end_tracker_note(end_tracker *self, vector best, matrix_box cells)
{
    const uint32_t above = (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(best, self->best));
    const uint32_t level = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(best, self->best));
    for (uint32_t rest = above | (level & self->improved); rest; rest &= rest - 1) {
        const int lane = __builtin_ctz(rest);
        if (above >> lane & 1)
            self->regions[lane].ends = cells;
        else
            self->regions[lane].ends.query_end = cells.query_end;
    }
    self->improved |= above;
    self->best = _mm256_max_epi8(self->best, best);
}

/* Ends a step, and says whether enough lanes have yet to overflow. */
static inline bool end_tracker_finish_step(end_tracker *self)
{
    const vector is_full = _mm256_cmpgt_epi8(self->best, self->top);
    const uint32_t full = (uint32_t)__builtin_popcount((uint32_t)_mm256_movemask_epi8(is_full));
    self->improved = 0;
    return self->count - full >= BUNDLE_COST;
}

/* In 16 bits: `h` where from <= column <= to, and elsewhere the least value. */
static inline vector within(vector h, uint32_t column, vector from, vector to)
{
    const vector here = _mm256_set1_epi16((int16_t)column);
    const vector is_outside =
        _mm256_or_si256(_mm256_cmpgt_epi16(from, here), _mm256_cmpgt_epi16(here, to));
    return _mm256_blendv_epi8(h, _mm256_set1_epi16(INT16_MIN), is_outside);
}

#define BEGIN begin_8
#define SCORE_COLUMNS score_columns_8
#define DESCEND descend_8
#define SWEEP sweep_8
#define ADD _mm256_add_epi8
#define SUB _mm256_sub_epi8
#define MAX _mm256_max_epi8
#define SPLAT(value) _mm256_set1_epi8((int8_t)(value))
#define WIDEN(bytes) bytes
#include "cpu/align/bundle_template.h"

#define BEGIN begin_16
#define SCORE_COLUMNS score_columns_16
#define DESCEND descend_16
#define SWEEP sweep_16
#define ADD _mm256_add_epi16
#define SUB _mm256_sub_epi16
#define MAX _mm256_max_epi16
#define SPLAT(value) _mm256_set1_epi16((int16_t)(value))
#define WIDEN(bytes)                                                     \
    _mm256_cvtepi8_epi16(self->half ? _mm256_extracti128_si256(bytes, 1) \
                                    : _mm256_castsi256_si128(bytes))
#include "cpu/align/bundle_template.h"

static bool lay_out_query(bundle_sweep *self, sequence query)
{
    self->rows = align_thread_scratch(self->thread, SCRATCH_ROWS,
                                      query.length * (sizeof(bundle_row) + sizeof(uint16_t)));
    if (!self->rows)
        return false;
    uint16_t *const offsets = (uint16_t *)(self->rows + query.length);
    uint32_t codes = 0;
    for (uint32_t i = 0; i < query.length; i++) {
        const uint8_t code = fwy_align_code(query.letters[i]);
        offsets[i] = code * STEP_COLUMNS * sizeof(vector);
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

static __attribute__((noinline)) void score_local_8(const bundle_sweep *self, uint32_t count,
                                                    int32_t *scores)
{
    int8_t best[BUNDLE_SIZE];
    _mm256_storeu_si256((vector *)best,
                        sweep_8(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, NULL));
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = local_score(self, best[lane]);
}

/* Goes on to column `end`, and raises the score of the target in each lane. */
static void sweep_refilled_to(bundle_sweep *self, uint32_t end,
                              int32_t *const lane_scores[BUNDLE_SIZE])
{
    int32_t found[BUNDLE_SIZE];
    self->column_count = end;
    score_local_8(self, BUNDLE_SIZE, found);
    self->first_column = end;
    for (uint32_t lane = 0; lane < BUNDLE_SIZE; lane++) {
        int32_t *const score = lane_scores[lane];
        if (*score != SCORE_OVERFLOWED && (found[lane] == SCORE_OVERFLOWED || found[lane] > *score))
            *score = found[lane];
    }
}

static void score_refilled_8(bundle_sweep sweep, const target_bundle *bundle, int32_t *scores)
{
    const uint32_t column_count = sweep.column_count;
    int32_t *lane_scores[BUNDLE_SIZE];
    const int8_t border = (int8_t)(sweep.range.zero + column_bias(sweep.scoring, STEP_COLUMNS - 1));
    refill_plan plan = {0};
    memset(scores, 0, bundle->count * sizeof *scores);
    for (uint32_t k = 0; k < BUNDLE_SIZE; k++)
        lane_scores[refill_plan_add(&plan, bundle_target(bundle, k)).lane] = &scores[k];
    for (uint32_t k = BUNDLE_SIZE; k < bundle->count; k++) {
        const refill_slot next = refill_plan_add(&plan, bundle_target(bundle, k));
        sweep_refilled_to(&sweep, next.first_column, lane_scores);
        lane_scores[next.lane] = &scores[k];
        for (bundle_row *cell = sweep.rows; cell < sweep.rows + sweep.row_count; cell++) {
            ((int8_t *)&cell->h)[next.lane] = border;
            ((int8_t *)&cell->e)[next.lane] = INT8_MIN;
        }
    }
    sweep_refilled_to(&sweep, column_count, lane_scores);
}

static void score_local_16(const bundle_sweep *self, uint32_t count, int32_t *scores)
{
    int16_t best[HALF];
    _mm256_storeu_si256((vector *)best,
                        sweep_16(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, NULL));
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = local_score(self, best[lane]);
}

static void score_to_ends_16(const bundle_sweep *self, const target_bundle *bundle, uint32_t count,
                             int32_t *scores)
{
    const bool is_global = self->scoring->kind == FWY_ALIGN_KIND_GLOBAL;
    int16_t from[HALF];
    int16_t to[HALF];
    for (uint32_t lane = 0; lane < HALF; lane++) {
        const sequence target = bundle_target(bundle, self->half * HALF + lane);
        const uint32_t padding = padding_of(self->scoring, self->column_count, target);
        to[lane] = (int16_t)(padding + target.length);
        from[lane] = (int16_t)(is_global ? target.length : padding + 1);
    }
    vector best = sweep_16(self, false, 0, _mm256_loadu_si256((vector *)from),
                           _mm256_loadu_si256((vector *)to), NULL);
    const vector bias = _mm256_set1_epi16((int16_t)column_bias(self->scoring, STEP_COLUMNS - 1));
    for (uint32_t i = 0; !is_global && i < self->row_count; i++)
        best = _mm256_max_epi16(best, _mm256_sub_epi16(self->rows[i].h, bias));
    int16_t found[HALF];
    _mm256_storeu_si256((vector *)found, best);
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = found[lane];
}

static bool widen_to_16_bits(bundle_sweep *self)
{
    if (self->scoring->kind == FWY_ALIGN_KIND_LOCAL)
        return score_range_for(self->scoring, INT16_MAX, &self->range);
    return self->column_count < INT16_MAX &&
           fwy_align_reach(self->scoring, self->row_count, self->column_count) <= INT16_MAX;
}

static bool bundle_sweep_open(bundle_sweep *sweep, align_thread *self, sequence query,
                              const target_bundle *bundle)
{
    *sweep = (bundle_sweep){
        .thread = self,
        .scoring = job_scoring(self->context->job),
        .column_count = bundle_column_count(bundle),
        .row_count = query.length,
        .step_cells = (uint64_t)query.length * STEP_COLUMNS * min_u64(bundle->count, BUNDLE_SIZE),
    };
    sweep->columns = bundle_lay_out(self, bundle, sweep->column_count);
    return sweep->columns && lay_out_query(sweep, query);
}

bool bundle_locate(align_thread *self, sequence query, const target_bundle *bundle,
                   end_region regions[BUNDLE_SIZE])
{
    bundle_sweep sweep;
    if (!bundle_sweep_open(&sweep, self, query, bundle) ||
        !score_range_for(sweep.scoring, INT8_MAX, &sweep.range))
        return false;
    end_tracker tracker = {_mm256_set1_epi8((int8_t)sweep.range.zero),
                           _mm256_set1_epi8((int8_t)sweep.range.top), .count = bundle->count,
                           .regions = regions};
    sweep_8(&sweep, true, sweep.range.zero, NO_COLUMN, NO_COLUMN, &tracker);
    int8_t best[BUNDLE_SIZE];
    _mm256_storeu_si256((vector *)best, tracker.best);
    for (uint32_t lane = 0; lane < bundle->count; lane++)
        regions[lane].score = local_score(&sweep, best[lane]);
    return end_tracker_finish_step(&tracker) && align_continues(self->context);
}

static uint32_t count_overflowed(const int32_t *scores, uint32_t count)
{
    uint32_t overflowed = 0;
    for (uint32_t lane = 0; lane < count; lane++)
        overflowed += scores[lane] == SCORE_OVERFLOWED;
    return overflowed;
}

static void score_rest_16(bundle_sweep sweep, const target_bundle *bundle, int32_t *scores)
{
    if (count_overflowed(scores, bundle->count) < FEWEST_FOR_HALF || !widen_to_16_bits(&sweep))
        return;
    sweep.step_cells /= 2;
    for (; sweep.half * HALF < bundle->count; sweep.half++, scores += HALF) {
        const uint32_t count = (uint32_t)min_u64(bundle->count - sweep.half * HALF, HALF);
        if (count_overflowed(scores, count) < FEWEST_FOR_HALF)
            continue;
        if (sweep.scoring->kind == FWY_ALIGN_KIND_LOCAL)
            score_local_16(&sweep, count, scores);
        else
            score_to_ends_16(&sweep, bundle, count, scores);
    }
}

/* In 16 bits, a relay's targets go in plain bundles. */
static void score_rest_of_refilled(align_thread *self, sequence query, const target_bundle *bundle,
                                   int32_t *scores)
{
    for (uint32_t done = 0; done < bundle->count;) {
        const target_bundle part = bundle_from(bundle->targets, bundle->places,
                                               bundle->first + done, bundle->first + bundle->count);
        if (count_overflowed(scores + done, part.count) >= FEWEST_FOR_HALF) {
            bundle_sweep sweep;
            if (bundle_sweep_open(&sweep, self, query, &part))
                score_rest_16(sweep, &part, scores + done);
            self->letters_source = NULL; /* the next part has the same address */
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
    const bool suits_8_bits = score_range_for(sweep.scoring, INT8_MAX, &sweep.range);
    if (bundle->count > BUNDLE_SIZE) {
        score_refilled_8(sweep, bundle, scores);
        score_rest_of_refilled(self, query, bundle, scores);
        return;
    }
    if (suits_8_bits)
        score_local_8(&sweep, bundle->count, scores);
    score_rest_16(sweep, bundle, scores);
}
