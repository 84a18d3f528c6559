#include "ops/align/pairs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "ops/align/alignment.h"
#include "ops/align/operation.h"
#include "ops/align/scoring.h"
#include "ops/align/sequences.h"
#include "ops/align/starts.h"
#include "support/util.h"

#define MAX_TRACED_LENGTH ((UINT64_C(1) << 28) - 1)
#define MAX_TRACED_CELLS (UINT64_C(1) << 38)

/* A batch can have so many pairs that even a glance at each is work for several threads. */
#define BLOCK_PAIRS 16384

typedef struct pair_extremes {
    uint64_t cells;
    uint64_t longest_query;
    uint64_t longest_target;
    uint64_t largest; /* matrix */
} pair_extremes;

typedef struct pairs_task {
    task base;
    call *call;
    const pair_batch *batch;
    fwy_buffer *output;
    pair_extremes *blocks;
    bytes alignments;
    const uint8_t *letters; /* if the paths are to be relabelled */
    relabelled_paths relabelled;
} pairs_task;

fwy_status pairs_check_traceable(uint64_t query_length, uint64_t target_length)
{
    if (max_u64(query_length, target_length) > MAX_TRACED_LENGTH ||
        query_length * target_length > MAX_TRACED_CELLS)
        return fail(FWY_BAD_INPUT,
                    "sequences of %" PRIu64 " and %" PRIu64 " letters are past the limit for a "
                    "traceback: 2^38 cells, and fewer than 2^28 letters each",
                    query_length, target_length);
    return FWY_OK;
}

/* Starts that fall show as enormous lengths. */
static pair_extremes measure_pairs(const uint64_t *starts, uint64_t first, uint64_t end)
{
    pair_extremes found = {0};
    for (const uint64_t *pair = starts + 2 * first; pair < starts + 2 * end; pair += 2) {
        const uint64_t m = pair[1] - pair[0];
        const uint64_t n = pair[2] - pair[1];
        found.cells += m * n;
        found.longest_query = max_u64(found.longest_query, m);
        found.longest_target = max_u64(found.longest_target, n);
        found.largest = max_u64(found.largest, m * n);
    }
    return found;
}

static void measure_block(void *context, uint64_t block, uint32_t lane)
{
    (void)lane;
    const pairs_task *const self = context;
    self->blocks[block] = measure_pairs(self->batch->starts, block * BLOCK_PAIRS,
                                        min_u64((block + 1) * BLOCK_PAIRS, self->batch->count));
}

/* Takes pairs from the slice's start up to `end`, but after the first only while their cells come
 * to no more than `most`. */
static void take_pairs(const pairs_task *self, uint64_t end, uint64_t most, slice *next)
{
    for (next->end = next->start; next->end < end;) {
        const uint64_t pair = next->end;
        const uint64_t block_cells = self->blocks[pair / BLOCK_PAIRS].cells;
        const bool takes_block = pair % BLOCK_PAIRS == 0 && pair + BLOCK_PAIRS <= end &&
                                 next->work + block_cells <= most;
        const uint64_t cells =
            takes_block ? block_cells : measure_pairs(self->batch->starts, pair, pair + 1).cells;
        if (pair > next->start && next->work + cells > most)
            return;
        next->work += cells;
        next->end += takes_block ? BLOCK_PAIRS : 1;
    }
}

static fwy_status check_lengths(const pair_batch *batch, uint64_t m, uint64_t n, uint64_t cells)
{
    if (max_u64(m, n) > INT64_MAX)
        return fail(FWY_BAD_ARGUMENT, "the offsets of the sequences do not rise");
    if (max_u64(m, n) > MAX_SEQUENCE_LENGTH)
        return fail(FWY_BAD_INPUT, "a sequence is longer than the limit of %" PRIu32 " letters",
                    MAX_SEQUENCE_LENGTH);
    if (batch->traceback && (max_u64(m, n) > MAX_TRACED_LENGTH || cells > MAX_TRACED_CELLS))
        return pairs_check_traceable(m, n);
    return scoring_check_range(&batch->rules->scoring, m, n);
}

/* A block's extremes may come from different pairs, so only a pair itself can be refused. */
static fwy_status check_block(const pairs_task *self, uint64_t block)
{
    const pair_batch *const batch = self->batch;
    const pair_extremes *const all = &self->blocks[block];
    if (check_lengths(batch, all->longest_query, all->longest_target, all->largest) == FWY_OK)
        return FWY_OK;
    const uint64_t end = min_u64((block + 1) * BLOCK_PAIRS, batch->count);
    for (uint64_t pair = block * BLOCK_PAIRS; pair < end; pair++) {
        const pair_extremes one = measure_pairs(batch->starts, pair, pair + 1);
        const fwy_status status =
            check_lengths(batch, one.longest_query, one.longest_target, one.largest);
        if (status != FWY_OK)
            return batch->hits ? status : fail_within(status, "pair %" PRIu64, pair);
    }
    return FWY_OK;
}

