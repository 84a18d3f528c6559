/* Nearly every score fails one comparison with its query's floor. The few that pass get a rate for
 * the usual composition, and only those that pass again have their letters counted. */
#include "pipelines/search/candidates.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "ops/align/pairs.h"
#include "ops/align/scan.h"
#include "ops/align/scoring.h"

/* A long target's composition is that of evenly spaced runs. */
#define SAMPLED_RUNS 32
#define RUN_LENGTH 256

/* ---- Windows -------------------------------------------------------------------------------- */

fwy_status part_open(database_part *self, const call *call, const search_plan *plan,
                     const fwy_sequences *targets)
{
    const bool is_translated = plan_translates(plan) && plan->has_nucleotide_targets;
    self->windows = (window_set){targets, is_translated ? &plan->codons : NULL};
    TRY(windows_cut(&self->windows, call, plan->reach));
    const uint32_t longest_query = plan->query_frames == FRAME_COUNT
                                       ? frame_length(sequences_longest(plan->queries), 0)
                                       : sequences_longest(plan->queries);
    const uint32_t longest_window = sequences_longest(self->windows.sequences);
    TRY(scoring_check_range(&plan->rules.scoring, longest_query, longest_window));
    TRY(pairs_check_traceable(longest_query, longest_window));
    self->kept = calloc(self->windows.sequences->count, sizeof(kept_window *));
    return self->kept ? FWY_OK : fail_no_memory();
}

static void release_window(kept_window *window)
{
    if (window && --window->references == 0)
        free(window);
}

void part_close(database_part *self)
{
    for (uint32_t place = 0; self->kept && place < self->windows.sequences->count; place++)
        release_window(self->kept[place]);
    free(self->kept);
    windows_close(&self->windows);
}

static kept_window *copy_window(const window_set *windows, uint32_t place)
{
    const target_window window = window_at(windows, place);
    const text letters = sequences_letters(windows->sequences, place);
    const fwy_sequence target = fwy_sequences_get(windows->targets, window.target);
    const char *const description = fwy_sequences_description(windows->targets, window.target);
    const size_t header_size = (size_t)(description - target.id) + strlen(description) + 1;
    kept_window *const copy = malloc(sizeof *copy + letters.size + header_size);
    if (!copy)
        return NULL;
    *copy = (kept_window){1, (uint32_t)target.length, window.frame, window.begin,
                          (uint32_t)letters.size};
    memcpy(copy->text, letters.data, letters.size);
    memcpy(copy->text + letters.size, target.id, header_size);
    return copy;
}

static fwy_status keep_windows(const bytes *candidates, database_part *part)
{
    search_candidate *const all = (search_candidate *)candidates->data;
    for (size_t k = 0; k < candidates->size / sizeof *all; k++) {
        if (all[k].window)
            continue;
        kept_window **const kept = &part->kept[all[k].place];
        if (!*kept && !(*kept = copy_window(&part->windows, all[k].place)))
            return fail_no_memory();
        all[k].window = *kept;
        all[k].window->references++;
    }
    return FWY_OK;
}

/* ---- Lists ---------------------------------------------------------------------------------- */

/* An alignment touches two windows at most, so twice as many windows as hits are enough. */
static size_t most_candidates(const search_plan *plan)
{
    return plan->options.top * (plan->has_nucleotide_targets ? 2 : 1);
}

