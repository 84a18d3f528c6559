/* Shares an align job among threads. A search puts targets into the lanes of vectors wherever
 * enough of them have similar lengths. Everything else is aligned pair by pair: first the few
 * pairs that are large enough to need all threads, and then the rest, one thread to a pair. */
#include <stdlib.h>

#include "cpu/align/box.h"
#include "cpu/align/bundle.h"
#include "cpu/align/driver.h"
#include "cpu/align/pair.h"
#include "cpu/align/viterbi.h"

#define STEPS_PER_THREAD 256

typedef struct align_search {
    align_context *context;
    item_list queries;
    item_list targets;
    target_bundle *bundles; /* A bundle of one target is aligned as a pair. */
    uint64_t bundle_count;
} align_search;

typedef struct align_pair_job {
    align_context *context;
    item_list sequences;
    uint64_t count;
    uint64_t step;     /* The pairs that a thread takes at a time. */
    matrix_box *boxes; /* The part of each matrix that holds its path, or NULL. */
} align_pair_job;

static void form_bundles(align_search *self)
{
    /* A refilled bundle cannot be divided among threads, so it may hold only half of one
     * thread's share. */
    const uint64_t most_letters =
        item_offset(&self->targets, self->targets.count) / self->context->host->threads / 2;
    for (uint32_t first = 0; first < self->targets.count;) {
        const target_bundle plain =
            bundle_from(self->context, &self->targets, NULL, first, self->targets.count);
        const target_bundle next = bundle_with_refill(self->context, plain, most_letters);
        self->bundles[self->bundle_count++] = next;
        first += next.count;
    }
}

static int32_t *score_of(const align_search *self, uint64_t query, uint64_t target)
{
    return (int32_t *)job_results(self->context->job) + query * self->targets.count + target;
}

static bool needs_all_threads(const align_search *self, uint64_t query, const target_bundle *bundle)
{
    return bundle->count == 1 && pair_is_shared(self->context, item_size(&self->queries, query),
                                                item_size(&self->targets, bundle->first));
}

static void search_step(void *argument, uint64_t index, uint32_t thread_index)
{
    const align_search *const self = argument;
    align_thread *const thread = &self->context->threads[thread_index];
    const uint64_t row = index % self->queries.count;
    const target_bundle *const bundle = &self->bundles[index / self->queries.count];
    if (!align_continues(self->context) || needs_all_threads(self, row, bundle))
        return;
    const sequence query = sequence_at(&self->queries, row);
    int32_t *const scores = score_of(self, row, bundle->first);
    const bool is_bundled =
        bundle->count > 1 && query.length > 0 && query.length <= BUNDLE_MAX_LENGTH;
    if (is_bundled)
        bundle_score(thread, query, bundle, scores);
    for (uint32_t k = 0; k < bundle->count && align_continues(self->context); k++)
        if (!is_bundled || scores[k] == SCORE_OVERFLOWED)
            scores[k] =
                pair_score(thread, query, sequence_at(&self->targets, bundle->first + k), false);
}

static void run_search(align_context *context)
{
    align_search self = {context, job_sequences(context->job), job_targets(context->job)};
    self.bundles = malloc(self.targets.count * sizeof *self.bundles);
    if (!self.bundles) {
        context->status = FWY_JOB_NO_MEMORY;
        return;
    }
    form_bundles(&self);
    for (const target_bundle *bundle = self.bundles; bundle < self.bundles + self.bundle_count;
         bundle++)
        for (uint32_t row = 0; bundle->count == 1 && row < self.queries.count; row++)
            if (needs_all_threads(&self, row, bundle))
                *score_of(&self, row, bundle->first) =
                    pair_score(context->threads, sequence_at(&self.queries, row),
                               sequence_at(&self.targets, bundle->first), true);
    context->host->parallel_for(context->host, self.bundle_count * self.queries.count, search_step,
                                &self);
    free(self.bundles);
}

/* Each pair first writes its CIGAR runs backwards from the offset at which its letters end,
 * where no other pair's can be. They are packed together afterwards. */