static pairs_task *pairs_task_of(const task *base)
{
    return CONTAINER_OF(base, pairs_task, base);
}

static void rewind_pairs(task *base)
{
    base->position = 0;
}

static fwy_status cut_pairs(const task *base, const slice_bounds *bounds, slice *next)
{
    const pairs_task *const self = pairs_task_of(base);
    const pair_batch *const batch = self->batch;
    const uint64_t *const starts = batch->starts + 2 * bounds->start;
    const uint64_t result_size = batch->traceback ? sizeof(fwy_align_path) : sizeof(int32_t);
    const uint64_t room_per_letter = batch->traceback ? sizeof(uint32_t) : 1;
    const uint64_t most =
        min_u64(bounds->stop - bounds->start, bounds->size / (2 * sizeof *starts + result_size));
    const uint64_t fitting =
        items_within(starts, 2, most, min_u64(bounds->size / room_per_letter, MAX_SLICE_LETTERS));
    take_pairs(self, bounds->start + fitting, bounds->work, next);
    const uint64_t count = next->end - next->start;

    next->is_last = true;
    next->input_offset = starts[0];
    next->input_length = starts[2 * count] - starts[0];
    next->input_count = FWY_ALIGN_IN_MODEL + 1;
    next->inputs[FWY_ALIGN_IN_STARTS] = side_memory(starts, (2 * count + 1) * sizeof *starts);
    next->inputs[FWY_ALIGN_IN_MODEL] =
        side_memory(&batch->rules->scoring, sizeof batch->rules->scoring);
    next->output_count = (batch->traceback ? FWY_ALIGN_OUT_RUNS : FWY_ALIGN_OUT_RESULTS) + 1;
    next->output_sizes[FWY_ALIGN_OUT_RESULTS] = count * result_size;
    if (batch->traceback)
        next->output_sizes[FWY_ALIGN_OUT_RUNS] = next->input_length * sizeof(uint32_t);
    return FWY_OK;
}

static uint64_t pairs_in(const slice *cut)
{
    return cut->inputs[FWY_ALIGN_IN_STARTS].size / (2 * sizeof(uint64_t));
}

static path_list paths_of(const pairs_task *self, const slice *answered)
{
    return (path_list){
        .paths = answered->outputs[FWY_ALIGN_OUT_RESULTS],
        .count = pairs_in(answered),
        .runs = answered->outputs[FWY_ALIGN_OUT_RUNS],
        .run_count = answered->result.produced[FWY_ALIGN_OUT_RUNS] / sizeof(uint32_t),
        .first_pair = answered->start,
        .starts = self->batch->starts,
        .hits = self->batch->hits,
    };
}

static const char *check_pairs(task *base, call *call, const slice *answered)
{
    const pairs_task *const self = pairs_task_of(base);
    const uint64_t *const produced = answered->result.produced;
    if (answered->result.consumed != answered->input_length ||
        produced[FWY_ALIGN_OUT_RESULTS] != answered->output_sizes[FWY_ALIGN_OUT_RESULTS])
        return "it left pairs out";
    if (!self->batch->traceback)
        return NULL;
    const path_list paths = paths_of(self, answered);
    return paths_are_possible(call, &paths) ? NULL : "a path does not fit its sequences";
}

static fwy_status append_alignments(pairs_task *self, const slice *answered)
{
    path_list paths = paths_of(self, answered);
    if (self->letters)
        TRY(paths_relabel(&paths, &self->batch->rules->scoring, self->letters, &self->relabelled));
    TRY(paths_to_alignments(self->call, &paths, &self->alignments));
    return buffer_append(self->call, self->output, self->alignments.data, self->alignments.size);
}

static fwy_status commit_pairs(task *base, const slice *answered)
{
    pairs_task *const self = pairs_task_of(base);
    TRY(self->batch->traceback
            ? append_alignments(self, answered)
            : buffer_append(self->call, self->output, answered->outputs[FWY_ALIGN_OUT_RESULTS],
                            answered->output_sizes[FWY_ALIGN_OUT_RESULTS]));
    base->position = answered->end;
    base->done += answered->work;
    base->finished = base->position == base->end;
    return FWY_OK;
}

