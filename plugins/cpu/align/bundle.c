/* Local scores are tried in 8 bits, and again in 16 if enough of them overflow. The other modes go
 * straight to 16 bits, where their range is known to fit. */
#include "cpu/align/bundle.h"

#include "cpu/align/bundle_layout.h"

/* Fewer targets than this are done faster one by one. */
#define FEWEST_FOR_HALF 8

/* How closely an end cell's row is located. */
#define WATCHED_ROWS 16

#define NO_COLUMN _mm256_setzero_si256()

typedef struct row {
    vector h;
    vector e;
} row;

typedef struct pass {
    hand *hand;
    const fwy_align_scoring *scoring;
    scale scale;           /* if local */
    const vector *columns; /* the targets' codes */
    uint32_t first_column; /* if not 0, a local sweep goes on from `rows` */
    uint32_t column_count;
    uint32_t half; /* of the bundle, in 16 bits */
    row *rows;
    const uint16_t *offsets; /* of each row's letter within the profile */
    uint32_t row_count;
    uint32_t query_codes; /* a bit for each that occurs */
    uint64_t step_cells;
} pass;

/* What stays the same down the rows of a step. */
typedef struct descent {
    vector open_less_extend;
    vector lifts[STEP + 1];
    vector floors[STEP]; /* 0, lifted */
    row *rows;
    const char *profile;
    const uint16_t *offsets;
} descent;

/* Follows where the lanes of 8 bits have their best scores. */
typedef struct lookout {
    vector best;
    vector top;
    uint32_t risen; /* a bit for each lane whose best is from this step's columns */
    uint32_t count;
    summit *tops;
} lookout;

/* The end cell is in the first step to reach the best score, but in any of its rows that do. */
static inline void lookout_note(lookout *self, vector best, box cells)
{
    const uint32_t above = (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(best, self->best));
    const uint32_t level = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(best, self->best));
    for (uint32_t rest = above | (level & self->risen); rest; rest &= rest - 1) {
        const int lane = __builtin_ctz(rest);
        if (above >> lane & 1)
            self->tops[lane].ends = cells;
        else
            self->tops[lane].ends.query_end = cells.query_end;
    }
    self->risen |= above;
    self->best = _mm256_max_epi8(self->best, best);
}

