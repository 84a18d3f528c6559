/*
 * Taking sites best first would align one stretch at a time. Instead the work goes in rounds, over
 * *stretches*: the parts of windows that no site has yet taken. Each stretch knows its best
 * alignment. One that beats the best of every stretch that it touches has no better rival anywhere,
 * so it is a site, and is cut out of those stretches. What is left of them is aligned again, all in
 * one batch. The result is that of taking them one at a time, wherever the windows were cut.
 */
#include "ops/align/sites.h"

#include <stdlib.h>

#include "dispatch/buffer.h"
#include "ops/align/letter_list.h"
#include "ops/align/pairs.h"

#define BATCH_LETTERS (16 * MIB)
#define NOT_TRACED SIZE_MAX

/* Positions have the group in their high half, so all targets lie apart along one line. */
typedef struct site_range {
    uint64_t begin;
    uint64_t end;
} site_range;

typedef struct window_stretch {
    site_range range;
    uint32_t window;
    size_t best; /* within `traced` */
} window_stretch;

typedef struct site_search {
    call *call;
    const fwy_matrix *rules;
    const site_window *windows;
    bytes stretches; /* in the order of their windows, and then of their beginnings */
    bytes spare;
    bytes taken; /* the ranges of this round's sites */
    bytes traced;
    letter_list pairs;
    fwy_buffer *answer;
} site_search;

static void site_search_close(site_search *self)
{
    bytes_free(&self->stretches);
    bytes_free(&self->spare);
    bytes_free(&self->taken);
    bytes_free(&self->traced);
    letter_list_free(&self->pairs);
    fwy_buffer_close(self->answer);
}

static window_stretch *first_stretch(const site_search *self)
{
    return (window_stretch *)self->stretches.data;
}

static window_stretch *end_of_stretches(const site_search *self)
{
    return (window_stretch *)(self->stretches.data + self->stretches.size);
}

static site_range range_in(const site_window *window, uint64_t begin, uint64_t end)
{
    const uint64_t origin = (uint64_t)window->group << 32;
    return (site_range){origin + begin, origin + end};
}

static fwy_status site_search_open(site_search *self, uint32_t count)
{
    TRY(bytes_reserve(&self->stretches, count * sizeof(window_stretch)));
    for (uint32_t index = 0; index < count; index++) {
        const site_window *const window = &self->windows[index];
        first_stretch(self)[index] =
            (window_stretch){range_in(window, window->begin, window->begin + window->letters.size),
                             index, NOT_TRACED};
    }
    self->stretches.size = count * sizeof(window_stretch);
    return fwy_buffer_open(&self->answer);
}

/* ---- Aligning stretches --------------------------------------------------------------------- */

/* Aligns a batch of the stretches from `first` that are not traced. It ends before *end. */
static fwy_status align_batch(site_search *self, bool traceback, window_stretch *first,
                              window_stretch **end, const uint8_t **results)
{
    letter_list_clear(&self->pairs);
    for (*end = first; *end < end_of_stretches(self) && self->pairs.letters.size < BATCH_LETTERS;
         ++*end) {
        if ((*end)->best != NOT_TRACED)
            continue;
        const site_range range = (*end)->range;
        const site_window *const window = &self->windows[(*end)->window];
        const char *const letters = window->letters.data + ((uint32_t)range.begin - window->begin);
        TRY(letter_list_add(&self->pairs, window->query, false));
        TRY(letter_list_add(&self->pairs, (text){letters, range.end - range.begin}, false));
    }
    const pair_batch batch = {self->rules,
                              fwy_from_memory(self->pairs.letters.data, self->pairs.letters.size),
                              letter_list_starts(&self->pairs), self->pairs.count / 2, traceback};
    buffer_clear(self->answer);
    TRY(pairs_run(self->call, &batch, self->answer));
    return input_view(self->call, fwy_from_buffer(self->answer), results);
}

/* Drops the new stretches that score too little. */
static fwy_status score_stretches(site_search *self)
{
    window_stretch *kept = first_stretch(self);
    for (window_stretch *each = kept, *end; each < end_of_stretches(self);) {
        const uint8_t *results;
        TRY(align_batch(self, false, each, &end, &results));
        for (const int32_t *score = (const int32_t *)results; each < end; each++)
            if (each->best != NOT_TRACED || *score++ >= self->windows[each->window].least)
                *kept++ = *each;
    }
    self->stretches.size = (size_t)((uint8_t *)kept - self->stretches.data);
    return FWY_OK;
}

static fwy_status trace_stretches(site_search *self, bytes *traced)
{
    for (window_stretch *each = first_stretch(self), *end; each < end_of_stretches(self);) {
        const uint8_t *results;
        TRY(align_batch(self, true, each, &end, &results));
        size_t offset = traced->size;
        TRY(bytes_append(traced, results, fwy_buffer_size(self->answer)));
        for (; each < end; each++) {
            if (each->best != NOT_TRACED)
                continue;
            each->best = offset;
            fwy_alignment *const found = alignment_at(traced, offset);
            found->hit.query = found->hit.target = each->window;
            found->target_begin += (uint32_t)each->range.begin;
            found->target_end += (uint32_t)each->range.begin;
            offset += alignment_size(found);
        }
    }
    return FWY_OK;
}

