/*
 * The recurrence for one pair, striped: lane l of vector k is row l * stripes + k, so a column is
 * computed with no step across lanes. That leaves out the gaps that run from one lane's rows into
 * the next. A prefix scan finds the F with which each lane should have begun, the column's carry,
 * and the next column applies it as it loads H. So the cost does not depend on the data, and there
 * is no lazy loop to leave too early.
 *
 * Included once for each lane width, with:
 *
 *   NAME(stem)                a name for this width
 *   LANE, LANE_MIN            the type of a lane, which holds every value, and its least
 *   ADD, SUB, MAX, GREATER, SPLAT
 *   WIDEN(address)            a vector of that many signed bytes
 */
#define LANES (VECTOR_SIZE / (uint32_t)sizeof(LANE))

/* Every lane moves up one, and `first` comes in below. */
static inline vector NAME(shift_in)(vector value, int32_t first)
{
    return _mm256_alignr_epi8(value, _mm256_permute2x128_si256(value, SPLAT(first), 0x02),
                              16 - sizeof(LANE));
}

static inline int32_t NAME(last_lane)(vector value)
{
    return _mm256_extract_epi32(value, 7) >> (32 - 8 * sizeof(LANE));
}

static inline int32_t NAME(largest)(vector value)
{
    value = MAX(value, _mm256_permute2x128_si256(value, value, 0x01));
    value = MAX(value, _mm256_slli_si256(value, 8));
    value = MAX(value, _mm256_slli_si256(value, 4));
    return NAME(last_lane)(sizeof(LANE) == 2 ? MAX(value, _mm256_slli_si256(value, 2)) : value);
}

/* Each lane gets the best of those up to it, less `fall` for each lane between. A lane with none
 * that far before it takes the first of its half, which at that price never wins. */
static inline vector NAME(scan)(vector value, vector decay, vector decay_from_middle)
{
    const vector places = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    const vector within_lane = _mm256_and_si256(places, _mm256_set1_epi8(sizeof(LANE) - 1));
    for (int8_t bytes = sizeof(LANE); bytes < 16; bytes *= 2, decay = ADD(decay, decay)) {
        const vector from =
            _mm256_max_epi8(_mm256_sub_epi8(places, _mm256_set1_epi8(bytes)), within_lane);
        value = MAX(value, SUB(_mm256_shuffle_epi8(value, from), decay));
    }
    const vector middle = _mm256_blend_epi32(
        places, _mm256_add_epi8(within_lane, _mm256_set1_epi8(16 - sizeof(LANE))), 0xF0);
    const vector low_half = _mm256_inserti128_si256(value, _mm256_castsi256_si128(value), 1);
    return MAX(value, SUB(_mm256_shuffle_epi8(low_half, middle), decay_from_middle));
}

/* Fills column 0, and lays the query's codes out as the rows are. Padding repeats the last row. */
static void NAME(load_left)(const matrix_tile *self, uint8_t *codes)
{
    const fwy_align_scoring scoring = {self->scoring->kind, self->scoring->open,
                                       self->scoring->extend};
    const uint8_t *const letters = self->query.letters + self->first_row;
    const uint32_t rows = self->rows;
    const uint32_t stripes = self->stripes;
    LANE *const column = (LANE *)self->cells;
    for (uint32_t lane = 0, row = 0; lane < LANES; lane++) {
        for (size_t k = 0; k < stripes; k++, row++) {
            const uint32_t i = row < rows ? row + 1 : rows;
            const edge_cell left =
                self->left ? self->left[i] : border_edge_cell(&scoring, self->first_row + i);
            codes[k * LANES + lane] = row < rows ? fwy_align_code(letters[row]) : NO_LETTER;
            column[H_AT(k) * LANES + lane] = (LANE)left.h;
            column[E_AT(k) * LANES + lane] = (LANE)left.gap;
        }
    }
    self->cells[CARRY_AT] = SUB(self->cells[H_AT(0)], SPLAT(scoring.open));
}

static void NAME(fill_scores)(const matrix_tile *self, const uint8_t *codes, uint8_t letter,
                              vector *scores)
{
    int8_t against[FWY_ALIGN_TABLE_SIZE];
    for (size_t code = 0; code < FWY_ALIGN_TABLE_SIZE; code++)
        against[code] = self->scoring->matrix[code][letter];
    for (uint32_t k = 0; k < self->stripes; codes += VECTOR_SIZE) {
        const vector bytes =
            look_up_scores(against, score_index_of(_mm256_loadu_si256((const vector *)codes)));
        for (size_t part = 0; part < sizeof(LANE) && k < self->stripes; part++)
            scores[k++] = WIDEN((const __m128i *)((const int8_t *)&bytes + part * LANES));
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
    LANE decays[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++)
        decays[lane] = (LANE)(lane < LANES / 2 ? 0 : (int32_t)(lane + 1 - LANES / 2) * lane_decay);
    const vector decay_from_middle = _mm256_loadu_si256((const vector *)decays);

    const uint8_t *const letters = self->target.letters + self->first_column;
    const bool ends_on_last_row =
        self->scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL && tile_is_in_last_band(self);
    uint32_t filled = 0; /* a bit for each letter in the profile */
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
            h = is_local ? MAX(h, _mm256_setzero_si256()) : h;
            best = MAX(best, h);
            column[H_AT(k)] = last = MAX(h, f);
            column[E_AT(k)] = e;
            f = MAX(SUB(f, extend), SUB(h, open));
            carry = SUB(carry, extend);
            diagonal = left;
        }
        column[CARRY_AT] = carry = NAME(scan)(NAME(shift_in)(f, top.gap), decay, decay_from_middle);
        last = MAX(last, SUB(carry, decay_to_last));
        corner = top.h;

        if (self->bottom)
            self->bottom[j - 1] =
                (edge_cell){NAME(last_lane)(last), NAME(last_lane)(MAX(f, SUB(carry, decay)))};
        if (is_local && _mm256_movemask_epi8(GREATER(best, best_so_far))) {
            self->end = (end_cell){NAME(largest)(best), self->first_row + self->rows,
                                   self->first_column + j};
            best_so_far = SPLAT(self->end.score);
        }
        if (!is_local && ends_on_last_row)
            tile_consider_end(self, self->rows, j);
    }
}

static void NAME(compute)(matrix_tile *self, uint8_t *codes, vector *profile)
{
    NAME(load_left)(self, codes);
    if (self->scoring->kind == FWY_ALIGN_KIND_LOCAL)
        NAME(sweep)(self, codes, profile, true);
    else
        NAME(sweep)(self, codes, profile, false);
}

#undef LANES
#undef NAME
#undef LANE
#undef LANE_MIN
#undef ADD
#undef SUB
#undef MAX
#undef GREATER
#undef SPLAT
#undef WIDEN
