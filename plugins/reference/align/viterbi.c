/* The Viterbi recurrence as plugin/align.h writes it, a node at a time. */
#include <math.h>
#include <stdlib.h>

#include "reference/align/align.h"

typedef struct viterbi_states {
    float m;
    float i;
    float d;
} viterbi_states;

static const viterbi_states unreachable = {-INFINITY, -INFINITY, -INFINITY};

static float larger(float a, float b)
{
    return a > b ? a : b;
}

/* Advances `row` by one letter of the target, and returns its largest match score. */
static float compute_row(profile model, uint8_t code, float begin, viterbi_states *row)
{
    viterbi_states diagonal = unreachable;
    viterbi_states before = unreachable;
    float end = -INFINITY;
    for (uint32_t k = 0; k < model.length; k++) {
        const fwy_align_node *const node = &model.nodes[k];
        const viterbi_states above = row[k];
        row[k].m = larger(larger(diagonal.m + node->mm, diagonal.i + node->im),
                          larger(diagonal.d + node->dm, begin + node->entry)) +
                   node->match[code];
        row[k].i = code ? larger(above.m + node->mi, above.i + node->ii) : -INFINITY;
        row[k].d = larger(before.m + node->md, before.d + node->dd);
        end = larger(end, row[k].m);
        diagonal = above;
        before = row[k];
    }
    return end;
}

fwy_job_status viterbi_score(cell_progress *progress, profile model, sequence target,
                             fwy_align_flanks flanks, float *score)
{
    viterbi_states *const row = malloc(model.length * sizeof *row);
    if (!row)
        return FWY_JOB_NO_MEMORY;
    for (uint32_t k = 0; k < model.length; k++)
        row[k] = unreachable;
    float n = 0;
    float j = -INFINITY;
    uint32_t place = 0;
    for (; place < target.length && progress_add(progress, model.length); place++) {
        const float begin = larger(n, j) + flanks.move;
        const float end = compute_row(model, fwy_align_code(target.letters[place]), begin, row);
        j = larger(j + flanks.loop, end + FWY_ALIGN_LOG_HALF);
        n += flanks.loop;
    }
    free(row);
    *score = (j + flanks.move) - flanks.null;
    return place == target.length ? FWY_JOB_OK : FWY_JOB_CANCELLED;
}
