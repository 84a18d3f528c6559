/* Each batch of queries scores every window. A target's score is that of its best window, and only
 * that window is traced. For every site, all the windows that score enough are. */
#include "ops/align/long_targets.h"

#include <stdlib.h>

#include "dispatch/buffer.h"
#include "ops/align/hits.h"
#include "ops/align/letter_list.h"
#include "ops/align/pairs.h"
#include "ops/align/scoring.h"
#include "ops/align/sites.h"
#include "ops/align/windows.h"

/* Kernels do well enough on a target up to this long. */
#define LONGEST_WHOLE_TARGET 65536
#define BATCH_SITE_WINDOWS (256 * KIB)

typedef struct window_search {
    call *call;
    const align_request *request;
    fwy_buffer *output;
    window_set windows;
    hit_table table;

    /* The batch. A row is one strand of a query. */
    uint32_t first_query;
    letter_list rows;
    bytes scores;       /* for each row, by window */
    bytes best_scores;  /* for each row, by the rank of the target */
    bytes best_windows; /* the same: the first window that has that score */

    /* What is to be traced, and the hit that each window stands for. */
    bytes site_windows;
    bytes hits;
    bytes alignments;
    bytes order;
    bytes ordered;
} window_search;

static void window_search_close(window_search *self)
{
    windows_close(&self->windows);
    letter_list_free(&self->rows);
    bytes_free(&self->table.places);
    bytes_free(&self->scores);
    bytes_free(&self->best_scores);
    bytes_free(&self->best_windows);
    bytes_free(&self->site_windows);
    bytes_free(&self->hits);
    bytes_free(&self->alignments);
    bytes_free(&self->order);
    bytes_free(&self->ordered);
}

static uint32_t reach_of(const align_request *request)
{
    const int32_t least = hits_table(request->targets, request->options, false).least;
    uint32_t reach = 0;
    for (uint32_t query = 0; query < request->queries->count; query++) {
        const text letters = sequences_letters(request->queries, query);
        /* The other strand has other letters, which may score more. */
        const int64_t most = request->options->both_strands
                                 ? request->rules->scoring.best * (int64_t)letters.size
                                 : best_possible_score(&request->rules->scoring, letters);
        reach = (uint32_t)max_u64(
            reach, alignment_reach(&request->rules->scoring, letters.size, most, least));
    }
    return reach;
}

bool needs_windows(const align_request *request)
{
    const uint32_t longest = sequences_longest(request->targets);
    const fwy_align_mode mode = request->options->mode;
    return finds_all_sites(request->options) ||
           ((mode == FWY_ALIGN_LOCAL || mode == FWY_ALIGN_INFIX) &&
            longest > LONGEST_WHOLE_TARGET && longest > window_length(reach_of(request)));
}

static int32_t *scores_of(const window_search *self, uint32_t row)
{
    return (int32_t *)self->scores.data + (size_t)row * self->windows.sequences->count;
}

static fwy_status take_scores(void *context, const void *scores, uint32_t first, uint32_t count)
{
    const window_search *const self = context;
    const uint32_t *const places = self->windows.sequences->places + first;
    const int32_t *next = scores;
    for (uint32_t row = 0; row < self->rows.count; row++)
        for (uint32_t k = 0; k < count; k++)
            scores_of(self, row)[places[k]] = *next++;
    return FWY_OK;
}

static fwy_status add_site_window(window_search *self, uint32_t row, uint32_t place, uint32_t group)
{
    const site_window added = {letter_list_get(&self->rows, row),
                               sequences_letters(self->windows.sequences, place),
                               window_at(&self->windows, place).begin, group, self->table.least};
    return bytes_append(&self->site_windows, &added, sizeof added);
}

