/*
 * The recurrence with a target in each lane, so that no lane depends on another. It goes down the
 * query four columns at a time: only the last column's H and E pass through memory. The scores of
 * those columns against each letter of the query are looked up once, ahead of the rows.
 *
 * No gap opens from E, which shortens the chain along a row. H is the same for it: a gap along a
 * row and then one down a column cost what they do in the other order.
 *
 * Included once for each lane width, with:
 *
 *   SWEEP, DESCEND, BORDER  the functions' names
 *   ADD, SUB                saturating arithmetic
 *   MAX, SPLAT
 *   WIDEN(bytes)            the scores of the lanes in hand
 *
 * In local mode the least value of a lane stands for 0, so that saturation applies the floor.
 */

static inline vector BORDER(const fwy_align_scoring *scoring, uint32_t k, bool is_local,
                            vector floor)
{
    return is_local ? floor : SPLAT(fwy_align_border(scoring, k));
}

/* Takes a step's columns down from row `first` to row `end`, and returns `best`, updated if local.
 */
static inline __attribute__((always_inline)) vector DESCEND(const descent *step, bool is_local,
                                                            vector *above, vector *f, size_t first,
                                                            size_t end, vector best)
{
    const vector open = step->open;
    const vector extend = step->extend;
    row *const rows = step->rows;
#pragma GCC unroll 2
    for (size_t i = first; i < end; i++) {
        const vector *const scores = (const vector *)(step->profile + step->offsets[i]);
        vector left = rows[i].h;
        vector e = rows[i].e;
        for (uint32_t c = 0; c < STEP; c++) {
            const vector without_e = MAX(ADD(above[c], scores[c]), f[c]);
            const vector opened = SUB(without_e, open);
            const vector h = MAX(without_e, e);
            best = is_local ? MAX(best, without_e) : best;
            e = MAX(SUB(e, extend), opened);
            f[c] = MAX(SUB(f[c], extend), opened);
            above[c] = left;
            left = h;
        }
        rows[i] = (row){left, e};
    }
    return best;
}

/* Returns the best H if local, unless there is a `watch` to tell it to. Otherwise it leaves the
 * last column in `rows`, and returns for each lane the best H in the last row, from column `from`
 * to column `to`. */
static inline __attribute__((always_inline)) vector
SWEEP(const pass *self, bool is_local, vector floor, vector from, vector to, lookout *watch)
{
    const fwy_align_scoring *const scoring = self->scoring;
    const vector open = SPLAT(scoring->open);
    const vector extend = SPLAT(scoring->extend);
    row *const rows = self->rows;
    for (uint32_t i = 0; self->first_column == 0 && i < self->row_count; i++) {
        rows[i].h = BORDER(scoring, i + 1, is_local, floor);
        rows[i].e = SUB(rows[i].h, open);
    }

    vector best = floor;
    vector profile[FWY_ALIGN_CODES][STEP];
    for (uint32_t j = self->first_column;
         j < self->column_count && hand_advance(self->hand, self->step_cells); j += STEP) {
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

        const descent step = {open, extend, rows, (const char *)profile, self->offsets};
        const size_t row_count = self->row_count;
        const size_t stretch = watch ? WATCHED_ROWS : row_count;
        for (size_t first = 0; first < row_count; first += stretch) {
            const size_t end = min_u64(first + stretch, row_count);
            best = DESCEND(&step, is_local, above, f, first, end, best);
            if (watch) {
                lookout_note(watch, best, (box){(uint32_t)first, (uint32_t)end, j, j + STEP});
                best = floor;
            }
        }
        if (watch && !lookout_goes_on(watch))
            break;

        above[STEP] = rows[row_count - 1].h;
        for (uint32_t c = 1; !is_local && c <= STEP; c++)
            best = MAX(best, within(above[c], j + c, from, to));
    }
    return best;
}

#undef SWEEP
#undef DESCEND
#undef BORDER
#undef ADD
#undef SUB
#undef MAX
#undef SPLAT
#undef WIDEN
