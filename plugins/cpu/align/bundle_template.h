/*
 * Gotoh's recurrence with one target in each lane, as in SWIPE, so that no lane depends on
 * another. H is a cell's best score, E its best with a gap along the row, and F its best with a
 * gap down the column.
 *
 * A step goes down the query four columns at a time. Those columns stay in registers, and only
 * the last one's H and E pass through memory. The step's profile, which is the scores of its
 * columns against each letter that the query uses, is looked up once before the rows.
 *
 * No gap opens from E, which shortens the chain of dependent instructions along a row. H is
 * unchanged by this, because a gap along a row followed by one down a column costs the same as
 * the two in the other order.
 *
 * Column c of a step stores its values with a bias of c * extend, so E crosses the step with no
 * subtraction. The instruction that this saves applies the local floor of 0 instead, and then no
 * arithmetic has to saturate. That matters on Intel's cores, which add on three ports but
 * saturate only on the two that also run every MAX.
 *
 * bundle_kernels_template.h includes it once for each lane width, with the macros that it undefines
 * at its end:
 *
 *   NAME(stem)            a function's name for this width
 *   LANE_MIN              the least value of a lane
 *   ADD, SUB, MAX, SPLAT  signed arithmetic that wraps
 *   WIDEN(bytes, half)    a vector of byte scores, or that half of it, as lanes
 *
 * The instruction set defines, once:
 *
 *   vector
 *   score_index, score_index_of(codes), look_up_scores(row, index)
 *                         look up a vector of codes in a row of the scoring matrix
 *   keep_in_columns(h, column, from, to)
 *                         h in the lanes whose range holds the column, and LANE_MIN elsewhere
 */

#ifndef FALLWAY_CPU_ALIGN_BUNDLE_TEMPLATE_H
#define FALLWAY_CPU_ALIGN_BUNDLE_TEMPLATE_H

#include "cpu/align/bundle_sweep.h"

/* The row of an end cell is located to within this many. */
#define TRACKED_ROWS 16

typedef struct bundle_row {
    vector h;
    vector e;
} bundle_row;

/* The values that stay the same all the way down a step. */
typedef struct bundle_step {
    vector open_less_extend;
    vector biases[STEP_COLUMNS + 1];
    vector floors[STEP_COLUMNS]; /* A score of 0, with each column's bias. */
    bundle_row *rows;
    const char *profile;
    const uint16_t *offsets;
} bundle_step;

#endif

/* Sets everything in `step` but its profile. Unless the sweep continues an earlier one, it also
 * sets the rows to the matrix's left border. */
static inline void NAME(begin)(const bundle_sweep *self, int32_t zero, bundle_step *step)
{
    const fwy_align_scoring *const scoring = self->scoring;
    step->open_less_extend = SPLAT(scoring->open - scoring->extend);
    for (uint32_t c = 0; c <= STEP_COLUMNS; c++)
        step->biases[c] = SPLAT(column_bias(scoring, c));
    for (uint32_t c = 0; c < STEP_COLUMNS; c++)
        step->floors[c] = SPLAT(zero + column_bias(scoring, c));
    step->rows = self->rows;
    step->offsets = self->offsets;
    for (uint32_t i = 0; self->first_column == 0 && i < self->row_count; i++) {
        const vector h = SPLAT(zero + fwy_align_border(scoring, i + 1));
        step->rows[i] =
            (bundle_row){ADD(h, step->biases[STEP_COLUMNS - 1]), SUB(h, SPLAT(scoring->open))};
    }
}

/* Builds a step's profile. Each score includes the change from the previous column's bias to its
 * own column's. */
static inline void NAME(score_columns)(const bundle_sweep *self, uint32_t first,
                                       const bundle_step *step, vector profile[][STEP_COLUMNS])
{
    const vector *const codes = self->columns;
    score_index columns[STEP_COLUMNS];
    for (uint32_t c = 0; c < STEP_COLUMNS; c++)
        columns[c] = score_index_of(codes[first + c]);
    for (uint32_t rest = self->query_codes; rest; rest &= rest - 1) {
        const uint32_t code = (uint32_t)__builtin_ctz(rest);
        for (uint32_t c = 0; c < STEP_COLUMNS; c++) {
            const vector score =
                WIDEN(look_up_scores(self->scoring->matrix[code], columns[c]), self->half);
            profile[code][c] =
                c ? ADD(score, step->biases[1]) : SUB(score, step->biases[STEP_COLUMNS - 1]);
        }
    }
}