/* Traces the windows that have been added, and names each alignment as its window's hit. */
static fwy_status trace_site_windows(window_search *self)
{
    const site_window *const windows = (const site_window *)self->site_windows.data;
    const uint32_t count = (uint32_t)(self->site_windows.size / sizeof *windows);
    self->alignments.size = 0;
    TRY((finds_all_sites(self->request->options) ? sites_trace_all : sites_trace_best)(
        self->call, self->request->rules, windows, count, &self->alignments));
    for (size_t offset = 0; offset < self->alignments.size;) {
        fwy_alignment *const found = alignment_at(&self->alignments, offset);
        const int32_t score = found->hit.score;
        found->hit = ((const fwy_hit *)self->hits.data)[found->hit.query];
        found->hit.score = score;
        offset += alignment_size(found);
    }
    self->site_windows.size = self->hits.size = 0;
    return FWY_OK;
}

/* ---- The best in each target ---------------------------------------------------------------- */

static size_t best_index(const window_search *self, uint32_t row, uint32_t target)
{
    const fwy_sequences *const targets = self->request->targets;
    return (size_t)row * targets->count + sequences_records(targets)[target].rank;
}

static fwy_status find_best_windows(window_search *self)
{
    const size_t count = (size_t)self->rows.count * self->request->targets->count;
    TRY(bytes_reserve(&self->best_scores, count * sizeof(int32_t)));
    TRY(bytes_reserve(&self->best_windows, count * sizeof(uint32_t)));
    int32_t *const best = (int32_t *)self->best_scores.data;
    for (uint32_t row = 0; row < self->rows.count; row++) {
        for (uint32_t place = 0; place < self->windows.sequences->count; place++) {
            const target_window window = window_at(&self->windows, place);
            const size_t index = best_index(self, row, window.target);
            if (window.begin == 0 || scores_of(self, row)[place] > best[index]) {
                best[index] = scores_of(self, row)[place];
                ((uint32_t *)self->best_windows.data)[index] = place;
            }
        }
    }
    return FWY_OK;
}

static fwy_status output_best(window_search *self)
{
    if (!self->request->options->traceback) {
        const size_t size = self->hits.size;
        self->hits.size = 0;
        return buffer_append(self->call, self->output, self->hits.data, size);
    }
    const fwy_hit *const hits = (const fwy_hit *)self->hits.data;
    for (const fwy_hit *hit = hits; hit < hits + self->hits.size / sizeof *hit; hit++) {
        const uint32_t row =
            (hit->query - self->first_query) * self->table.strands + hit->is_reverse;
        const uint32_t *const best = (const uint32_t *)self->best_windows.data;
        TRY(add_site_window(self, row, best[best_index(self, row, hit->target)], 0));
    }
    TRY(trace_site_windows(self));
    return buffer_append(self->call, self->output, self->alignments.data, self->alignments.size);
}

static fwy_status report_best(window_search *self, uint32_t query_count)
{
    TRY(find_best_windows(self));
    TRY(hits_begin(&self->table, query_count));
    TRY(hits_take(&self->table, self->best_scores.data, 0, self->request->targets->count));
    for (uint32_t query = 0; query < query_count; query++) {
        TRY(hits_list(&self->table, query, self->first_query + query, &self->hits));
        if (self->hits.size >= BATCH_SITE_WINDOWS * sizeof(fwy_hit) || query + 1 == query_count)
            TRY(output_best(self));
    }
    return FWY_OK;
}

/* ---- Every site ----------------------------------------------------------------------------- */

static int compare_sites(const void *left, const void *right, void *context)
{
    const window_search *const self = context;
    const fwy_alignment *const a = alignment_at(&self->alignments, *(const size_t *)left);
    const fwy_alignment *const b = alignment_at(&self->alignments, *(const size_t *)right);
    if (a->hit.query != b->hit.query)
        return a->hit.query < b->hit.query ? -1 : 1;
    if (self->request->options->top && a->hit.score != b->hit.score)
        return a->hit.score > b->hit.score ? -1 : 1;
    if (a->hit.target != b->hit.target)
        return a->hit.target < b->hit.target ? -1 : 1;
    if (a->target_begin != b->target_begin)
        return a->target_begin < b->target_begin ? -1 : 1;
    return (int)a->hit.is_reverse - (int)b->hit.is_reverse;
}

