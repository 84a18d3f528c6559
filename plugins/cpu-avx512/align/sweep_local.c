/*
 * Local scores in 64 lanes of 8 bits: the kernel that a database search spends its time in.
 *
 * It is the sweep of cpu/align/bundle_template.h, rearranged for Intel's cores. They run 512-bit
 * integer work on two ports, and every MAX on only one of them, so the template would be hardly
 * faster there than in AVX2.
 *
 * Cells are computed in blocks, and the one at row r and column c of a block carries a bias of
 * (r + c) * extend. Then E and F are plain running maxima of the cells that a gap may open from,
 * and the cost of opening is paid once, for the better of the two. That leaves six maxima and two
 * sums in a cell. One and a half of those maxima become a comparison, which runs on the other port,
 * and a masked move. The two ports then have the same load, of 4.5 cycles for 64 cells.
 *
 * AMD's cores run a MAX on any port, and are faster without the masks.
 */
#include "cpu-avx512/vector.h"

#define DIAGONALS (BLOCK_ROWS + STEP_COLUMNS - 1)

/* The compiler would reorder a chain of maxima until it no longer fitted the registers, and turn a
 * masked move back into a MAX. It cannot see through these. */
#define KEEP_VECTOR(value) __asm__("" : "+v"(value))
#define KEEP_MASK(value) __asm__("" : "+Yk"(value))

typedef struct block_row {
    vector h;
    vector e;
} block_row;

/* What a block reads from memory. The arrays are indexed by r + c. */
typedef struct block_tables {
    vector biases[DIAGONALS];
    vector floors[DIAGONALS];     /* A score of 0. */
    vector thresholds[DIAGONALS]; /* What a gap must open from to score above that. */
    vector profile[FWY_ALIGN_CODES][STEP_COLUMNS];
} block_tables;

/* What stays in registers from one block to the next. */
typedef struct block_state {
    vector above[STEP_COLUMNS]; /* H of each column's diagonal neighbour. */
    vector f[STEP_COLUMNS];
    vector best[DIAGONALS];
    vector open; /* Less `extend`, which the bias pays. */
} block_state;

static inline vector max_by_mask(vector a, vector b)
{
    __mmask64 is_greater = _mm512_cmpgt_epi8_mask(b, a);
    KEEP_MASK(is_greater);
    return _mm512_mask_blend_epi8(is_greater, a, b);
}

/* Returns the score of the better gap, or of an empty alignment. */
static inline vector gap_or_floor(const block_tables *tables, size_t diagonal, vector source,
                                  vector open, bool uses_masks)
{
    if (!uses_masks)
        return _mm512_max_epi8(_mm512_sub_epi8(source, open), tables->floors[diagonal]);
    return _mm512_mask_sub_epi8(tables->floors[diagonal],
                                _mm512_cmpgt_epi8_mask(source, tables->thresholds[diagonal]),
                                source, open);
}

static inline __attribute__((always_inline)) void
compute_block(block_state *self, const block_tables *tables, block_row *rows,
              const uint16_t *offsets, size_t row_count, bool uses_masks)
{
    /* The tables are loaded afresh, since they would crowd the state out of the registers. */
    __asm__("" : "+r"(tables));
#pragma GCC unroll 8
    for (size_t r = 0; r < BLOCK_ROWS; r++) {
        if (r == row_count)
            break;
        const vector *const scores = (const vector *)((const char *)tables->profile + offsets[r]);
        vector h = rows[r].h;
        vector e = rows[r].e;
#pragma GCC unroll 4
        for (size_t c = 0; c < STEP_COLUMNS; c++) {
            const vector match = _mm512_add_epi8(self->above[c], scores[c]);
            self->above[c] = h;
            h = _mm512_max_epi8(match, gap_or_floor(tables, r + c, _mm512_max_epi8(e, self->f[c]),
                                                    self->open, uses_masks));
            /* E opens only from a match, so a row's cells do not wait for each other. */
            e = _mm512_max_epi8(e, match);
            self->f[c] = _mm512_max_epi8(self->f[c], h);
            vector *const best = &self->best[r + c];
            *best = uses_masks && c % 2 == 0 ? max_by_mask(*best, match)
                                             : _mm512_max_epi8(*best, match);
            KEEP_VECTOR(*best);
        }
        rows[r] = (block_row){h, _mm512_sub_epi8(e, tables->biases[STEP_COLUMNS])};
    }
    for (size_t c = 0; c < STEP_COLUMNS; c++) {
        self->above[c] = _mm512_sub_epi8(self->above[c], tables->biases[BLOCK_ROWS]);
        self->f[c] = _mm512_sub_epi8(self->f[c], tables->biases[BLOCK_ROWS]);
    }
}

