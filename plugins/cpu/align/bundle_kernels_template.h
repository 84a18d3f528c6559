/*
 * The sweeps of a table, made from bundle_template.h in lanes of 8 and of 16 bits.
 *
 * The file that includes it defines what that header asks for once, and:
 *
 *   KERNEL(stem)          the name of a kernel in this table
 *   VECTOR(operation)     an operation on whole vectors, by x86's name for it, such as add_epi8
 *   BUNDLE_COST           the table's bundle_cost
 *   widen_half(bytes, half)
 *   lanes_greater_8(a, b), lanes_equal_8(a, b)
 *                         a bit for each lane
 */
#include "cpu/align/bundle_sweep.h"

/* A local sweep ignores its range of end columns. */
#define NO_COLUMN ((vector){0})

/* Records where in the matrix each 8-bit lane has its best score. */
typedef struct end_tracker {
    vector best;
    vector top;
    uint64_t improved; /* A bit for each lane whose best score rose in the current step. */
    uint32_t count;
    end_region *regions;
} end_tracker;

/* Notes each lane's best score among `cells`. Ties go to the earliest column, so the end cell is
 * in the first step that reaches the best score, but it may be in any of that step's rows that
 * do. */
static inline void end_tracker_note(end_tracker *self, vector best, matrix_box cells)
{
    const uint64_t above = lanes_greater_8(best, self->best);
    const uint64_t level = lanes_equal_8(best, self->best);
    for (uint64_t rest = above | (level & self->improved); rest; rest &= rest - 1) {
        const int lane = __builtin_ctzll(rest);
        if (above >> lane & 1)
            self->regions[lane].ends = cells;
        else
            self->regions[lane].ends.query_end = cells.query_end;
    }
    self->improved |= above;
    self->best = VECTOR(max_epi8)(self->best, best);
}

/* Ends a step, and returns whether enough lanes have not overflowed for the sweep to be worth
 * continuing. */
static inline bool end_tracker_finish_step(end_tracker *self)
{
    const uint32_t full = (uint32_t)__builtin_popcountll(lanes_greater_8(self->best, self->top));
    self->improved = 0;
    return self->count - full >= BUNDLE_COST;
}

#define NAME(stem) stem##_8
#define LANE_MIN INT8_MIN
#define ADD VECTOR(add_epi8)
#define SUB VECTOR(sub_epi8)
#define MAX VECTOR(max_epi8)
#define SPLAT(value) VECTOR(set1_epi8)((int8_t)(value))
#define WIDEN(bytes, half) bytes
#include "cpu/align/bundle_template.h"

#define NAME(stem) stem##_16
#define LANE_MIN INT16_MIN
#define ADD VECTOR(add_epi16)
#define SUB VECTOR(sub_epi16)
#define MAX VECTOR(max_epi16)
#define SPLAT(value) VECTOR(set1_epi16)((int16_t)(value))
#define WIDEN widen_half
#include "cpu/align/bundle_template.h"

void KERNEL(sweep_local_16)(const bundle_sweep *self, int16_t *best)
{
    store_vector(best, sweep_16(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, NULL));
}

void KERNEL(sweep_to_ends_16)(const bundle_sweep *self, const int16_t *from, const int16_t *to,
                              int16_t *best)
{
    vector found = sweep_16(self, false, 0, load_vector(from), load_vector(to), NULL);
    const bool is_semiglobal = self->scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL;
    const bundle_row *const last_column = self->rows;
    const vector bias = VECTOR(set1_epi16)((int16_t)column_bias(self->scoring, STEP_COLUMNS - 1));
    for (uint32_t i = 0; is_semiglobal && i < self->row_count; i++)
        found = VECTOR(max_epi16)(found, VECTOR(sub_epi16)(last_column[i].h, bias));
    store_vector(best, found);
}

bool KERNEL(locate_ends_8)(const bundle_sweep *self, uint32_t count, int8_t *best,
                           end_region *regions)
{
    end_tracker tracker = {splat_8((uint8_t)self->range.zero), splat_8((uint8_t)self->range.top),
                           .count = count, .regions = regions};
    sweep_8(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, &tracker);
    store_vector(best, tracker.best);
    return end_tracker_finish_step(&tracker);
}