static bool pairs_agree(const task *base, const slice *answered, const slice *sample)
{
    (void)base;
    for (uint32_t output = FWY_ALIGN_OUT_RESULTS; output < answered->output_count; output++) {
        const uint64_t size =
            min_u64(answered->result.produced[output], sample->result.produced[output]);
        if (size > 0 && memcmp(answered->outputs[output], sample->outputs[output], size) != 0)
            return false;
    }
    return true;
}

fwy_status pairs_run(call *call, const pair_batch *batch, fwy_buffer *output)
{
    static const task_class class = {rewind_pairs, cut_pairs, check_pairs, commit_pairs,
                                     pairs_agree};
    if (batch->count == 0)
        return FWY_OK;
    const uint64_t block_count = divide_up(batch->count, BLOCK_PAIRS);
    pairs_task self = {
        .base = {&class, &align_operation,
                 scoring_variant(&batch->rules->scoring,
                                 batch->traceback ? FWY_ALIGN_PATHS : FWY_ALIGN_PAIRS),
                 .end = batch->count},
        .call = call,
        .batch = batch,
        .output = output,
        .blocks = malloc(block_count * sizeof *self.blocks),
    };
    if (!self.blocks)
        return fail_no_memory();
    call_parallel_for(call, block_count, measure_block, &self);
    fwy_status status = FWY_OK;
    for (uint64_t block = 0; block < block_count && status == FWY_OK; block++) {
        status = check_block(&self, block);
        self.base.work += self.blocks[block].cells;
    }
    if (status == FWY_OK && batch->traceback && batch->rules->is_degenerate)
        status = input_view(call, batch->letters, &self.letters);
    if (status == FWY_OK)
        status = dispatch(call, &self.base, batch->letters, NULL);
    free(self.blocks);
    bytes_free(&self.alignments);
    bytes_free(&self.relabelled.paths);
    bytes_free(&self.relabelled.runs);
    return status;
}

static fwy_status prepare_and_run(call *call, pair_batch batch, const fwy_align_options *user,
                                  fwy_buffer *output)
{
    fwy_align_options options;
    TRY(scoring_read_options(user, &options));
    if (options.top || options.has_min_score || options.both_strands || finds_all_sites(&options))
        return fail(FWY_BAD_ARGUMENT, "top hits, a minimum score, both strands and all sites are "
                                      "for searches, not for pairs");
    const uint64_t first = batch.count ? batch.starts[0] : 0;
    const uint64_t end = batch.count ? batch.starts[2 * batch.count] : 0;
    if (first > end || end > input_size(batch.letters))
        return fail(FWY_BAD_ARGUMENT, "the offsets of the sequences lie outside the letters");
    bool are_nucleotides = false;
    if (!options.matrix && first < end) {
        const uint8_t *letters;
        TRY(input_view(call, batch.letters, &letters));
        bool queries_are;
        bool targets_are;
        const bool has_queries =
            judge_side_of_pairs(letters, end, batch.starts, batch.count, &queries_are);
        const bool has_targets =
            judge_side_of_pairs(letters, end, batch.starts + 1, batch.count, &targets_are);
        if (has_queries && has_targets && queries_are != targets_are)
            return scoring_fail_on_alphabets(queries_are);
        are_nucleotides = look_like_nucleotides(letters + first, end - first);
    }
    fwy_matrix rules;
    TRY(scoring_prepare(call, &options, are_nucleotides, &rules));
    batch.rules = &rules;
    batch.traceback = options.traceback;
    return pairs_run(call, &batch, output);
}

typedef struct pairs_frame {
    call_frame common;
    const uint64_t *offsets;
    size_t count;
} pairs_frame;

static fwy_status align_pairs(call *call, const call_frame *common)
{
    const pairs_frame *const given = (const pairs_frame *)common;
    REQUIRE((given->offsets || given->count == 0) && given->count <= UINT32_MAX);
    const pair_batch batch = {
        .letters = common->input, .starts = given->offsets, .count = given->count};
    fwy_buffer *target;
    TRY(buffer_begin(common->output, common->input, &target));
    return buffer_end(call, common->output, target,
                      prepare_and_run(call, batch, common->options, target));
}

fwy_status fwy_align_pairs(fwy_engine *engine, fwy_input letters, const uint64_t *offsets,
                           size_t count, const fwy_align_options *options, fwy_buffer *output,
                           const fwy_call *call)
{
    const pairs_frame given = {
        {align_pairs, engine, NULL, letters, options, output, call}, offsets, count};
    return frame_run(&given.common, sizeof given);
}
