/*
 * Gotoh's recurrence, one cell at a time, with a column for each letter of the target. H is a
 * cell's best score, E its best with a gap along the row, and F its best with a gap down the
 * column.
 *
 * A traceback needs the whole matrix, which may not fit in memory. So the first pass keeps only
 * evenly spaced columns as checkpoints, and the traceback recomputes the columns between two
 * checkpoints when it reaches them.
 */
#include <math.h>
#include <stdlib.h>

#include "reference/align/align.h"
#include "support/util.h"

typedef struct gotoh_cell {
    int32_t h;
    int32_t e;
} gotoh_cell;

typedef struct gotoh_matrix {
    cell_progress *progress;
    const fwy_align_scoring *scoring;
    sequence query;
    sequence target;
    size_t height; /* The cells in a column, including row 0. */
    fwy_align_path path;

    uint32_t interval;       /* The columns from one checkpoint to the next. */
    gotoh_cell *checkpoints; /* NULL if only the score is wanted. */
    gotoh_cell *columns;     /* The recomputed columns, starting at a checkpoint. */
    uint32_t first_column;   /* The first of those. */
} gotoh_matrix;

static int32_t larger(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static int32_t substitution(const gotoh_matrix *self, uint32_t i, uint32_t j)
{
    return self->scoring->matrix[fwy_align_code(self->query.letters[i - 1])]
                                [fwy_align_code(self->target.letters[j - 1])];
}

/* On a border, H - open serves as minus infinity, because extending a gap from it never beats
 * opening one. */
static gotoh_cell border_cell(const gotoh_matrix *self, int32_t h)
{
    return (gotoh_cell){h, h - self->scoring->open};
}

/* Computes column j from the column before it. The two may be the same memory. */
static void compute_column(const gotoh_matrix *self, uint32_t j, const gotoh_cell *before,
                           gotoh_cell *column)
{
    const int32_t open = self->scoring->open;
    const int32_t extend = self->scoring->extend;
    const int32_t least = self->scoring->kind == FWY_ALIGN_KIND_LOCAL ? 0 : INT32_MIN;
    int8_t substitutions[FWY_ALIGN_CODES];
    for (size_t code = 0; code < FWY_ALIGN_CODES; code++)
        substitutions[code] =
            self->scoring->matrix[code][fwy_align_code(self->target.letters[j - 1])];
    const sequence query = self->query;
    int32_t diagonal = before[0].h;
    column[0] = border_cell(self, fwy_align_top_border(self->scoring, j));
    int32_t h = column[0].h;
    int32_t f = h - open;
    for (uint32_t i = 1; i <= query.length; i++) {
        const int32_t matched = diagonal + substitutions[fwy_align_code(query.letters[i - 1])];
        const int32_t e = larger(before[i].h - open, before[i].e - extend);
        f = larger(h - open, f - extend);
        h = larger(larger(larger(matched, least), e), f);
        diagonal = before[i].h;
        column[i] = (gotoh_cell){h, e};
    }
}

static void consider_ends(gotoh_matrix *self, uint32_t j, const gotoh_cell *column)
{
    const bool is_local = self->scoring->kind == FWY_ALIGN_KIND_LOCAL;
    const uint32_t m = self->query.length;
    const bool ends_in_any_row =
        is_local || (self->scoring->kind == FWY_ALIGN_KIND_SEMIGLOBAL && j == self->target.length);
    for (uint32_t i = ends_in_any_row ? 1 : m; i > 0 && i <= m; i++) {
        if (column[i].h > self->path.score || (!is_local && self->path.query_end == 0))
            self->path = (fwy_align_path){.score = column[i].h, .query_end = i, .target_end = j};
    }
}

static fwy_job_status find_end(gotoh_matrix *self)
{
    const uint32_t m = self->query.length;
    const uint32_t n = self->target.length;
    gotoh_cell *const column = malloc(self->height * sizeof *column);
    if (!column)
        return FWY_JOB_NO_MEMORY;
    for (uint32_t i = 0; i <= m; i++)
        column[i] = border_cell(self, fwy_align_border(self->scoring, i));
    uint32_t j = 0;
    for (; j < n && progress_add(self->progress, m); j++) {
        if (self->checkpoints && j % self->interval == 0)
            memcpy(self->checkpoints + j / self->interval * self->height, column,
                   self->height * sizeof *column);
        compute_column(self, j + 1, column, column);
        consider_ends(self, j + 1, column);
    }
    if (self->scoring->kind == FWY_ALIGN_KIND_GLOBAL ||
        (self->scoring->kind == FWY_ALIGN_KIND_INFIX && n == 0))
        self->path = (fwy_align_path){.score = column[m].h, .query_end = m, .target_end = n};
    free(column);
    return j == n ? FWY_JOB_OK : FWY_JOB_CANCELLED;
}

static gotoh_matrix matrix_of(cell_progress *progress, sequence query, sequence target)
{
    return (gotoh_matrix){progress, job_scoring(progress->job), query, target,
                          (size_t)query.length + 1};
}

fwy_job_status pair_score(cell_progress *progress, sequence query, sequence target, int32_t *score)
{
    gotoh_matrix self = matrix_of(progress, query, target);
    const fwy_job_status status = find_end(&self);
    *score = self.path.score;
    return status;
}

/* Makes columns j - 1 and j available to cell_at. Returns false if the job has been cancelled. */
static bool recompute_columns(gotoh_matrix *self, uint32_t j)
{
    if (j > self->first_column)
        return true;
    const uint32_t checkpoint = (j - 1) / self->interval;
    self->first_column = checkpoint * self->interval;
    gotoh_cell *column = memcpy(self->columns, self->checkpoints + checkpoint * self->height,
                                self->height * sizeof *column);
    for (uint32_t next = self->first_column + 1; next <= j; next++, column += self->height) {
        compute_column(self, next, column, column + self->height);
        if (!progress_add(self->progress, self->query.length))
            return false;
    }
    return true;
}

static gotoh_cell cell_at(const gotoh_matrix *self, uint32_t i, uint32_t j)
{
    return self->columns[(j - self->first_column) * self->height + i];
}

static void add_run(fwy_align_path *path, uint32_t *runs, uint32_t kind, uint32_t length)
{
    if (length == 0)
        return;
    if (path->run_count == 0 || runs[path->run_count - 1] % (1 << FWY_ALIGN_RUN_SHIFT) != kind)
        runs[path->run_count++] = kind;
    runs[path->run_count - 1] += length << FWY_ALIGN_RUN_SHIFT;
}

/* Returns the kind of step that leads to H(i, j). */
static uint32_t source_of(const gotoh_matrix *self, uint32_t i, uint32_t j)
{
    const gotoh_cell here = cell_at(self, i, j);
    if (here.h != cell_at(self, i - 1, j - 1).h + substitution(self, i, j))
        return here.h == here.e ? FWY_ALIGN_RUN_DELETION : FWY_ALIGN_RUN_INSERTION;
    const uint8_t *const symbol = self->scoring->symbol;
    return symbol[fwy_align_code(self->query.letters[i - 1])] ==
                   symbol[fwy_align_code(self->target.letters[j - 1])]
               ? FWY_ALIGN_RUN_MATCH
               : FWY_ALIGN_RUN_MISMATCH;
}

/* Follows the path back from its end, and so writes its runs in reverse order. */
static fwy_job_status walk_back(gotoh_matrix *self, uint32_t *runs)
{
    uint32_t i = self->path.query_end;
    uint32_t j = self->path.target_end;
    uint32_t gap = 0;  /* The kind of gap being traced, or 0. */
    int32_t value = 0; /* That gap's E or F. */
    while (i > 0 && j > 0) {
        if (!recompute_columns(self, j))
            return FWY_JOB_CANCELLED;
        if (!gap)
            value = cell_at(self, i, j).h;
        if (!gap && value == 0 && self->scoring->kind == FWY_ALIGN_KIND_LOCAL)
            break;
        const uint32_t kind = gap ? gap : source_of(self, i, j);
        add_run(&self->path, runs, kind, 1);
        i -= kind != FWY_ALIGN_RUN_DELETION;
        j -= kind != FWY_ALIGN_RUN_INSERTION;
        if (kind == FWY_ALIGN_RUN_DELETION || kind == FWY_ALIGN_RUN_INSERTION) {
            gap = cell_at(self, i, j).h - self->scoring->open == value ? 0 : kind;
            value += self->scoring->extend;
        }
    }
    if (self->scoring->kind == FWY_ALIGN_KIND_GLOBAL) {
        add_run(&self->path, runs, FWY_ALIGN_RUN_INSERTION, i);
        add_run(&self->path, runs, FWY_ALIGN_RUN_DELETION, j);
    } else if (self->scoring->kind == FWY_ALIGN_KIND_INFIX) {
        add_run(&self->path, runs, FWY_ALIGN_RUN_INSERTION, i);
        self->path.target_begin = j;
    } else {
        self->path.query_begin = i;
        self->path.target_begin = j;
    }
    return FWY_JOB_OK;
}

fwy_job_status pair_path(cell_progress *progress, sequence query, sequence target,
                         fwy_align_path *path, uint32_t *runs)
{
    gotoh_matrix self = matrix_of(progress, query, target);
    self.interval = (uint32_t)sqrt(target.length) + 1;
    self.first_column = target.length;
    self.checkpoints = calloc((2 * (size_t)self.interval + 1) * self.height, sizeof(gotoh_cell));
    if (!self.checkpoints)
        return FWY_JOB_NO_MEMORY;
    self.columns = self.checkpoints + self.interval * self.height;
    fwy_job_status status = find_end(&self);
    if (status == FWY_JOB_OK)
        status = walk_back(&self, runs);
    free(self.checkpoints);

    *path = self.path;
    for (uint32_t low = 0, high = path->run_count; low + 1 < high; low++, high--) {
        const uint32_t run = runs[low];
        runs[low] = runs[high - 1];
        runs[high - 1] = run;
    }
    return status;
}
