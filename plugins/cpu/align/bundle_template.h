/*
 * The recurrence with a target in each lane, so that no lane depends on another. It goes down the
 * query four columns at a time: only the last column's H and E pass through memory. The scores of
 * those columns against each letter of the query are looked up once, ahead of the rows.
 *
 * No gap opens from E, which shortens the chain along a row. H is the same for it: a gap along a
 * row and then one down a column cost what they do in the other order.
 *
 * Column c of a step holds its values lifted by c * extend, so E crosses a step without falling.
 * The operation that this saves applies the local floor, and then nothing has to saturate. Intel's
 * cores add on three ports, but saturate only on the two that also take every MAX.
 *
 * Included once for each lane width, with:
 *
 *   BEGIN, SCORE_COLUMNS, DESCEND, SWEEP  the functions' names
 *   ADD, SUB, MAX, SPLAT
 *   WIDEN(bytes)                          the scores of the lanes in hand
 */

/* Sets all but the profile, and unless the sweep goes on from another, the rows' border. */
static inline void BEGIN(const bundle_sweep *self, int32_t zero, bundle_step *step)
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

/* Each score also takes its sum from the lift of the column before to that of its own. */
static inline void SCORE_COLUMNS(const bundle_sweep *self, uint32_t first, const bundle_step *step,
                                 vector profile[][STEP_COLUMNS])
{
    score_index columns[STEP_COLUMNS];
    for (uint32_t c = 0; c < STEP_COLUMNS; c++)
        columns[c] = score_index_of(self->columns[first + c]);
    for (uint32_t rest = self->query_codes; rest; rest &= rest - 1) {
        const uint32_t code = (uint32_t)__builtin_ctz(rest);
        for (uint32_t c = 0; c < STEP_COLUMNS; c++) {
            const vector score = WIDEN(look_up_scores(self->scoring->matrix[code], columns[c]));
            profile[code][c] =
                c ? ADD(score, step->biases[1]) : SUB(score, step->biases[STEP_COLUMNS - 1]);
        }
    }
}

/* Takes a step's columns down from row `first` to row `end`. If local, returns their best H. */
static inline __attribute__((always_inline)) vector
DESCEND(const bundle_step *step, bool is_local, vector *above, vector *f, size_t first, size_t end)
{
    bundle_row *const rows = step->rows;
    /* Two columns share each, since four would not stay in registers. */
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

/* Returns the best H if local, where `zero` stands for 0, and also tells it to a `watch`. Otherwise
 * it leaves the last column in `rows`, and returns for each lane the best H in the last row, from
 * column `from` to column `to`. */
static inline __attribute__((always_inline)) vector SWEEP(const bundle_sweep *self, bool is_local,
                                                          int32_t zero, vector from, vector to,
                                                          end_tracker *tracker)
{
    const fwy_align_scoring *const scoring = self->scoring;
    const vector open = SPLAT(scoring->open);
    vector profile[FWY_ALIGN_CODES][STEP_COLUMNS];
    bundle_step step = {.profile = (const char *)profile};
    BEGIN(self, zero, &step);

    vector best = is_local ? step.floors[0] : _mm256_set1_epi16(INT16_MIN);
    for (uint32_t j = self->first_column;
         j < self->column_count && align_thread_advance(self->thread, self->step_cells);
         j += STEP_COLUMNS) {
        vector above[STEP_COLUMNS + 1];
        vector f[STEP_COLUMNS];
        above[0] = ADD(step.floors[STEP_COLUMNS - 1], SPLAT(fwy_align_border(scoring, j)));
        for (uint32_t c = 0; c < STEP_COLUMNS; c++) {
            above[c + 1] = ADD(step.floors[c], SPLAT(fwy_align_border(scoring, j + c + 1)));
            f[c] = SUB(above[c + 1], open);
        }
        SCORE_COLUMNS(self, j, &step, profile);

        const size_t row_count = self->row_count;
        const size_t stretch = tracker ? TRACKED_ROWS : row_count;
        for (size_t first = 0; first < row_count; first += stretch) {
            const size_t end = min_u64(first + stretch, row_count);
            const vector found = DESCEND(&step, is_local, above, f, first, end);
            best = is_local ? MAX(best, found) : best;
            if (tracker)
                end_tracker_note(tracker, found,
                                 (matrix_box){(uint32_t)first, (uint32_t)end, j, j + STEP_COLUMNS});
        }
        if (tracker && !end_tracker_finish_step(tracker))
            break;

        above[STEP_COLUMNS] = step.rows[row_count - 1].h;
        for (uint32_t c = 0; !is_local && c < STEP_COLUMNS; c++)
            best = MAX(best, within(SUB(above[c + 1], step.biases[c]), j + c + 1, from, to));
    }
    return best;
}

#undef BEGIN
#undef SCORE_COLUMNS
#undef DESCEND
#undef SWEEP
#undef ADD
#undef SUB
#undef MAX
#undef SPLAT
#undef WIDEN
