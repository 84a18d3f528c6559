#include "ops/align/scan.h"

#include "ops/align/operation.h"
#include "ops/align/profiles.h"
#include "ops/align/scoring.h"
#include "ops/align/sequences.h"
#include "ops/align/starts.h"
#include "support/util.h"

#define SCORE_SIZE sizeof(int32_t)
#define BATCH_SCORES (16 * MIB)
#define BATCH_QUERIES (64 * KIB)

/* Its positions are the targets' ranks. */
typedef struct scan_task {
    task base;
    const scan *plan;
    uint64_t rows; /* the letters, or nodes, of all queries */
} scan_task;

static scan_task *scan_task_of(const task *base)
{
    return CONTAINER_OF(base, scan_task, base);
}

static void rewind_scan(task *base)
{
    base->position = 0;
}

static fwy_status cut_flanks(const uint64_t *starts, uint64_t count, slice *next)
{
    TRY(bytes_reserve(&next->scratch, count * sizeof(fwy_align_flanks)));
    fwy_align_flanks *const flanks = (fwy_align_flanks *)next->scratch.data;
    for (uint64_t k = 0; k < count; k++) {
        const uint64_t length = starts[k + 1] - starts[k];
        const bool repeats = k > 0 && length == starts[k] - starts[k - 1];
        flanks[k] = repeats ? flanks[k - 1] : flanks_for_length(length);
    }
    next->input_count = FWY_ALIGN_IN_FLANKS + 1;
    next->inputs[FWY_ALIGN_IN_FLANKS] = side_memory(flanks, count * sizeof *flanks);
    return FWY_OK;
}

static fwy_status cut_scan(const task *base, const slice_bounds *bounds, slice *next)
{
    const scan_task *const self = scan_task_of(base);
    const scan *const plan = self->plan;
    blob *const database = plan->targets->sorted;
    const uint64_t *const starts = sequences_starts(plan->targets) + bounds->start;
    const uint64_t most = min_u64(bounds->stop - bounds->start,
                                  bounds->size / (plan->query_count * SCORE_SIZE + sizeof *starts));
    const uint64_t letters = min_u64(bounds->size, bounds->work / max_u64(self->rows, 1));
    const uint64_t count = items_within(starts, 1, most, min_u64(letters, MAX_SLICE_LETTERS));
    const uint64_t aligned_start = starts[0] - starts[0] % sizeof *starts;
    const uint64_t queries_size = plan->starts[plan->query_count] - plan->starts[0];

    next->end = bounds->start + count;
    next->is_last = true;
    next->work = self->rows * (starts[count] - starts[0]);
    next->input_count = FWY_ALIGN_IN_TARGET_STARTS + 1;
    next->inputs[FWY_ALIGN_IN_STARTS] =
        side_memory(plan->starts, (plan->query_count + 1) * sizeof *starts);
    next->inputs[FWY_ALIGN_IN_TARGETS] =
        (side_input){database, NULL, aligned_start, starts[count] - aligned_start};
    next->inputs[FWY_ALIGN_IN_TARGET_STARTS] =
        (side_input){database, NULL, bounds->start * sizeof *starts, (count + 1) * sizeof *starts};
    next->output_count = FWY_ALIGN_OUT_RESULTS + 1;
    next->output_sizes[FWY_ALIGN_OUT_RESULTS] = plan->query_count * count * SCORE_SIZE;
    if (!plan->scoring) {
        next->inputs[FWY_ALIGN_IN_MODEL] =
            side_memory(plan->queries + plan->starts[0], queries_size);
        return cut_flanks(starts, count, next);
    }
    next->input_offset = plan->starts[0];
    next->input_length = queries_size;
    next->inputs[FWY_ALIGN_IN_MODEL] = side_memory(plan->scoring, sizeof *plan->scoring);
    return FWY_OK;
}

static uint32_t targets_in(const slice *cut)
{
    return (uint32_t)(cut->inputs[FWY_ALIGN_IN_TARGET_STARTS].size / sizeof(uint64_t) - 1);
}

static const char *check_scan(task *base, call *call, const slice *answered)
{
    (void)base;
    (void)call;
    const bool is_whole = answered->result.consumed == answered->input_length &&
                          answered->result.produced[FWY_ALIGN_OUT_RESULTS] ==
                              answered->output_sizes[FWY_ALIGN_OUT_RESULTS];
    return is_whole ? NULL : "it left scores out";
}

static fwy_status commit_scan(task *base, const slice *answered)
{
    scan_task *const self = scan_task_of(base);
    TRY(self->plan->sink(self->plan->context, answered->outputs[FWY_ALIGN_OUT_RESULTS],
                         (uint32_t)answered->start, targets_in(answered)));
    base->position = answered->end;
    base->done += answered->work;
    base->finished = base->position == base->end;
    return FWY_OK;
}

static bool scan_agrees(const task *base, const slice *answered, const slice *sample)
{
    const uint8_t *const ours = answered->outputs[FWY_ALIGN_OUT_RESULTS];
    const uint8_t *const theirs = sample->outputs[FWY_ALIGN_OUT_RESULTS];
    const size_t our_row = targets_in(answered) * SCORE_SIZE;
    const size_t their_row = targets_in(sample) * SCORE_SIZE;
    for (size_t query = 0; query < scan_task_of(base)->plan->query_count; query++)
        if (memcmp(ours + query * our_row, theirs + query * their_row,
                   min_u64(our_row, their_row)) != 0)
            return false;
    return true;
}

uint32_t scan_most_queries(const fwy_sequences *targets)
{
    return (uint32_t)min_u64(divide_up(BATCH_SCORES, targets->count), BATCH_QUERIES);
}

fwy_status scan_run(call *call, const scan *plan)
{
    static const task_class class = {rewind_scan, cut_scan, check_scan, commit_scan, scan_agrees};
    const uint64_t end = plan->starts[plan->query_count];
    scan_task self = {
        .base = {&class, &align_operation,
                 plan->scoring ? scoring_variant(plan->scoring, FWY_ALIGN_SEARCH)
                               : FWY_ALIGN_VITERBI},
        .plan = plan,
        .rows = (end - plan->starts[0]) / (plan->scoring ? 1 : sizeof(fwy_align_node)),
    };
    self.base.work = self.rows * sequences_letter_count(plan->targets);
    self.base.end = plan->targets->count;
    return dispatch(call, &self.base, fwy_from_memory(plan->queries, plan->scoring ? end : 0),
                    NULL);
}