/* All values carry one more unit of bias, so that none wraps round at the top of a block. */
static void fill_constants(block_tables *tables, const bundle_sweep *sweep, vector open)
{
    for (uint32_t d = 0; d < DIAGONALS; d++) {
        tables->biases[d] = splat_8(column_bias(sweep->scoring, d));
        tables->floors[d] = splat_8(sweep->range.zero + column_bias(sweep->scoring, d + 1));
        tables->thresholds[d] = _mm512_adds_epi8(tables->floors[d], open);
    }
}

/* Sets the lanes that begin a target to the matrix's left border. */
static void start_lanes(const block_tables *tables, const bundle_sweep *sweep)
{
    block_row *const rows = sweep->rows;
    const __mmask64 lanes = sweep->first_column > 0 ? sweep->restarted_lanes : UINT64_MAX;
    for (size_t i = 0; i < sweep->row_count; i++) {
        _mm512_mask_storeu_epi8(&rows[i].h, lanes,
                                tables->floors[i % BLOCK_ROWS + STEP_COLUMNS - 1]);
        _mm512_mask_storeu_epi8(&rows[i].e, lanes, splat_8(INT8_MIN));
    }
}

/* Each score includes the change of bias along the diagonal. */
static void fill_profile(block_tables *tables, const bundle_sweep *sweep, uint32_t first_column)
{
    const vector *const codes = (const vector *)sweep->columns + first_column;
    for (uint32_t rest = sweep->query_codes; rest; rest &= rest - 1) {
        const int code = __builtin_ctz(rest);
        const vector scores = load_scores(sweep->scoring->matrix[code]);
        const vector from_last_step = _mm512_sub_epi8(scores, tables->biases[STEP_COLUMNS - 2]);
        const vector within_step = _mm512_add_epi8(scores, tables->biases[2]);
        for (size_t c = 0; c < STEP_COLUMNS; c++)
            tables->profile[code][c] =
                _mm512_permutexvar_epi8(codes[c], c > 0 ? within_step : from_last_step);
    }
}

static inline __attribute__((always_inline)) vector sweep_local(const bundle_sweep *sweep,
                                                                bool uses_masks)
{
    block_tables tables;
    block_state state = {.open = splat_8(sweep->scoring->open - sweep->scoring->extend)};
    fill_constants(&tables, sweep, state.open);
    start_lanes(&tables, sweep);
    for (size_t d = 0; d < DIAGONALS; d++)
        state.best[d] = tables.floors[d];

    block_row *const rows = sweep->rows;
    const uint16_t *const offsets = sweep->offsets;
    const size_t row_count = sweep->row_count;
    for (uint32_t j = sweep->first_column;
         j < sweep->column_count && align_thread_advance(sweep->thread, sweep->step_cells);
         j += STEP_COLUMNS) {
        fill_profile(&tables, sweep, j);
        for (size_t c = 0; c < STEP_COLUMNS; c++) {
            const size_t column_before = (c + STEP_COLUMNS - 1) % STEP_COLUMNS;
            state.above[c] = _mm512_sub_epi8(tables.floors[column_before], tables.biases[1]);
            state.f[c] = tables.floors[0];
        }
        size_t i = 0;
        for (; i + BLOCK_ROWS <= row_count; i += BLOCK_ROWS)
            compute_block(&state, &tables, rows + i, offsets + i, BLOCK_ROWS, uses_masks);
        compute_block(&state, &tables, rows + i, offsets + i, row_count - i, uses_masks);
    }

    vector best = state.best[0];
    for (size_t d = 1; d < DIAGONALS; d++)
        best = _mm512_max_epi8(best, _mm512_sub_epi8(state.best[d], tables.biases[d]));
    return _mm512_sub_epi8(best, tables.biases[1]);
}

void avx512_sweep_local_8(const bundle_sweep *self, int8_t *best)
{
    store_vector(best, sweep_local(self, false));
}

void avx512_sweep_local_8_with_masks(const bundle_sweep *self, int8_t *best)
{
    store_vector(best, sweep_local(self, true));
}