fwy_status sites_trace_best(call *call, const fwy_matrix *rules, const site_window *windows,
                            uint32_t count, bytes *alignments)
{
    SCOPED(site_search_close) site_search self = {call, rules, windows};
    TRY(site_search_open(&self, count));
    return trace_stretches(&self, alignments);
}

/* ---- Taking sites --------------------------------------------------------------------------- */

static site_range range_of_best(const site_search *self, const window_stretch *stretch)
{
    const fwy_alignment *const best = alignment_at(&self->traced, stretch->best);
    return range_in(&self->windows[stretch->window], best->target_begin, best->target_end);
}

/* Ties go as they do within one matrix, and then to the earlier window, which sees further back. */
static bool beats(const site_search *self, const window_stretch *one, const window_stretch *other)
{
    const fwy_alignment *const a = alignment_at(&self->traced, one->best);
    const fwy_alignment *const b = alignment_at(&self->traced, other->best);
    if (a->hit.score != b->hit.score)
        return a->hit.score > b->hit.score;
    if (a->target_end != b->target_end)
        return a->target_end < b->target_end;
    return a->query_end != b->query_end ? a->query_end < b->query_end : one < other;
}

/* The stretches of one window lie apart, and a window overlaps only its two neighbours. */
static bool is_unrivalled(const site_search *self, const window_stretch *stretch)
{
    const site_range range = range_of_best(self, stretch);
    const window_stretch *rival = stretch;
    while (rival > first_stretch(self) && rival[-1].window + 1 >= stretch->window)
        rival--;
    for (; rival < end_of_stretches(self) && rival->window <= stretch->window + 1; rival++)
        if (rival->range.begin < range.end && range.begin < rival->range.end &&
            beats(self, rival, stretch))
            return false;
    return true;
}

static int compare_ranges(const void *left, const void *right)
{
    const uint64_t a = ((const site_range *)left)->begin;
    const uint64_t b = ((const site_range *)right)->begin;
    return (a > b) - (a < b);
}

static fwy_status take_sites(site_search *self, bytes *alignments)
{
    self->taken.size = 0;
    TRY(bytes_reserve(&self->taken, 0));
    for (const window_stretch *each = first_stretch(self); each < end_of_stretches(self); each++) {
        const site_range range = range_of_best(self, each);
        if (range.begin == range.end || !is_unrivalled(self, each))
            continue;
        const fwy_alignment *const site = alignment_at(&self->traced, each->best);
        TRY(bytes_append(alignments, site, alignment_size(site)));
        TRY(bytes_append(&self->taken, &range, sizeof range));
    }
    qsort(self->taken.data, self->taken.size / sizeof(site_range), sizeof(site_range),
          compare_ranges);
    return FWY_OK;
}

/* Adds what this round's sites leave of the stretch to `spare`. *site is one of them that is near
 * the stretch, and stays so. */
static fwy_status cut_stretch(site_search *self, window_stretch rest, const site_range **site)
{
    const site_range *const first = (const site_range *)self->taken.data;
    const site_range *const end = first + self->taken.size / sizeof *first;
    while (*site > first && (*site)[-1].end > rest.range.begin)
        --*site;
    for (; *site < end && (*site)->begin < rest.range.end; ++*site) {
        if ((*site)->end <= rest.range.begin)
            continue;
        rest.best = NOT_TRACED;
        const window_stretch before = {{rest.range.begin, (*site)->begin}, rest.window, NOT_TRACED};
        if (before.range.begin < before.range.end)
            TRY(bytes_append(&self->spare, &before, sizeof before));
        rest.range.begin = (*site)->end;
    }
    return rest.range.begin < rest.range.end ? bytes_append(&self->spare, &rest, sizeof rest)
                                             : FWY_OK;
}

/* A stretch is spent if its best alignment takes no letter of the target. */
static fwy_status cut_stretches(site_search *self)
{
    self->spare.size = 0;
    TRY(bytes_reserve(&self->spare, 0));
    const site_range *site = (const site_range *)self->taken.data;
    for (const window_stretch *each = first_stretch(self); each < end_of_stretches(self); each++) {
        const site_range range = range_of_best(self, each);
        if (range.begin < range.end)
            TRY(cut_stretch(self, *each, &site));
    }
    const bytes cut = self->spare;
    self->spare = self->stretches;
    self->stretches = cut;
    return FWY_OK;
}

fwy_status sites_trace_all(call *call, const fwy_matrix *rules, const site_window *windows,
                           uint32_t count, bytes *alignments)
{
    SCOPED(site_search_close) site_search self = {call, rules, windows};
    TRY(site_search_open(&self, count));
    while (self.stretches.size > 0) {
        TRY(trace_stretches(&self, &self.traced));
        TRY(take_sites(&self, alignments));
        TRY(cut_stretches(&self));
        TRY(score_stretches(&self));
    }
    return FWY_OK;
}

fwy_status sites_sort(const bytes *alignments, int (*compare)(const void *, const void *, void *),
                      void *context, bytes *order)
{
    order->size = 0;
    TRY(bytes_reserve(order, 0));
    for (size_t at = 0; at < alignments->size; at += alignment_size(alignment_at(alignments, at)))
        TRY(bytes_append(order, &at, sizeof at));
    qsort_r(order->data, order->size / sizeof(size_t), sizeof(size_t), compare, context);
    return FWY_OK;
}
