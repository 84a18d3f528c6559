/* FWY_ALIGN_PAIRS: the score of each pair, a row of the matrix at a time. */
#include <fallway/plugin/align.h>
#include <stdlib.h>

#include "acme.h"

/* Scores fit in 32 bits, so no sum in 64 brings this near one. */
#define MINUS_INFINITY (INT64_MIN / 2)

typedef struct letter_span {
    const uint8_t *letters;
    uint32_t length;
} letter_span;

/* The header's H and F. */
typedef struct matrix_cell {
    int64_t h;
    int64_t f;
} matrix_cell;

static letter_span sequence_at(const fwy_job *job, uint64_t index)
{
    const fwy_span *const letters = &job->inputs[FWY_ALIGN_IN_LETTERS];
    const uint64_t *const starts = fwy_span_data(&job->inputs[FWY_ALIGN_IN_STARTS]);
    const uint64_t last = starts[job->inputs[FWY_ALIGN_IN_STARTS].length / sizeof *starts - 1];
    const uint8_t *const end = (const uint8_t *)fwy_span_data(letters) + letters->length;
    return (letter_span){end - (last - starts[index]),
                         (uint32_t)(starts[index + 1] - starts[index])};
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Turns row i - 1 into row i, and returns its best H outside column 0. */
static int64_t advance_row(const fwy_align_scoring *scoring, uint32_t i, uint8_t letter,
                           letter_span target, matrix_cell *row)
{
    const int8_t *const scores = scoring->matrix[fwy_align_code(letter)];
    const int64_t least = scoring->kind == FWY_ALIGN_KIND_LOCAL ? 0 : MINUS_INFINITY;
    int64_t best = MINUS_INFINITY;
    int64_t e = MINUS_INFINITY;
    int64_t diagonal = row[0].h;
    row[0].h = fwy_align_border(scoring, i);
    for (uint32_t j = 1; j <= target.length; j++) {
        const int64_t matched = diagonal + scores[fwy_align_code(target.letters[j - 1])];
        diagonal = row[j].h;
        e = larger(row[j - 1].h - scoring->open, e - scoring->extend);
        row[j].f = larger(row[j].h - scoring->open, row[j].f - scoring->extend);
        row[j].h = larger(larger(matched, least), larger(e, row[j].f));
        best = larger(best, row[j].h);
    }
    return best;
}

static fwy_job_status score_pair(ComputeBackend *self, const fwy_job *job, uint64_t pair,
                                 int32_t *score, fwy_reason *reason)
{
    const fwy_align_scoring *const scoring = fwy_span_data(&job->inputs[FWY_ALIGN_IN_MODEL]);
    const fwy_span *const all = &job->inputs[FWY_ALIGN_IN_LETTERS];
    const letter_span query = sequence_at(job, 2 * pair);
    const letter_span target = sequence_at(job, 2 * pair + 1);
    const uint64_t done = (uint64_t)(query.letters - (const uint8_t *)fwy_span_data(all));
    matrix_cell *const row = calloc((size_t)target.length + 1, sizeof *row);
    if (!row)
        return acme_explain(reason, FWY_JOB_NO_MEMORY, "out of memory");
    for (uint32_t j = 0; j <= target.length; j++)
        row[j] = (matrix_cell){fwy_align_top_border(scoring, j), MINUS_INFINITY};

    int64_t best = MINUS_INFINITY;
    uint32_t i = 1;
    for (; i <= query.length && acme_goes_on(self, job, done + i, all->length); i++) {
        const int64_t in_row = advance_row(scoring, i, query.letters[i - 1], target, row);
        const bool may_end_anywhere = scoring->kind == FWY_ALIGN_KIND_LOCAL || i == query.length;
        best = larger(best, may_end_anywhere ? in_row : row[target.length].h);
    }
    if (scoring->kind == FWY_ALIGN_KIND_GLOBAL)
        best = row[target.length].h;
    else if (query.length == 0 || target.length == 0)
        best = 0;
    *score = (int32_t)best;
    free(row);
    return i > query.length ? FWY_JOB_OK : acme_explain(reason, FWY_JOB_CANCELLED, "cancelled");
}

fwy_job_status acme_align(ComputeBackend *self, const fwy_job *job, fwy_job_result *result)
{
    const fwy_span *const results = &job->outputs[FWY_ALIGN_OUT_RESULTS];
    int32_t *const scores = fwy_span_data(results);
    for (uint64_t pair = 0; pair < results->length / sizeof *scores; pair++) {
        const fwy_job_status status = score_pair(self, job, pair, &scores[pair], &result->reason);
        if (status != FWY_JOB_OK)
            return status;
    }
    result->consumed = job->inputs[FWY_ALIGN_IN_LETTERS].length;
    result->produced[FWY_ALIGN_OUT_RESULTS] = results->length;
    return FWY_JOB_OK;
}
