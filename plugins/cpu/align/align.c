/* Shares a job out. A search fills vector lanes with targets wherever enough of them are of a
 * length. Everything else goes pair by pair, within its box if it has one: first the few that need
 * all threads, then the rest. */
#include <stdlib.h>

#include "cpu/align/box.h"
#include "cpu/align/bundle.h"
#include "cpu/align/pair.h"
#include "cpu/align/viterbi.h"
#include "cpu/operations.h"

#define STEPS_PER_THREAD 256

typedef struct search {
    crew *crew;
    item_list queries;
    item_list targets;
    bundle *bundles; /* one of a single target is done as a pair */
    uint64_t bundle_count;
} search;

typedef struct batch {
    crew *crew;
    item_list sequences;
    uint64_t count;
    uint64_t step; /* pairs */
    box *boxes;    /* or NULL */
} batch;

static void form_bundles(search *self)
{
    /* A relay is one step, so it may take only half of a thread's share. */
    const uint64_t most_letters =
        item_offset(&self->targets, self->targets.count) / self->crew->host->threads / 2;
    for (uint32_t first = 0; first < self->targets.count;) {
        const bundle plain = bundle_from(&self->targets, NULL, first, self->targets.count);
        const bundle next = bundle_or_relay(plain, job_scoring(self->crew->job), most_letters);
        self->bundles[self->bundle_count++] = next;
        first += next.count;
    }
}

static int32_t *score_of(const search *self, uint64_t query, uint64_t target)
{
    return (int32_t *)job_results(self->crew->job) + query * self->targets.count + target;
}

static bool search_shares(const search *self, uint64_t query, const bundle *group)
{
    return group->count == 1 && pair_is_shared(self->crew, item_size(&self->queries, query),
                                               item_size(&self->targets, group->first));
}

static void search_step(void *context, uint64_t index, uint32_t lane)
{
    const search *const self = context;
    hand *const own = &self->crew->hands[lane];
    const uint64_t row = index % self->queries.count;
    const bundle *const group = &self->bundles[index / self->queries.count];
    if (!crew_goes_on(self->crew) || search_shares(self, row, group))
        return;
    const sequence query = sequence_at(&self->queries, row);
    int32_t *const scores = score_of(self, row, group->first);
    const bool is_bundled =
        group->count > 1 && query.length > 0 && query.length <= BUNDLE_MAX_LENGTH;
    if (is_bundled)
        bundle_score(own, query, group, scores);
    for (uint32_t k = 0; k < group->count && crew_goes_on(self->crew); k++)
        if (!is_bundled || scores[k] == SCORE_OVERFLOWED)
            scores[k] =
                pair_score(own, query, sequence_at(&self->targets, group->first + k), false);
}

static void run_search(crew *all)
{
    search self = {all, job_sequences(all->job), job_targets(all->job)};
    self.bundles = malloc(self.targets.count * sizeof *self.bundles);
    if (!self.bundles) {
        all->status = FWY_JOB_NO_MEMORY;
        return;
    }
    form_bundles(&self);
    for (const bundle *group = self.bundles; group < self.bundles + self.bundle_count; group++)
        for (uint32_t row = 0; group->count == 1 && row < self.queries.count; row++)
            if (search_shares(&self, row, group))
                *score_of(&self, row, group->first) =
                    pair_score(all->hands, sequence_at(&self.queries, row),
                               sequence_at(&self.targets, group->first), true);
    all->host->parallel_for(all->host, self.bundle_count * self.queries.count, search_step, &self);
    free(self.bundles);
}

/* Until they are packed, a pair's runs end where its letters do. */
static uint32_t *draft_end(const batch *self, uint64_t pair)
{
    uint32_t *const runs = fwy_span_data(&self->crew->job->outputs[FWY_ALIGN_OUT_RUNS]);
    return runs + item_offset(&self->sequences, 2 * pair + 2);
}

static box box_at(const batch *self, uint64_t pair)
{
    if (self->boxes && self->boxes[pair].query_end > 0)
        return self->boxes[pair];
    return (box){0, item_size(&self->sequences, 2 * pair), 0,
                 item_size(&self->sequences, 2 * pair + 1)};
}

static sequence part_of(const batch *self, uint64_t index, uint32_t begin, uint32_t end)
{
    return (sequence){sequence_at(&self->sequences, index).letters + begin, end - begin};
}

static fwy_align_path moved_to(fwy_align_path path, box place)
{
    path.query_begin += place.query_begin;
    path.query_end += place.query_begin;
    path.target_begin += place.target_begin;
    path.target_end += place.target_begin;
    return path;
}

/* Does those pairs that are shared, or those that are not. */
static void align_pairs(const batch *self, hand *own, uint64_t first, uint64_t end, bool shared)
{
    void *const results = job_results(self->crew->job);
    for (uint64_t pair = first; pair < end && crew_goes_on(self->crew); pair++) {
        const box place = box_at(self, pair);
        const sequence query = part_of(self, 2 * pair, place.query_begin, place.query_end);
        const sequence target = part_of(self, 2 * pair + 1, place.target_begin, place.target_end);
        if (pair_is_shared(self->crew, query.length, target.length) != shared)
            continue;
        if (self->crew->job->variant == FWY_ALIGN_PATHS)
            ((fwy_align_path *)results)[pair] =
                moved_to(pair_path(own, query, target, shared, draft_end(self, pair)), place);
        else
            ((int32_t *)results)[pair] = pair_score(own, query, target, shared);
    }
}

static void batch_step(void *context, uint64_t index, uint32_t lane)
{
    const batch *const self = context;
    align_pairs(self, &self->crew->hands[lane], index * self->step,
                min_u64((index + 1) * self->step, self->count), false);
}

/* Returns how many runs there are. */
static uint64_t run_batch(crew *all)
{
    batch self = {all, job_sequences(all->job)};
    self.count = self.sequences.count / 2;
    self.step = max_u64(self.count / all->host->threads / STEPS_PER_THREAD, 1);
    if (all->job->variant == FWY_ALIGN_PATHS && job_scoring(all->job)->kind == FWY_ALIGN_KIND_LOCAL)
        self.boxes = find_boxes(all);
    align_pairs(&self, all->hands, 0, self.count, true);
    all->host->parallel_for(all->host, divide_up(self.count, self.step), batch_step, &self);
    free(self.boxes);
    if (all->job->variant != FWY_ALIGN_PATHS || !crew_goes_on(all))
        return 0;

    const fwy_align_path *const paths = job_results(all->job);
    uint32_t *const runs = fwy_span_data(&all->job->outputs[FWY_ALIGN_OUT_RUNS]);
    uint64_t run_count = 0;
    for (uint64_t pair = 0; pair < self.count; pair++) {
        const uint32_t own = paths[pair].run_count;
        memmove(runs + run_count, draft_end(&self, pair) - own, own * sizeof *runs);
        run_count += own;
    }
    return run_count;
}

static fwy_job_status run(cpu_backend *self, const fwy_job *job, fwy_job_result *result)
{
    crew all;
    if (!crew_open(&all, self->host, job))
        return explain(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    uint64_t run_count = 0;
    if (job->variant == FWY_ALIGN_SEARCH)
        run_search(&all);
    else if (job->variant == FWY_ALIGN_VITERBI)
        viterbi_search(&all);
    else
        run_count = run_batch(&all);
    crew_close(&all);
    job_complete(job, run_count, result);
    if (all.status == FWY_JOB_NO_MEMORY)
        return explain(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    return all.status;
}

const cpu_operation avx2_align = {.run = run, .variants = ALL_ALIGN_VARIANTS};
