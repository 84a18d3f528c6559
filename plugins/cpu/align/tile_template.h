/*
 * Gotoh's recurrence for one pair, in Farrar's striped layout.
 *
 * Lane l of vector k holds row l * stripes + k, so a column is computed with no step across
 * lanes. That leaves out the gaps that run from one lane's rows into the next lane's. A prefix
 * scan then finds the F with which each lane should have begun, which is the column's carry, and
 * the next column applies the carry as it loads H. Unlike Farrar's lazy-F loop, this costs the
 * same for all data.
 *
 * It is included once for each lane width, with the macros that it undefines at its end:
 *
 *   SWEEP_TILE             the name of the kernel
 *   NAME(stem)             a function's name for this width
 *   LANE, LANE_MIN         the type of a lane, which must hold every value, and its least value
 *   ADD, SUB, MAX, SPLAT
 *   ANY_GREATER(a, b)      whether any lane of a is greater than that of b
 *   WIDEN(address)         loads one signed byte into each lane
 *
 * The file that includes it also defines vector, VECTOR_SIZE, load_vector, score_index_of and
 * look_up_scores as for bundle_template.h, and these steps across lanes:
 *
 *   NAME(shift_in)(value, first)    moves every lane up by one, and puts `first` in lane 0
 *   NAME(last_lane)(value), NAME(largest)(value)
 *   scan_decays, NAME(scan_decays_for)(decay)
 *   NAME(scan)(value, decays)       gives each lane the best of the lanes up to it, less `decay`
 *                                   for each lane in between
 */
#include "cpu/align/tile.h"

#define LANES (VECTOR_SIZE / (uint32_t)sizeof(LANE))

/* Fills column 0, and lays the query's codes out in the striped order. Padding rows repeat the
 * last row's values. */
static void NAME(load_left)(const matrix_tile *self, uint8_t *codes)
{
    const fwy_align_scoring scoring = {self->scoring->kind, self->scoring->open,
                                       self->scoring->extend};
    const uint8_t *const letters = self->query.letters + self->first_row;
    const uint32_t rows = self->rows;
    const uint32_t stripes = self->stripes;
    vector *const cells = self->cells;
    LANE *const column = self->cells;
    for (uint32_t lane = 0, row = 0; lane < LANES; lane++) {
        for (size_t k = 0; k < stripes; k++, row++) {
            const uint32_t i = row < rows ? row + 1 : rows;
            const edge_cell left =
                self->left
                    ? self->left[i]
                    : border_edge_cell(&scoring, fwy_align_border(&scoring, self->first_row + i));
            codes[k * LANES + lane] = row < rows ? fwy_align_code(letters[row]) : NO_LETTER;
            column[H_AT(k) * LANES + lane] = (LANE)left.h;
            column[E_AT(k) * LANES + lane] = (LANE)left.gap;
        }
    }
    cells[CARRY_AT] = SUB(cells[H_AT(0)], SPLAT(scoring.open));
}

/* Fills one letter's part of the profile: its score against every row. This is done when the
 * target first has that letter. */
static void NAME(fill_scores)(const matrix_tile *self, const uint8_t *codes, uint8_t letter,
                              vector *scores)
{
    int8_t against[FWY_ALIGN_TABLE_SIZE];
    for (size_t code = 0; code < FWY_ALIGN_TABLE_SIZE; code++)
        against[code] = self->scoring->matrix[code][letter];
    for (uint32_t k = 0; k < self->stripes; codes += VECTOR_SIZE) {
        const vector bytes = look_up_scores(against, score_index_of(load_vector(codes)));
        for (size_t part = 0; part < sizeof(LANE) && k < self->stripes; part++)
            scores[k++] = WIDEN((const int8_t *)&bytes + part * LANES);
    }
}

static inline __attribute__((always_inline)) void
NAME(sweep)(matrix_tile *self, const uint8_t *codes, vector *profile, bool is_local)
{
    const size_t stripes = self->stripes;
    const size_t stride = self->is_kept ? COLUMN_SIZE(stripes) : 0;
    const vector open = SPLAT(self->scoring->open);
    const vector extend = SPLAT(self->scoring->extend);
    const vector no_gap = SPLAT(LANE_MIN + self->scoring->extend);
    const int32_t lane_decay = (int32_t)stripes * self->scoring->extend;
    const vector decay = SPLAT(lane_decay);
    const vector decay_to_last = SUB(decay, extend);
    const scan_decays decays = NAME(scan_decays_for)(lane_decay);

    const uint8_t *const letters = self->target.letters + self->first_column;
    const bool ends_on_last_row =
        self->scoring->kind != FWY_ALIGN_KIND_GLOBAL && tile_is_in_last_band(self);
    uint32_t filled = 0; /* A bit for each letter whose scores are in the profile. */
    int32_t corner = tile_corner(self);
    vector best_so_far = SPLAT(is_local ? self->end.score : 0);
    vector *column = self->cells;
    vector carry = column[CARRY_AT];
    vector last = column[H_AT(stripes - 1)];
    for (uint32_t j = 1; j <= self->columns; j++) {
        const uint8_t letter = fwy_align_code(letters[j - 1]);
        vector *const scores = profile + letter * stripes;
        if (!(filled >> letter & 1))
            NAME(fill_scores)(self, codes, letter, scores);
        filled |= UINT32_C(1) << letter;

        const edge_cell top = tile_top(self, j);
        const vector *const before = column;
        column += stride;
        vector diagonal = NAME(shift_in)(last, corner);
        vector f = no_gap;
        vector best = best_so_far;
#pragma GCC unroll 2
        for (size_t k = 0; k < stripes; k++) {
            const vector left = MAX(before[H_AT(k)], carry);
            const vector e = MAX(SUB(before[E_AT(k)], extend), SUB(left, open));
            vector h = MAX(ADD(diagonal, scores[k]), e);
            h = is_local ? MAX(h, SPLAT(0)) : h;
            best = MAX(best, h);
            column[H_AT(k)] = last = MAX(h, f);
            column[E_AT(k)] = e;
            f = MAX(SUB(f, extend), SUB(h, open));
            carry = SUB(carry, extend);
            diagonal = left;
        }
        column[CARRY_AT] = carry = NAME(scan)(NAME(shift_in)(f, top.gap), decays);
        last = MAX(last, SUB(carry, decay_to_last));
        corner = top.h;

        if (self->bottom)
            self->bottom[j - 1] =
                (edge_cell){NAME(last_lane)(last), NAME(last_lane)(MAX(f, SUB(carry, decay)))};
        if (is_local && ANY_GREATER(best, best_so_far)) {
            self->end = (end_cell){NAME(largest)(best), self->first_row + self->rows,
                                   self->first_column + j};
            best_so_far = SPLAT(self->end.score);
        }
        if (!is_local && ends_on_last_row)
            tile_consider_end(self, self->rows, j);
    }
}

void SWEEP_TILE(matrix_tile *self, void *profile)
{
    uint8_t codes[TILE_ROWS + VECTOR_SIZE];
    memset(codes + (size_t)self->stripes * LANES, NO_LETTER, VECTOR_SIZE);
    NAME(load_left)(self, codes);
    if (self->scoring->kind == FWY_ALIGN_KIND_LOCAL)
        NAME(sweep)(self, codes, profile, true);
    else
        NAME(sweep)(self, codes, profile, false);
}

#undef LANES
#undef SWEEP_TILE
#undef NAME
#undef LANE
#undef LANE_MIN
#undef ADD
#undef SUB
#undef MAX
#undef ANY_GREATER
#undef SPLAT
#undef WIDEN
