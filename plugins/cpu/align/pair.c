/*
 * Aligns one pair in little memory, and on several threads if it is large.
 *
 * The matrix is cut into bands of rows, and each band into tiles. Each thread takes a band and
 * stays one tile behind the band above it, as a wavefront. When a path is wanted, the edges of
 * every tile are kept as checkpoints, and the traceback recomputes only the tiles that the path
 * crosses.
 */
#include "cpu/align/pair.h"

#include <sched.h>

#include "cpu/align/tile.h"

#define TILE_CELLS (2 * MIB)
#define FEWEST_ROWS 64 /* A tile's width is worked out for at least this many rows. */

typedef struct matrix_band {
    _Atomic uint32_t tiles_done;
    end_cell end;
} matrix_band;

typedef struct pair_matrix {
    align_context *context;
    matrix_tile whole; /* What all the tiles have in common. */
    uint32_t width;
    uint32_t band_count;
    uint32_t tile_count; /* In each band. */
    bool has_checkpoints;
    matrix_band *bands;
    edge_cell *edges; /* The bottom edges of the bands. */
    edge_cell *sides; /* The right edges of the tiles. */
} pair_matrix;

typedef struct traceback_cursor {
    uint32_t i;
    uint32_t j;
    uint32_t gap;  /* The kind of gap being traced, or 0. */
    int32_t value; /* The score of H, or of that gap, at row i and column j. */
    bool is_done;
    uint32_t *runs; /* The earliest run written so far. */
    const uint32_t *runs_end;
} traceback_cursor;

bool pair_is_shared(const align_context *context, uint64_t m, uint64_t n)
{
    const uint32_t threads = context->host->threads;
    return threads > 1 && m > TILE_ROWS && n > TILE_CELLS / TILE_ROWS &&
           m * n > context->total / threads / 2;
}

/* fwy_align_reach assumes that every letter can earn the matrix's best score. Adding up the best
 * score of each of the query's own letters often gives half of that, which lets more pairs use
 * 16 bits. */
static bool needs_32_bits(const fwy_align_scoring *scoring, sequence query, sequence target)
{
    if (fwy_align_reach(scoring, query.length, target.length) <= INT16_MAX)
        return false;
    if (fwy_align_reach(&(fwy_align_scoring){scoring->kind, scoring->open, scoring->extend},
                        query.length, target.length) > INT16_MAX)
        return true;
    int8_t best[FWY_ALIGN_CODES] = {0};
    for (size_t row = 0; row < FWY_ALIGN_CODES; row++)
        for (size_t column = 0; column < FWY_ALIGN_CODES; column++)
            if (scoring->matrix[row][column] > best[row])
                best[row] = scoring->matrix[row][column];
    int32_t most = 0;
    for (uint32_t i = 0; i < query.length && most <= INT16_MAX; i++)
        most += best[fwy_align_code(query.letters[i])];
    return most > INT16_MAX;
}

static bool pair_open(pair_matrix *self, align_thread *thread, sequence query, sequence target,
                      bool has_checkpoints)
{
    const fwy_align_scoring *const scoring = job_scoring(thread->context->job);
    const uint32_t height = (uint32_t)min_u64(query.length, TILE_ROWS);
    const uint32_t width = (uint32_t)(TILE_CELLS / max_u64(height, FEWEST_ROWS));
    *self = (pair_matrix){
        .context = thread->context,
        .whole = {scoring, query, target, .is_wide = needs_32_bits(scoring, query, target),
                  .end = {scoring->kind == FWY_ALIGN_KIND_LOCAL ? 0 : INT32_MIN}},
        .width = width,
        .band_count = (uint32_t)divide_up(query.length, TILE_ROWS),
        .tile_count = (uint32_t)divide_up(target.length, width),
        .has_checkpoints = has_checkpoints,
    };
    const size_t edge_count =
        min_u64(self->band_count - 1, has_checkpoints ? UINT32_MAX : 1) * target.length;
    const size_t side_count = min_u64(self->tile_count - 1, has_checkpoints ? UINT32_MAX : 1) *
                              ((size_t)query.length + self->band_count);
    self->edges = align_thread_scratch(thread, SCRATCH_EDGES,
                                       (edge_count + side_count) * sizeof(edge_cell) +
                                           self->band_count * sizeof(matrix_band));
    if (!self->edges)
        return false;
    self->sides = self->edges + edge_count;
    self->bands = (matrix_band *)(self->sides + side_count);
    for (uint32_t index = 0; index < self->band_count; index++)
        atomic_init(&self->bands[index].tiles_done, 0);
    return true;
}

