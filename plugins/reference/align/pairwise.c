/* Gotoh's recurrence, a cell at a time, one target letter after another.
 *
 * A path needs the whole matrix, which may not fit. So the first pass keeps only every so many
 * columns, and the way back recomputes the stretch between two of them when it gets there. */
#include <math.h>
#include <stdlib.h>

#include "common/util.h"
#include "reference/align/align.h"

typedef struct cell {
    int32_t h;
    int32_t e;
} cell;

typedef struct pair {
    meter *meter;
    const fwy_align_scoring *scoring;
    sequence query;
    sequence target;
    size_t height; /* of a column, row 0 included */
    fwy_align_path path;

    uint32_t interval;     /* columns from one checkpoint to the next */
    cell *checkpoints;     /* NULL if only the score is wanted */
    cell *stretch;         /* the columns from a checkpoint on */
    uint32_t first_column; /* of the stretch */
} pair;

static int32_t larger(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static int32_t substitution(const pair *self, uint32_t i, uint32_t j)
{
    return self->scoring->matrix[fwy_align_code(self->query.letters[i - 1])]
                                [fwy_align_code(self->target.letters[j - 1])];
}

/* On a border, H - open serves for minus infinity: extending from it never beats opening. */
static cell border_cell(const pair *self, uint32_t k)
{
    const int32_t h = fwy_align_border(self->scoring, k);
    return (cell){h, h - self->scoring->open};
}

/* `before` may be `column`. */
static void compute_column(const pair *self, uint32_t j, const cell *before, cell *column)
{
    const int32_t open = self->scoring->open;
    const int32_t extend = self->scoring->extend;
    const int32_t least = self->scoring->kind == FWY_ALIGN_KIND_LOCAL ? 0 : INT32_MIN;
    int8_t against[FWY_ALIGN_CODES];
    for (size_t code = 0; code < FWY_ALIGN_CODES; code++)
        against[code] = self->scoring->matrix[code][fwy_align_code(self->target.letters[j - 1])];
    const sequence query = self->query;
    int32_t diagonal = before[0].h;
    column[0] = border_cell(self, j);
    int32_t h = column[0].h;
    int32_t f = h - open;
    for (uint32_t i = 1; i <= query.length; i++) {
        const int32_t matched = diagonal + against[fwy_align_code(query.letters[i - 1])];
        const int32_t e = larger(before[i].h - open, before[i].e - extend);
        f = larger(h - open, f - extend);
        h = larger(larger(larger(matched, least), e), f);
        diagonal = before[i].h;
        column[i] = (cell){h, e};
    }
}

static void consider_ends(pair *self, uint32_t j, const cell *column)
{
    const bool is_local = self->scoring->kind == FWY_ALIGN_KIND_LOCAL;
    const uint32_t m = self->query.length;
    for (uint32_t i = is_local || j == self->target.length ? 1 : m; i > 0 && i <= m; i++) {
        if (column[i].h > self->path.score || (!is_local && self->path.query_end == 0))
            self->path = (fwy_align_path){.score = column[i].h, .query_end = i, .target_end = j};
    }
}

static fwy_job_status find_end(pair *self)
{
    const uint32_t m = self->query.length;
    const uint32_t n = self->target.length;
    cell *const column = malloc(self->height * sizeof *column);
    if (!column)
        return FWY_JOB_NO_MEMORY;
    for (uint32_t i = 0; i <= m; i++)
        column[i] = border_cell(self, i);
    uint32_t j = 0;
    for (; j < n && meter_add(self->meter, m); j++) {
        if (self->checkpoints && j % self->interval == 0)
            memcpy(self->checkpoints + j / self->interval * self->height, column,
                   self->height * sizeof *column);
        compute_column(self, j + 1, column, column);
        consider_ends(self, j + 1, column);
    }
    if (self->scoring->kind == FWY_ALIGN_KIND_GLOBAL)
        self->path = (fwy_align_path){.score = column[m].h, .query_end = m, .target_end = n};
    free(column);
    return j == n ? FWY_JOB_OK : FWY_JOB_CANCELLED;
}

static pair pair_of(meter *meter, sequence query, sequence target)
{
    return (pair){meter, job_scoring(meter->job), query, target, (size_t)query.length + 1};
}

fwy_job_status pair_score(meter *meter, sequence query, sequence target, int32_t *score)
{
    pair self = pair_of(meter, query, target);
    const fwy_job_status status = find_end(&self);
    *score = self.path.score;
    return status;
}

/* Brings columns j - 1 and j into the stretch. Returns whether to go on. */
static bool reach_column(pair *self, uint32_t j)
{
    if (j > self->first_column)
        return true;
    const uint32_t checkpoint = (j - 1) / self->interval;
    self->first_column = checkpoint * self->interval;
    cell *column = memcpy(self->stretch, self->checkpoints + checkpoint * self->height,
                          self->height * sizeof *column);
    for (uint32_t next = self->first_column + 1; next <= j; next++, column += self->height) {
        compute_column(self, next, column, column + self->height);
        if (!meter_add(self->meter, self->query.length))
            return false;
    }
    return true;
}

static cell cell_at(const pair *self, uint32_t i, uint32_t j)
{
    return self->stretch[(j - self->first_column) * self->height + i];
}

static void add_run(fwy_align_path *path, uint32_t *runs, uint32_t kind, uint32_t length)
{
    if (length == 0)
        return;
    if (path->run_count == 0 || runs[path->run_count - 1] % (1 << FWY_ALIGN_RUN_SHIFT) != kind)
        runs[path->run_count++] = kind;
    runs[path->run_count - 1] += length << FWY_ALIGN_RUN_SHIFT;
}

/* The kind of the step that leads to H(i,j). */
static uint32_t source_of(const pair *self, uint32_t i, uint32_t j)
{
    const cell here = cell_at(self, i, j);
    if (here.h != cell_at(self, i - 1, j - 1).h + substitution(self, i, j))
        return here.h == here.e ? FWY_ALIGN_RUN_DELETION : FWY_ALIGN_RUN_INSERTION;
    const uint8_t *const symbol = self->scoring->symbol;
    return symbol[fwy_align_code(self->query.letters[i - 1])] ==
                   symbol[fwy_align_code(self->target.letters[j - 1])]
               ? FWY_ALIGN_RUN_MATCH
               : FWY_ALIGN_RUN_MISMATCH;
}

/* Writes the runs last first. */
static fwy_job_status walk_back(pair *self, uint32_t *runs)
{
    uint32_t i = self->path.query_end;
    uint32_t j = self->path.target_end;
    uint32_t gap = 0;  /* the kind of gap being traced, if any */
    int32_t value = 0; /* and its E or F */
    while (i > 0 && j > 0) {
        if (!reach_column(self, j))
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
    } else {
        self->path.query_begin = i;
        self->path.target_begin = j;
    }
    return FWY_JOB_OK;
}

fwy_job_status pair_path(meter *meter, sequence query, sequence target, fwy_align_path *path,
                         uint32_t *runs)
{
    pair self = pair_of(meter, query, target);
    self.interval = (uint32_t)sqrt(target.length) + 1;
    self.first_column = target.length;
    self.checkpoints = calloc((2 * (size_t)self.interval + 1) * self.height, sizeof(cell));
    if (!self.checkpoints)
        return FWY_JOB_NO_MEMORY;
    self.stretch = self.checkpoints + self.interval * self.height;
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