/* Ends a step, and says whether enough lanes have yet to overflow. */
static inline bool lookout_goes_on(lookout *self)
{
    const vector is_full = _mm256_cmpgt_epi8(self->best, self->top);
    const uint32_t full = (uint32_t)__builtin_popcount((uint32_t)_mm256_movemask_epi8(is_full));
    self->risen = 0;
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

static bool lay_out_query(pass *self, sequence query)
{
    self->rows = hand_room(self->hand, ROOM_ROWS, query.length * (sizeof(row) + sizeof(uint16_t)));
    if (!self->rows)
        return false;
    uint16_t *const offsets = (uint16_t *)(self->rows + query.length);
    uint32_t codes = 0;
    for (uint32_t i = 0; i < query.length; i++) {
        const uint8_t code = fwy_align_code(query.letters[i]);
        offsets[i] = code * STEP * sizeof(vector);
        codes |= UINT32_C(1) << code;
    }
    self->query_codes = codes;
    self->offsets = offsets;
    return true;
}

static int32_t local_score(const pass *self, int32_t best)
{
    return best > self->scale.top ? SCORE_OVERFLOWED : best - self->scale.zero;
}

static __attribute__((noinline)) void score_local_8(const pass *self, uint32_t count,
                                                    int32_t *scores)
{
    int8_t best[BUNDLE_SIZE];
    _mm256_storeu_si256((vector *)best,
                        sweep_8(self, true, self->scale.zero, NO_COLUMN, NO_COLUMN, NULL));
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = local_score(self, best[lane]);
}

/* Goes on to column `end`, and raises the score of the target in each lane. */
static void run_relay_to(pass *self, uint32_t end, int32_t *const runners[BUNDLE_SIZE])
{
    int32_t found[BUNDLE_SIZE];
    self->column_count = end;
    score_local_8(self, BUNDLE_SIZE, found);
    self->first_column = end;
    for (uint32_t lane = 0; lane < BUNDLE_SIZE; lane++) {
        int32_t *const score = runners[lane];
        if (*score != SCORE_OVERFLOWED && (found[lane] == SCORE_OVERFLOWED || found[lane] > *score))
            *score = found[lane];
    }
}

static void score_relay_8(pass work, const bundle *group, int32_t *scores)
{
    const uint32_t column_count = work.column_count;
    int32_t *runners[BUNDLE_SIZE];
    const int8_t border = (int8_t)(work.scale.zero + lift_of(work.scoring, STEP - 1));
    relay plan = {0};
    memset(scores, 0, group->count * sizeof *scores);
    for (uint32_t k = 0; k < BUNDLE_SIZE; k++)
        runners[relay_add(&plan, target_at(group, k)).lane] = &scores[k];
    for (uint32_t k = BUNDLE_SIZE; k < group->count; k++) {
        const leg next = relay_add(&plan, target_at(group, k));
        run_relay_to(&work, next.first_column, runners);
        runners[next.lane] = &scores[k];
        for (row *cell = work.rows; cell < work.rows + work.row_count; cell++) {
            ((int8_t *)&cell->h)[next.lane] = border;
            ((int8_t *)&cell->e)[next.lane] = INT8_MIN;
        }
    }
    run_relay_to(&work, column_count, runners);
}

static void score_local_16(const pass *self, uint32_t count, int32_t *scores)
{
    int16_t best[HALF];
    _mm256_storeu_si256((vector *)best,
                        sweep_16(self, true, self->scale.zero, NO_COLUMN, NO_COLUMN, NULL));
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = local_score(self, best[lane]);
}

static void score_to_ends_16(const pass *self, const bundle *group, uint32_t count, int32_t *scores)
{
    const bool is_global = self->scoring->kind == FWY_ALIGN_KIND_GLOBAL;
    int16_t from[HALF];
    int16_t to[HALF];
    for (uint32_t lane = 0; lane < HALF; lane++) {
        const sequence target = target_at(group, self->half * HALF + lane);
        const uint32_t padding = padding_of(self->scoring, self->column_count, target);
        to[lane] = (int16_t)(padding + target.length);
        from[lane] = (int16_t)(is_global ? target.length : padding + 1);
    }
    vector best = sweep_16(self, false, 0, _mm256_loadu_si256((vector *)from),
                           _mm256_loadu_si256((vector *)to), NULL);
    const vector lift = _mm256_set1_epi16((int16_t)lift_of(self->scoring, STEP - 1));
    for (uint32_t i = 0; !is_global && i < self->row_count; i++)
        best = _mm256_max_epi16(best, _mm256_sub_epi16(self->rows[i].h, lift));
    int16_t found[HALF];
    _mm256_storeu_si256((vector *)found, best);
    for (uint32_t lane = 0; lane < count; lane++)
        scores[lane] = found[lane];
}

static bool widen_to_16_bits(pass *self)
{
    if (self->scoring->kind == FWY_ALIGN_KIND_LOCAL)
        return scale_for(self->scoring, INT16_MAX, &self->scale);
    return self->column_count < INT16_MAX &&
           fwy_align_reach(self->scoring, self->row_count, self->column_count) <= INT16_MAX;
}

static bool pass_open(pass *work, hand *self, sequence query, const bundle *group)
{
    *work = (pass){
        .hand = self,
        .scoring = job_scoring(self->crew->job),
        .column_count = columns_of(group),
        .row_count = query.length,
        .step_cells = (uint64_t)query.length * STEP * min_u64(group->count, BUNDLE_SIZE),
    };
    work->columns = lay_out_targets(self, group, work->column_count);
    return work->columns && lay_out_query(work, query);
}

bool bundle_locate(hand *self, sequence query, const bundle *group, summit tops[BUNDLE_SIZE])
{
    pass work;
    if (!pass_open(&work, self, query, group) || !scale_for(work.scoring, INT8_MAX, &work.scale))
        return false;
    lookout watch = {_mm256_set1_epi8((int8_t)work.scale.zero),
                     _mm256_set1_epi8((int8_t)work.scale.top), .count = group->count, .tops = tops};
    sweep_8(&work, true, work.scale.zero, NO_COLUMN, NO_COLUMN, &watch);
    int8_t best[BUNDLE_SIZE];
    _mm256_storeu_si256((vector *)best, watch.best);
    for (uint32_t lane = 0; lane < group->count; lane++)
        tops[lane].score = local_score(&work, best[lane]);
    return lookout_goes_on(&watch) && crew_goes_on(self->crew);
}

static uint32_t count_overflowed(const int32_t *scores, uint32_t count)
{
    uint32_t overflowed = 0;
    for (uint32_t lane = 0; lane < count; lane++)
        overflowed += scores[lane] == SCORE_OVERFLOWED;
    return overflowed;
}

static void score_rest_16(pass work, const bundle *group, int32_t *scores)
{
    if (count_overflowed(scores, group->count) < FEWEST_FOR_HALF || !widen_to_16_bits(&work))
        return;
    work.step_cells /= 2;
    for (; work.half * HALF < group->count; work.half++, scores += HALF) {
        const uint32_t count = (uint32_t)min_u64(group->count - work.half * HALF, HALF);
        if (count_overflowed(scores, count) < FEWEST_FOR_HALF)
            continue;
        if (work.scoring->kind == FWY_ALIGN_KIND_LOCAL)
            score_local_16(&work, count, scores);
        else
            score_to_ends_16(&work, group, count, scores);
    }
}

/* In 16 bits, a relay's targets go in plain bundles. */
static void score_rest_of_relay(hand *self, sequence query, const bundle *group, int32_t *scores)
{
    for (uint32_t done = 0; done < group->count;) {
        const bundle part = bundle_from(group->targets, group->places, group->first + done,
                                        group->first + group->count);
        if (count_overflowed(scores + done, part.count) >= FEWEST_FOR_HALF) {
            pass work;
            if (pass_open(&work, self, query, &part))
                score_rest_16(work, &part, scores + done);
            self->holds = NULL; /* the next part has the same address */
        }
        done += part.count;
    }
}

void bundle_score(hand *self, sequence query, const bundle *group, int32_t *scores)
{
    for (uint32_t lane = 0; lane < group->count; lane++)
        scores[lane] = SCORE_OVERFLOWED;
    pass work;
    if (!pass_open(&work, self, query, group))
        return;
    const bool suits_8_bits = scale_for(work.scoring, INT8_MAX, &work.scale);
    if (group->count > BUNDLE_SIZE) {
        score_relay_8(work, group, scores);
        score_rest_of_relay(self, query, group, scores);
        return;
    }
    if (suits_8_bits)
        score_local_8(&work, group->count, scores);
    score_rest_16(work, group, scores);
}