/* Without checkpoints, all bands share one edge, and all tiles one side. */
static matrix_tile tile_at(const pair_matrix *self, uint32_t band_index, uint32_t tile_index)
{
    matrix_tile part = self->whole;
    part.first_row = band_index * TILE_ROWS;
    part.first_column = tile_index * self->width;
    part.rows = (uint32_t)min_u64(part.query.length - part.first_row, TILE_ROWS);
    part.columns = (uint32_t)min_u64(part.target.length - part.first_column, self->width);

    const size_t edge_stride = self->has_checkpoints ? part.target.length : 0;
    const size_t side_stride = self->has_checkpoints ? part.query.length + self->band_count : 0;
    const size_t side = part.first_row + band_index;
    if (band_index > 0)
        part.top = self->edges + (band_index - 1) * edge_stride + part.first_column;
    if (band_index + 1 < self->band_count)
        part.bottom = self->edges + band_index * edge_stride + part.first_column;
    if (tile_index > 0)
        part.left = self->sides + (tile_index - 1) * side_stride + side;
    if (tile_index + 1 < self->tile_count)
        part.right = self->sides + tile_index * side_stride + side;
    return part;
}

static void sweep_band(void *argument, uint64_t index, uint32_t thread_index)
{
    const pair_matrix *const self = argument;
    matrix_band *const band = &self->bands[index];
    band->end = self->whole.end;
    for (uint32_t done = 0; done < self->tile_count; band->tiles_done = ++done) {
        while (index > 0 && band[-1].tiles_done <= done && align_continues(self->context))
            sched_yield();
        matrix_tile part = tile_at(self, (uint32_t)index, done);
        part.end = band->end;
        if (!align_continues(self->context) ||
            !tile_compute(&self->context->threads[thread_index], &part))
            return;
        band->end = part.end;
    }
}

static end_cell find_end(pair_matrix *self, align_thread *thread, bool is_shared)
{
    if (is_shared)
        self->context->host->parallel_for(self->context->host, self->band_count, sweep_band, self);
    end_cell end = self->whole.end;
    for (uint32_t index = 0; index < self->band_count; index++) {
        if (!is_shared)
            sweep_band(self, index, (uint32_t)(thread - self->context->threads));
        end = better_end(end, self->bands[index].end);
    }
    return end;
}

/* Returns the end cell of a pair in which a sequence is empty. */
static end_cell end_of_nothing(const fwy_align_scoring *scoring, sequence query, sequence target)
{
    if (scoring->kind == FWY_ALIGN_KIND_INFIX)
        return (end_cell){fwy_align_border(scoring, query.length), query.length};
    if (scoring->kind != FWY_ALIGN_KIND_GLOBAL)
        return (end_cell){0};
    return (end_cell){fwy_align_border(scoring, query.length + target.length), query.length,
                      target.length};
}

int32_t pair_score(align_thread *self, sequence query, sequence target, bool is_shared)
{
    if (query.length == 0 || target.length == 0)
        return end_of_nothing(job_scoring(self->context->job), query, target).score;
    pair_matrix matrix;
    return pair_open(&matrix, self, query, target, false) ? find_end(&matrix, self, is_shared).score
                                                          : 0;
}

static void prepend_run(traceback_cursor *self, uint32_t kind, uint32_t length)
{
    if (self->runs == self->runs_end || *self->runs % (1 << FWY_ALIGN_RUN_SHIFT) != kind)
        *--self->runs = kind;
    *self->runs += length << FWY_ALIGN_RUN_SHIFT;
}

/* Follows the path backwards until it begins or leaves the tile. Among equal scores it prefers a
 * match or mismatch, then a deletion, then an insertion. */