static uint32_t *unpacked_runs_end(const align_pair_job *self, uint64_t pair)
{
    uint32_t *const runs = fwy_span_data(&self->context->job->outputs[FWY_ALIGN_OUT_RUNS]);
    return runs + item_offset(&self->sequences, 2 * pair + 2);
}

static matrix_box box_at(const align_pair_job *self, uint64_t pair)
{
    if (self->boxes && self->boxes[pair].query_end > 0)
        return self->boxes[pair];
    return (matrix_box){0, item_size(&self->sequences, 2 * pair), 0,
                        item_size(&self->sequences, 2 * pair + 1)};
}

static sequence part_of(const align_pair_job *self, uint64_t index, uint32_t begin, uint32_t end)
{
    return (sequence){sequence_at(&self->sequences, index).letters + begin, end - begin};
}

static fwy_align_path moved_to(fwy_align_path path, matrix_box place)
{
    path.query_begin += place.query_begin;
    path.query_end += place.query_begin;
    path.target_begin += place.target_begin;
    path.target_end += place.target_begin;
    return path;
}

/* Aligns either the pairs that all threads share, or the others. */
static void align_pairs(const align_pair_job *self, align_thread *thread, uint64_t first,
                        uint64_t end, bool shared)
{
    void *const results = job_results(self->context->job);
    for (uint64_t pair = first; pair < end && align_continues(self->context); pair++) {
        const matrix_box place = box_at(self, pair);
        const sequence query = part_of(self, 2 * pair, place.query_begin, place.query_end);
        const sequence target = part_of(self, 2 * pair + 1, place.target_begin, place.target_end);
        if (pair_is_shared(self->context, query.length, target.length) != shared)
            continue;
        if (fwy_align_layout(self->context->job->variant) == FWY_ALIGN_PATHS)
            ((fwy_align_path *)results)[pair] = moved_to(
                pair_path(thread, query, target, shared, unpacked_runs_end(self, pair)), place);
        else
            ((int32_t *)results)[pair] = pair_score(thread, query, target, shared);
    }
}

static void pairs_step(void *argument, uint64_t index, uint32_t thread_index)
{
    const align_pair_job *const self = argument;
    align_pairs(self, &self->context->threads[thread_index], index * self->step,
                min_u64((index + 1) * self->step, self->count), false);
}

/* Returns the number of CIGAR runs in the output. */
static uint64_t run_pairs(align_context *context)
{
    align_pair_job self = {context, job_sequences(context->job)};
    self.count = self.sequences.count / 2;
    self.step = max_u64(self.count / context->host->threads / STEPS_PER_THREAD, 1);
    if (fwy_align_layout(context->job->variant) == FWY_ALIGN_PATHS &&
        job_scoring(context->job)->kind == FWY_ALIGN_KIND_LOCAL)
        self.boxes = find_boxes(context);
    align_pairs(&self, context->threads, 0, self.count, true);
    context->host->parallel_for(context->host, divide_up(self.count, self.step), pairs_step, &self);
    free(self.boxes);
    if (fwy_align_layout(context->job->variant) != FWY_ALIGN_PATHS || !align_continues(context))
        return 0;

    const fwy_align_path *const paths = job_results(context->job);
    uint32_t *const runs = fwy_span_data(&context->job->outputs[FWY_ALIGN_OUT_RUNS]);
    uint64_t run_count = 0;
    for (uint64_t pair = 0; pair < self.count; pair++) {
        const uint32_t count = paths[pair].run_count;
        memmove(runs + run_count, unpacked_runs_end(&self, pair) - count, count * sizeof *runs);
        run_count += count;
    }
    return run_count;
}

fwy_job_status align_run(cpu_backend *backend, const align_kernels *kernels, const fwy_job *job,
                         fwy_job_result *result)
{
    align_context context;
    if (!align_context_open(&context, backend->host, job, kernels))
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    uint64_t run_count = 0;
    if (fwy_align_layout(job->variant) == FWY_ALIGN_SEARCH)
        run_search(&context);
    else if (job->variant == FWY_ALIGN_VITERBI)
        viterbi_search(&context);
    else
        run_count = run_pairs(&context);
    align_context_close(&context);
    job_complete(job, run_count, result);
    if (context.status == FWY_JOB_NO_MEMORY)
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    return context.status;
}