static fwy_status output_sites(window_search *self)
{
    TRY(trace_site_windows(self));
    TRY(sites_sort(&self->alignments, compare_sites, self, &self->order));
    const size_t *const order = (const size_t *)self->order.data;
    const size_t top = self->request->options->top;
    self->ordered.size = 0;
    for (size_t k = 0; k < self->order.size / sizeof *order; k++) {
        const fwy_alignment *const site = alignment_at(&self->alignments, order[k]);
        if (!top || k < top ||
            alignment_at(&self->alignments, order[k - top])->hit.query != site->hit.query)
            TRY(bytes_append(&self->ordered, site, alignment_size(site)));
    }
    return buffer_append(self->call, self->output, self->ordered.data, self->ordered.size);
}

static fwy_status report_sites(window_search *self)
{
    const uint32_t strands = self->table.strands;
    for (uint32_t row = 0, group = 0; row < self->rows.count; row++) {
        for (uint32_t place = 0; place < self->windows.sequences->count; place++) {
            const target_window window = window_at(&self->windows, place);
            group += window.begin == 0;
            if (scores_of(self, row)[place] < self->table.least)
                continue;
            const fwy_hit hit = {self->first_query + row / strands, window.target,
                                 .is_reverse = row % strands};
            TRY(bytes_append(&self->hits, &hit, sizeof hit));
            TRY(add_site_window(self, row, place, group));
        }
        const bool is_full = self->hits.size >= BATCH_SITE_WINDOWS * sizeof(fwy_hit);
        if ((is_full && (row + 1) % strands == 0) || row + 1 == self->rows.count)
            TRY(output_sites(self));
    }
    return FWY_OK;
}

/* ---- Batches -------------------------------------------------------------------------------- */

static fwy_status run_batch(window_search *self)
{
    const fwy_sequences *const queries = self->request->queries;
    const fwy_sequences *const windows = self->windows.sequences;
    letter_list_clear(&self->rows);
    uint32_t count = 0;
    for (; self->first_query + count < queries->count &&
           scan_has_room(windows, count, self->rows.letters.size);
         count++)
        for (uint32_t strand = 0; strand < self->table.strands; strand++)
            TRY(letter_list_add(&self->rows, sequences_letters(queries, self->first_query + count),
                                strand));
    TRY(bytes_reserve(&self->scores, (size_t)self->rows.count * windows->count * sizeof(int32_t)));
    TRY(scan_run(self->call, &(scan){&self->request->rules->scoring, self->rows.letters.data,
                                     letter_list_starts(&self->rows), self->rows.count, windows,
                                     take_scores, self}));
    TRY(finds_all_sites(self->request->options) ? report_sites(self) : report_best(self, count));
    self->first_query += count;
    return FWY_OK;
}

fwy_status search_windows(call *call, const align_request *request, fwy_buffer *output)
{
    if (request->targets->count == 0)
        return FWY_OK;
    SCOPED(window_search_close)
    window_search self = {call,
                          request,
                          output,
                          {request->targets},
                          hits_table(request->targets, request->options, false)};
    TRY(windows_cut(&self.windows, call, reach_of(request)));
    const uint32_t longest_query = sequences_longest(request->queries);
    const uint32_t longest_window = sequences_longest(self.windows.sequences);
    TRY(scoring_check_range(&request->rules->scoring, longest_query, longest_window));
    if (request->options->traceback && !request->options->top && !request->options->has_min_score)
        TRY(pairs_check_traceable(longest_query, longest_window));
    call->expected_work = sequences_letter_count(request->queries) * self.table.strands *
                          sequences_letter_count(self.windows.sequences);
    progress_expect(call->progress, call->expected_work);
    while (self.first_query < request->queries->count)
        TRY(run_batch(&self));
    return FWY_OK;
}
