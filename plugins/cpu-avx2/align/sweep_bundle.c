/* The inter-sequence kernels: bundle_template.h in 32 lanes of 8 bits and in 16 lanes of 16
 * bits. */
#include "cpu-avx2/align/letters.h"

/* A local sweep ignores its range of end columns. */
#define NO_COLUMN _mm256_setzero_si256()

/* Records where in the matrix each 8-bit lane has its best score. */
typedef struct end_tracker {
    vector best;
    vector top;
    uint32_t improved; /* A bit for each lane whose best score rose in the current step. */
    uint32_t count;
    end_region *regions;
} end_tracker;

/* Notes each lane's best score among `cells`. Ties go to the earliest column, so the end cell is
 * in the first step that reaches the best score, but it may be in any of that step's rows that
 * do. */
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

/* Ends a step, and returns whether enough lanes have not overflowed for the sweep to be worth
 * continuing. */
static inline bool end_tracker_finish_step(end_tracker *self)
{
    const vector is_full = _mm256_cmpgt_epi8(self->best, self->top);
    const uint32_t full = (uint32_t)__builtin_popcount((uint32_t)_mm256_movemask_epi8(is_full));
    self->improved = 0;
    return self->count - full >= BUNDLE_COST;
}

/* Returns `h` in the 16-bit lanes where from <= column <= to, and the least value in the others. */
static inline vector keep_in_columns(vector h, uint32_t column, vector from, vector to)
{
    const vector here = _mm256_set1_epi16((int16_t)column);
    const vector is_outside =
        _mm256_or_si256(_mm256_cmpgt_epi16(from, here), _mm256_cmpgt_epi16(here, to));
    return _mm256_blendv_epi8(h, _mm256_set1_epi16(INT16_MIN), is_outside);
}

#define NAME(stem) stem##_8
#define LANE_MIN INT8_MIN
#define ADD _mm256_add_epi8
#define SUB _mm256_sub_epi8
#define MAX _mm256_max_epi8
#define SPLAT(value) _mm256_set1_epi8((int8_t)(value))
#define WIDEN(bytes, half) bytes
#include "cpu/align/bundle_template.h"

#define NAME(stem) stem##_16
#define LANE_MIN INT16_MIN
#define ADD _mm256_add_epi16
#define SUB _mm256_sub_epi16
#define MAX _mm256_max_epi16
#define SPLAT(value) _mm256_set1_epi16((int16_t)(value))
#define WIDEN(bytes, half)                                           \
    _mm256_cvtepi8_epi16((half) ? _mm256_extracti128_si256(bytes, 1) \
                                : _mm256_castsi256_si128(bytes))
#include "cpu/align/bundle_template.h"

void avx2_sweep_local_8(const bundle_sweep *self, int8_t *best)
{
    store_vector(best, sweep_8(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, NULL));
}

void avx2_sweep_local_16(const bundle_sweep *self, int16_t *best)
{
    store_vector(best, sweep_16(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, NULL));
}

void avx2_sweep_to_ends_16(const bundle_sweep *self, const int16_t *from, const int16_t *to,
                           int16_t *best)
{
    vector found = sweep_16(self, false, 0, load_vector(from), load_vector(to), NULL);
    const bool is_semiglobal = self->scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL;
    const bundle_row *const last_column = self->rows;
    const vector bias = _mm256_set1_epi16((int16_t)column_bias(self->scoring, STEP_COLUMNS - 1));
    for (uint32_t i = 0; is_semiglobal && i < self->row_count; i++)
        found = _mm256_max_epi16(found, _mm256_sub_epi16(last_column[i].h, bias));
    store_vector(best, found);
}

bool avx2_locate_ends_8(const bundle_sweep *self, uint32_t count, int8_t *best, end_region *regions)
{
    end_tracker tracker = {splat_8((uint8_t)self->range.zero), splat_8((uint8_t)self->range.top),
                           .count = count, .regions = regions};
    sweep_8(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, &tracker);
    store_vector(best, tracker.best);
    return end_tracker_finish_step(&tracker);
}