static void walk_tile(traceback_cursor *self, const matrix_tile *part)
{
    const fwy_align_scoring *const scoring = part->scoring;
    while (!self->is_done && self->i > part->first_row && self->j > part->first_column) {
        const uint32_t i = self->i - part->first_row;
        const uint32_t j = self->j - part->first_column;
        const uint8_t q = fwy_align_code(part->query.letters[self->i - 1]);
        const uint8_t t = fwy_align_code(part->target.letters[self->j - 1]);
        if (!self->gap && tile_h(part, i - 1, j - 1) == self->value - scoring->matrix[q][t]) {
            prepend_run(self,
                        scoring->symbol[q] == scoring->symbol[t] ? FWY_ALIGN_RUN_MATCH
                                                                 : FWY_ALIGN_RUN_MISMATCH,
                        1);
            self->value -= scoring->matrix[q][t];
            self->i--;
            self->j--;
            self->is_done = self->value == 0 && scoring->kind == FWY_ALIGN_KIND_LOCAL;
            continue;
        }
        const bool is_deletion =
            self->gap ? self->gap == FWY_ALIGN_RUN_DELETION : tile_e(part, i, j) == self->value;
        const uint32_t kind = is_deletion ? FWY_ALIGN_RUN_DELETION : FWY_ALIGN_RUN_INSERTION;
        const bool opens =
            tile_h(part, i - !is_deletion, j - is_deletion) - scoring->open == self->value;
        prepend_run(self, kind, 1);
        self->value += opens ? scoring->open : scoring->extend;
        self->gap = opens ? 0 : kind;
        self->i -= !is_deletion;
        self->j -= is_deletion;
    }
}

/* Recomputes, and keeps, the part of a tile that lies above and to the left of cell (i, j). */
static bool recompute_tile(const pair_matrix *self, align_thread *thread, uint32_t i, uint32_t j,
                           matrix_tile *part)
{
    *part = tile_at(self, (i - 1) / TILE_ROWS, (j - 1) / self->width);
    part->rows = i - part->first_row;
    part->columns = j - part->first_column;
    part->bottom = NULL;
    part->right = NULL;
    part->is_kept = true;
    return align_continues(self->context) && tile_compute(thread, part);
}

/* Finds the end cell, and leaves its tile in `part`. Returns whether the job goes on. */
static bool begin_path(pair_matrix *self, align_thread *thread, bool is_shared, matrix_tile *part,
                       end_cell *end)
{
    if (self->band_count == 1 && self->tile_count == 1) {
        if (!recompute_tile(self, thread, self->whole.query.length, self->whole.target.length,
                            part))
            return false;
        *end = part->end;
    } else {
        *end = find_end(self, thread, is_shared);
        if (!align_continues(self->context) ||
            (end->i > 0 && !recompute_tile(self, thread, end->i, end->j, part)))
            return false;
    }
    if (self->whole.scoring->kind == FWY_ALIGN_KIND_LOCAL && end->i > 0) {
        end->i = part->first_row + 1;
        while (tile_h(part, end->i - part->first_row, end->j - part->first_column) != end->score)
            end->i++;
    }
    return true;
}

fwy_align_path pair_path(align_thread *self, sequence query, sequence target, bool is_shared,
                         uint32_t *runs_end)
{
    const fwy_align_scoring *const scoring = job_scoring(self->context->job);
    end_cell end = end_of_nothing(scoring, query, target);
    pair_matrix matrix = {0};
    matrix_tile part = {0};
    if (query.length > 0 && target.length > 0 &&
        !(pair_open(&matrix, self, query, target, true) &&
          begin_path(&matrix, self, is_shared, &part, &end)))
        return (fwy_align_path){0};

    traceback_cursor back = {end.i, end.j, .value = end.score, .runs = runs_end,
                             .runs_end = runs_end};
    do
        walk_tile(&back, &part);
    while (!back.is_done && back.i > 0 && back.j > 0 &&
           recompute_tile(&matrix, self, back.i, back.j, &part));
    const bool starts_in_row_0 = scoring->kind == FWY_ALIGN_KIND_INFIX && back.i > 0;
    if (starts_in_row_0 || (scoring->kind == FWY_ALIGN_KIND_GLOBAL && back.i + back.j > 0)) {
        prepend_run(&back, back.i ? FWY_ALIGN_RUN_INSERTION : FWY_ALIGN_RUN_DELETION,
                    back.i + back.j);
        back.i = back.j = 0;
    }
    return (fwy_align_path){end.score, back.i, end.i,
                            back.j,    end.j,  (uint32_t)(runs_end - back.runs)};
}