static int compare_best_first(const void *left, const void *right)
{
    const search_candidate *const a = left;
    const search_candidate *const b = right;
    if (a->rate != b->rate)
        return a->rate < b->rate ? -1 : 1;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    if (a->query_frame != b->query_frame)
        return a->query_frame < b->query_frame ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void keep_best(bytes *candidates, size_t most, double most_rate)
{
    search_candidate *const all = (search_candidate *)candidates->data;
    size_t count = candidates->size / sizeof *all;
    if (count > 1)
        qsort(all, count, sizeof *all, compare_best_first);
    for (; count > most || (count > 0 && all[count - 1].rate > most_rate); count--)
        release_window(all[count - 1].window);
    candidates->size = count * sizeof *all;
}

/* The list is sorted. Once it is full, a newcomer must do as well as its last. */
static double rate_to_enter(const bytes *candidates, size_t most, double most_rate)
{
    const search_candidate *const all = (const search_candidate *)candidates->data;
    return candidates->size / sizeof *all < most ? most_rate : fmin(most_rate, all[most - 1].rate);
}

double candidates_most_rate(const query_batch *batch, uint32_t query)
{
    return rate_to_enter(&batch->candidates[query], most_candidates(batch->plan), batch->most_rate);
}

void candidates_free(bytes *candidates)
{
    keep_best(candidates, 0, 0);
    bytes_free(candidates);
}

fwy_status candidates_open(uint32_t query_count, bytes **lists)
{
    *lists = calloc((size_t)query_count + 1, sizeof **lists);
    return *lists ? FWY_OK : fail_no_memory();
}

void candidates_close(uint32_t query_count, bytes *lists)
{
    for (uint32_t query = 0; query < query_count; query++)
        candidates_free(&lists[query]);
    free(lists);
}

/* ---- Scanning ------------------------------------------------------------------------------- */

/* What one query has found in this part. A scan can be redone, so it is kept apart until the end.
 */
typedef struct query_finds {
    bytes candidates;
    double most_rate;
    int32_t floors[FRAME_COUNT];
} query_finds;

typedef struct part_scan {
    const call *call;
    const query_batch *batch;
    const database_part *part;
    query_finds *finds;
    atomic_bool is_out_of_memory;

    /* The scores that have just arrived. */
    const int32_t *scores;
    uint32_t first_rank;
    uint32_t count;
} part_scan;

static text frame_of(const query_batch *batch, uint32_t query, uint32_t frame)
{
    return letter_list_get(&batch->rows, query * batch->plan->query_frames + frame);
}

static void set_most_rate(const part_scan *self, uint32_t query, double rate)
{
    const search_plan *const plan = self->batch->plan;
    self->finds[query].most_rate = rate;
    for (uint32_t frame = 0; frame < plan->query_frames; frame++)
        self->finds[query].floors[frame] = least_score_of_query(
            plan->statistics, (uint32_t)frame_of(self->batch, query, frame).size, rate);
}

static letter_counts sample_target(const window_set *windows, target_window run, uint32_t length)
{
    letter_counts counts = {0};
    const uint32_t step = (uint32_t)max_u64(divide_up(length, SAMPLED_RUNS), RUN_LENGTH);
    for (run.begin = 0; run.begin < length; run.begin += step) {
        char letters[RUN_LENGTH];
        const uint32_t count = (uint32_t)min_u64(length - run.begin, RUN_LENGTH);
        windows_read(windows, run, count, letters);
        count_letters((text){letters, count}, &counts);
    }
    return counts;
}

/* A frame of a query, whose letters are counted when that is first needed. */
typedef struct scanned_frame {
    uint32_t query;
    uint32_t number;
    text letters;
    bool is_counted;
    letter_counts counts;
} scanned_frame;

static fwy_status consider(const part_scan *self, scanned_frame *frame, uint32_t place,
                           int32_t score)
{
    const search_plan *const plan = self->batch->plan;
    const window_set *const windows = &self->part->windows;
    query_finds *const finds = &self->finds[frame->query];
    const target_window window = window_at(windows, place);
    sequence_pair pair = {(uint32_t)frame->letters.size, windows_frame_length(windows, window), 1};
    if (chance_rate(plan->statistics, pair, score) > finds->most_rate)
        return FWY_OK;
    if (!(plan->options.flags & FWY_SEARCH_NO_COMPOSITION)) {
        if (!frame->is_counted)
            count_letters(frame->letters, &frame->counts);
        frame->is_counted = true;
        const letter_counts target = sample_target(windows, window, pair.target_length);
        pair.composition_factor =
            composition_factor(plan->statistics, &plan->rules.scoring, &frame->counts, &target);
    }
    const search_candidate found = {chance_rate(plan->statistics, pair, score),
                                    pair,
                                    self->part->first_target + window.target,
                                    place,
                                    frame->number,
                                    score};
    if (found.rate > finds->most_rate)
        return FWY_OK;
    TRY(bytes_append(&finds->candidates, &found, sizeof found));
    const size_t most = most_candidates(plan);
    if (finds->candidates.size / sizeof found >= 2 * most) {
        keep_best(&finds->candidates, most, finds->most_rate);
        set_most_rate(self, frame->query,
                      rate_to_enter(&finds->candidates, most, finds->most_rate));
    }
    return FWY_OK;
}

static void sift_scores(void *context, uint64_t index, uint32_t lane)
{
    (void)lane;
    part_scan *const self = context;
    const uint32_t query = (uint32_t)index;
    const uint32_t frames = self->batch->plan->query_frames;
    const uint32_t *const places = self->part->windows.sequences->places + self->first_rank;
    query_finds *const finds = &self->finds[query];
    if (self->first_rank == 0) {
        finds->candidates.size = 0;
        set_most_rate(self, query, candidates_most_rate(self->batch, query));
    }
    for (uint32_t number = 0; number < frames; number++) {
        scanned_frame frame = {query, number, frame_of(self->batch, query, number)};
        const int32_t *const scores = self->scores + (index * frames + number) * self->count;
        for (uint32_t k = 0; k < self->count; k++)
            if (scores[k] >= finds->floors[number] &&
                consider(self, &frame, places[k], scores[k]) != FWY_OK)
                self->is_out_of_memory = true;
    }
}

static fwy_status take_scores(void *context, const void *scores, uint32_t first, uint32_t count)
{
    part_scan *const self = context;
    self->scores = scores;
    self->first_rank = first;
    self->count = count;
    call_parallel_for(self->call, self->batch->count, sift_scores, self);
    return self->is_out_of_memory ? fail_no_memory() : FWY_OK;
}

static fwy_status merge_finds(const part_scan *self, database_part *part)
{
    const query_batch *const batch = self->batch;
    for (uint32_t query = 0; query < batch->count; query++) {
        const bytes *const found = &self->finds[query].candidates;
        if (found->size > 0)
            TRY(bytes_append(&batch->candidates[query], found->data, found->size));
        keep_best(&batch->candidates[query], most_candidates(batch->plan), batch->most_rate);
        TRY(keep_windows(&batch->candidates[query], part));
    }
    return FWY_OK;
}

fwy_status candidates_update(call *call, query_batch *batch, database_part *part)
{
    part_scan self = {call, batch, part, calloc(batch->count, sizeof *self.finds)};
    if (!self.finds)
        return fail_no_memory();
    const letter_list *const rows = &batch->rows;
    fwy_status status = scan_run(call, &(scan){&batch->plan->rules.scoring, rows->letters.data,
                                               letter_list_starts(rows), rows->count,
                                               part->windows.sequences, take_scores, &self});
    if (status == FWY_OK)
        status = merge_finds(&self, part);
    for (uint32_t query = 0; query < batch->count; query++)
        bytes_free(&self.finds[query].candidates);
    free(self.finds);
    return status;
}
