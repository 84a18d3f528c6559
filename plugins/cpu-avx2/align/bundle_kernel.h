/*
 * The recurrence with a target in each lane, so that no lane depends on another. It goes down the
 * query four columns at a time: only the last column's H and E pass through memory. The scores of
 * those columns against each letter of the query are looked up once, ahead of the rows.
 *
 * Included once for each lane width, with:
 *
 *   SWEEP, BORDER  the functions' names
 *   ADD, SUB       saturating arithmetic
 *   MAX, SPLAT
 *   WIDEN(bytes)   the scores of the lanes in hand
 *
 * In local mode the least value of a lane stands for 0, so that saturation applies the floor.
 */

static inline vector BORDER(const fwy_align_scoring *scoring, uint32_t k, bool is_local,
                            vector floor)
{
    return is_local ? floor : SPLAT(fwy_align_border(scoring, k));
}

/* Returns the best H if local. Otherwise it leaves the last column in `rows`, and returns for each
 * lane the best H in the last row, from column `from` to column `to`. */
static inline __attribute__((always_inline)) vector SWEEP(const pass *self, bool is_local,
                                                          vector floor, vector from, vector to)
{
    const fwy_align_scoring *const scoring = self->scoring;
    const vector open = SPLAT(scoring->open);
    const vector extend = SPLAT(scoring->extend);
    row *const rows = self->rows;
    for (uint32_t i = 0; i < self->row_count; i++) {
        rows[i].h = BORDER(scoring, i + 1, is_local, floor);
        rows[i].e = SUB(rows[i].h, open);
    }

    vector best = floor;
    vector profile[FWY_ALIGN_CODES][STEP];
    for (uint32_t j = 0; j < self->column_count && hand_advance(self->hand, self->step_cells);
         j += STEP) {
        table_index columns[STEP];
        vector above[STEP + 1];
        vector f[STEP];
        above[0] = BORDER(scoring, j, is_local, floor);
        for (uint32_t c = 0; c < STEP; c++) {
            columns[c] = index_of(self->columns[j + c]);
            above[c + 1] = BORDER(scoring, j + c + 1, is_local, floor);
            f[c] = SUB(above[c + 1], open);
        }
        for (uint32_t rest = self->query_codes; rest; rest &= rest - 1) {
            const uint32_t code = (uint32_t)__builtin_ctz(rest);
            for (uint32_t c = 0; c < STEP; c++)
                profile[code][c] = WIDEN(look_up(scoring->matrix[code], columns[c]));
        }

        const uint16_t *const offsets = self->offsets;
        const size_t row_count = self->row_count;
#pragma GCC unroll 2
        for (size_t i = 0; i < row_count; i++) {
            const vector *const scores = (const vector *)((const char *)profile + offsets[i]);
            vector left = rows[i].h;
            vector e = rows[i].e;
            for (uint32_t c = 0; c < STEP; c++) {
                const vector h = MAX(MAX(ADD(above[c], scores[c]), f[c]), e);
                const vector opened = SUB(h, open);
                best = is_local ? MAX(best, h) : best;
                e = MAX(SUB(e, extend), opened);
                f[c] = MAX(SUB(f[c], extend), opened);
                above[c] = left;
                left = h;
            }
            rows[i] = (row){left, e};
        }

        above[STEP] = rows[row_count - 1].h;
        for (uint32_t c = 1; !is_local && c <= STEP; c++)
            best = MAX(best, within(above[c], j + c, from, to));
    }
    return best;
}

#undef SWEEP
#undef BORDER
#undef ADD
#undef SUB
#undef MAX
#undef SPLAT
#undef WIDEN