/* Computes a step's columns from row `first` to row `end`. If the alignment is local, it returns
 * their best H. */
static inline __attribute__((always_inline)) vector NAME(descend)(const bundle_step *step,
                                                                  bool is_local, vector *above,
                                                                  vector *f, size_t first,
                                                                  size_t end)
{
    bundle_row *const rows = step->rows;
    /* Two columns share each maximum, because four maxima would not stay in registers. */
    vector best[STEP_COLUMNS / 2] = {step->floors[0], step->floors[2]};
#pragma GCC unroll 2
    for (size_t i = first; i < end; i++) {
        const vector *const scores = (const vector *)(step->profile + step->offsets[i]);
        vector left = rows[i].h;
        vector e = rows[i].e;
        for (uint32_t c = 0; c < STEP_COLUMNS; c++) {
            const vector sum = ADD(above[c], scores[c]);
            const vector without_e = MAX(is_local ? MAX(sum, step->floors[c]) : sum, f[c]);
            const vector opened = SUB(without_e, step->open_less_extend);
            best[c / 2] = MAX(best[c / 2], c % 2 ? SUB(without_e, step->biases[1]) : without_e);
            above[c] = left;
            left = MAX(without_e, e);
            e = MAX(e, opened);
            f[c] = SUB(MAX(f[c], opened), step->biases[1]);
        }
        rows[i] = (bundle_row){left, SUB(e, step->biases[STEP_COLUMNS])};
    }
    return MAX(best[0], SUB(best[1], step->biases[2]));
}

/* If the alignment is local, this returns each lane's best H, where `zero` stands for 0, and
 * keeps any tracker informed. Otherwise it leaves the last column in `rows`, and returns each
 * lane's best H in the last row between columns `from` and `to`. */
static inline __attribute__((always_inline)) vector NAME(sweep)(const bundle_sweep *self,
                                                                bool is_local, int32_t zero,
                                                                vector from, vector to,
                                                                end_tracker *tracker)
{
    const fwy_align_scoring *const scoring = self->scoring;
    const vector open = SPLAT(scoring->open);
    vector profile[FWY_ALIGN_CODES][STEP_COLUMNS];
    bundle_step step = {.profile = (const char *)profile};
    NAME(begin)(self, zero, &step);

    vector best = is_local ? step.floors[0] : SPLAT(LANE_MIN);
    for (uint32_t j = self->first_column;
         j < self->column_count && align_thread_advance(self->thread, self->step_cells);
         j += STEP_COLUMNS) {
        vector above[STEP_COLUMNS + 1];
        vector f[STEP_COLUMNS];
        above[0] = ADD(step.floors[STEP_COLUMNS - 1], SPLAT(fwy_align_top_border(scoring, j)));
        for (uint32_t c = 0; c < STEP_COLUMNS; c++) {
            above[c + 1] = ADD(step.floors[c], SPLAT(fwy_align_top_border(scoring, j + c + 1)));
            f[c] = SUB(above[c + 1], open);
        }
        NAME(score_columns)(self, j, &step, profile);

        const size_t row_count = self->row_count;
        const size_t stretch = tracker ? TRACKED_ROWS : row_count;
        for (size_t first = 0; first < row_count; first += stretch) {
            const size_t end = min_u64(first + stretch, row_count);
            const vector found = NAME(descend)(&step, is_local, above, f, first, end);
            best = is_local ? MAX(best, found) : best;
            if (tracker)
                end_tracker_note(tracker, found,
                                 (matrix_box){(uint32_t)first, (uint32_t)end, j, j + STEP_COLUMNS});
        }
        if (tracker && !end_tracker_finish_step(tracker))
            break;

        above[STEP_COLUMNS] = step.rows[row_count - 1].h;
        for (uint32_t c = 0; !is_local && c < STEP_COLUMNS; c++)
            best =
                MAX(best, keep_in_columns(SUB(above[c + 1], step.biases[c]), j + c + 1, from, to));
    }
    return best;
}

#undef NAME
#undef LANE_MIN
#undef ADD
#undef SUB
#undef MAX
#undef SPLAT
#undef WIDEN
