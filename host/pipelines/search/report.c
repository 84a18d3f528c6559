#include "pipelines/search/report.h"

#include <math.h>
#include <stdlib.h>

#include "dispatch/buffer.h"
#include "ops/align/alignment.h"
#include "ops/align/sites.h"

#define TRACED_TOGETHER (64 * KIB) /* windows */
#define FLUSH_BYTES MIB

/* What a site_window stands for. */
typedef struct window_origin {
    uint32_t query; /* within the batch */
    const search_candidate *candidate;
} window_origin;

typedef struct ranked_hit {
    window_origin origin;
    const fwy_alignment *alignment;
    double rate;
    size_t rank;
    size_t target_rank; /* that of the target's best hit */
} ranked_hit;

typedef struct hit_report {
    call *call;
    const query_batch *batch;
    double log_space;
    fwy_buffer *output;
    uint64_t hit_count;

    uint32_t group;
    bytes windows;
    bytes origins;
    bytes alignments;
    bytes ranked;
    bytes written;
} hit_report;

static void hit_report_close(hit_report *self)
{
    bytes_free(&self->windows);
    bytes_free(&self->origins);
    bytes_free(&self->alignments);
    bytes_free(&self->ranked);
    bytes_free(&self->written);
}

/* Returns from a comparison unless the two are equal. */
#define ORDER_BY(left, right)                 \
    do {                                      \
        if ((left) != (right))                \
            return (left) < (right) ? -1 : 1; \
    } while (0)

/* ---- Writing a hit -------------------------------------------------------------------------- */

/* Turns a range of a frame into one of the nucleotides, and returns the frame as BLAST numbers it.
 */
static int32_t place_codons(uint32_t frame, uint32_t length, uint32_t *begin, uint32_t *end)
{
    const uint32_t from = frame % CODON_SIZE + CODON_SIZE * *begin;
    const uint32_t to = frame % CODON_SIZE + CODON_SIZE * *end;
    const bool is_reverse = frame >= CODON_SIZE;
    *begin = is_reverse ? length - to : from;
    *end = is_reverse ? length - from : to;
    return (is_reverse ? -1 : 1) * (int32_t)(frame % CODON_SIZE + 1);
}

static void place_in_files(const search_plan *plan, const search_candidate *from,
                           fwy_search_hit *hit)
{
    if (plan_translates(plan) && plan->has_nucleotide_queries) {
        hit->query_frame =
            place_codons(from->query_frame, hit->query_length, &hit->query_begin, &hit->query_end);
    } else if (plan_translates(plan)) {
        hit->target_frame = place_codons(from->window->frame, hit->target_length,
                                         &hit->target_begin, &hit->target_end);
    } else if (plan->has_nucleotide_queries) {
        const uint32_t begin = hit->query_begin;
        hit->query_frame = 1;
        hit->target_frame = from->query_frame ? -1 : 1;
        hit->query_begin = from->query_frame ? hit->query_length - hit->query_end : begin;
        hit->query_end = from->query_frame ? hit->query_length - begin : hit->query_end;
    }
}

static void turn_to_other_strand(char *row, uint32_t columns, char *spare)
{
    fwy_reverse_complement(row, columns, spare);
    for (uint32_t column = 0; column < columns; column++)
        spare[column] = (char)(row[columns - 1 - column] == '-' ? '-' : spare[column]);
    memcpy(row, spare, columns);
}

/* There is room for a third row after the hit. */
static void write_rows(const hit_report *self, const ranked_hit *ranked, fwy_search_hit *hit)
{
    const search_plan *const plan = self->batch->plan;
    const kept_window *const window = ranked->origin.candidate->window;
    const site_window *const site =
        (const site_window *)self->windows.data + ranked->alignment->hit.query;
    char *const query_row = (char *)hit + hit->query_row;
    char *const target_row = (char *)hit + hit->target_row;
    alignment_spell(ranked->alignment, site->query.data + ranked->alignment->query_begin,
                    window->text + (ranked->alignment->target_begin - window->begin), query_row,
                    target_row);
    for (uint32_t column = 0; column < hit->columns; column++)
        hit->positives += query_row[column] != '-' && target_row[column] != '-' &&
                          fwy_matrix_score(&plan->rules, query_row[column], target_row[column]) > 0;
    if (!plan_translates(plan) && hit->target_frame < 0) {
        turn_to_other_strand(query_row, hit->columns, (char *)hit + hit->size);
        turn_to_other_strand(target_row, hit->columns, (char *)hit + hit->size);
    }
}

static fwy_status write_hit(hit_report *self, const ranked_hit *ranked)
{
    const search_plan *const plan = self->batch->plan;
    const search_candidate *const from = ranked->origin.candidate;
    const fwy_alignment *const found = ranked->alignment;
    const uint32_t query = self->batch->first + ranked->origin.query;
    const char *const id = from->window->text + from->window->length;
    fwy_search_hit hit = {
        .target = from->target,
        .query = query,
        .score = found->hit.score,
        .bits = bit_score(plan->statistics, from->pair, found->hit.score),
        .evalue = exp(ranked->rate + self->log_space),
        .log_evalue = ranked->rate + self->log_space,
        .query_length = sequences_records(plan->queries)[query].length,
        .query_begin = found->query_begin,
        .query_end = found->query_end,
        .target_length = from->window->target_length,
        .target_begin = found->target_begin,
        .target_end = found->target_end,
        .columns = found->columns,
        .matches = found->matches,
        .mismatches = found->columns - found->matches - found->gap_columns,
        .gaps = found->gaps,
        .gap_columns = found->gap_columns,
        .target_id = sizeof hit,
        .target_description = sizeof hit + strlen(id) + 1,
    };
    hit.query_row = hit.target_description + strlen(id + strlen(id) + 1) + 1;
    hit.target_row = hit.query_row + hit.columns + 1;
    hit.size = round_up(hit.target_row + hit.columns + 1, _Alignof(fwy_search_hit));
    place_in_files(plan, from, &hit);

    TRY(bytes_reserve(&self->written, hit.size + hit.columns));
    fwy_search_hit *const written = (fwy_search_hit *)(self->written.data + self->written.size);
    store_u64((char *)written + hit.size - sizeof(uint64_t), 0); /* the padding */
    *written = hit;
    memcpy(written + 1, id, hit.query_row - hit.target_id);
    write_rows(self, ranked, written);
    self->written.size += hit.size;
    self->hit_count++;
    return FWY_OK;
}

static fwy_status flush_hits(hit_report *self)
{
    const size_t size = self->written.size;
    self->written.size = 0;
    return buffer_append(self->call, self->output, self->written.data, size);
}

/* ---- Ordering hits -------------------------------------------------------------------------- */

static int compare_best_first(const void *left, const void *right)
{
    const ranked_hit *const a = left;
    const ranked_hit *const b = right;
    ORDER_BY(a->origin.query, b->origin.query);
    ORDER_BY(a->rate, b->rate);
    ORDER_BY(a->origin.candidate->target, b->origin.candidate->target);
    ORDER_BY(a->origin.candidate->query_frame, b->origin.candidate->query_frame);
    ORDER_BY(a->origin.candidate->window->frame, b->origin.candidate->window->frame);
    ORDER_BY(a->alignment->target_begin, b->alignment->target_begin);
    return 0;
}

static int compare_targets(const void *left, const void *right)
{
    const ranked_hit *const a = left;
    const ranked_hit *const b = right;
    ORDER_BY(a->target_rank, b->target_rank);
    ORDER_BY(a->origin.candidate->target, b->origin.candidate->target);
    ORDER_BY(a->rank, b->rank);
    return 0;
}

/* Takes one query's hits, best first. Readers of BLAST's table need a target's to be together. */
static fwy_status write_query(hit_report *self, ranked_hit *hits, size_t count)
{
    for (size_t k = 0; k < count; k++)
        hits[k].rank = k;
    qsort(hits, count, sizeof *hits, compare_targets);
    for (size_t k = 0; k < count; k++) {
        const bool follows =
            k > 0 && hits[k].origin.candidate->target == hits[k - 1].origin.candidate->target;
        hits[k].target_rank = follows ? hits[k - 1].target_rank : hits[k].rank;
    }
    qsort(hits, count, sizeof *hits, compare_targets);
    for (size_t k = 0; k < count; k++) {
        TRY(write_hit(self, &hits[k]));
        if (self->written.size >= FLUSH_BYTES)
            TRY(flush_hits(self));
    }
    return FWY_OK;
}

static fwy_status rank_alignments(hit_report *self)
{
    self->ranked.size = 0;
    TRY(bytes_reserve(&self->ranked, 0));
    for (size_t offset = 0; offset < self->alignments.size;) {
        const fwy_alignment *const found = alignment_at(&self->alignments, offset);
        const window_origin origin = ((const window_origin *)self->origins.data)[found->hit.query];
        const ranked_hit hit = {
            origin, found,
            chance_rate(self->batch->plan->statistics, origin.candidate->pair, found->hit.score)};
        TRY(bytes_append(&self->ranked, &hit, sizeof hit));
        offset += alignment_size(found);
    }
    qsort(self->ranked.data, self->ranked.size / sizeof(ranked_hit), sizeof(ranked_hit),
          compare_best_first);
    return FWY_OK;
}

/* ---- Tracing -------------------------------------------------------------------------------- */

static fwy_status trace_and_write(hit_report *self)
{
    const search_plan *const plan = self->batch->plan;
    self->alignments.size = 0;
    TRY((plan->has_nucleotide_targets ? sites_trace_all : sites_trace_best)(
        self->call, &plan->rules, (const site_window *)self->windows.data,
        (uint32_t)(self->windows.size / sizeof(site_window)), &self->alignments));
    TRY(rank_alignments(self));
    ranked_hit *const hits = (ranked_hit *)self->ranked.data;
    const size_t count = self->ranked.size / sizeof *hits;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && hits[end].origin.query == hits[first].origin.query)
            end++;
        TRY(write_query(self, hits + first, min_u64(end - first, plan->options.top)));
    }
    self->windows.size = self->origins.size = 0;
    return flush_hits(self);
}

static int compare_positions(const void *left, const void *right)
{
    const search_candidate *const a = left;
    const search_candidate *const b = right;
    ORDER_BY(a->query_frame, b->query_frame);
    ORDER_BY(a->target, b->target);
    ORDER_BY(a->place, b->place);
    return 0;
}

static bool share_group(const search_candidate *a, const search_candidate *b)
{
    return a->query_frame == b->query_frame && a->target == b->target &&
           a->window->frame == b->window->frame;
}

static fwy_status add_windows(hit_report *self, uint32_t query)
{
    const query_batch *const batch = self->batch;
    const search_plan *const plan = batch->plan;
    const double most_rate = candidates_most_rate(batch, query);
    search_candidate *const all = (search_candidate *)batch->candidates[query].data;
    const size_t count = batch->candidates[query].size / sizeof *all;
    if (count > 1)
        qsort(all, count, sizeof *all, compare_positions);
    for (const search_candidate *each = all; count > 0 && each < all + count; each++) {
        self->group += each == all || !share_group(each, each - 1);
        const site_window window = {
            letter_list_get(&batch->rows, query * plan->query_frames + each->query_frame),
            {each->window->text, each->window->length},
            each->window->begin,
            self->group,
            plan->has_nucleotide_targets ? least_score(plan->statistics, each->pair, most_rate)
                                         : 0};
        TRY(bytes_append(&self->windows, &window, sizeof window));
        TRY(bytes_append(&self->origins, &(window_origin){query, each}, sizeof(window_origin)));
    }
    return FWY_OK;
}

fwy_status report_hits(call *call, const query_batch *batch, double log_space, fwy_buffer *output,
                       uint64_t *hit_count)
{
    SCOPED(hit_report_close) hit_report self = {call, batch, log_space, output};
    for (uint32_t query = 0; query < batch->count; query++) {
        TRY(add_windows(&self, query));
        if (self.windows.size >= TRACED_TOGETHER * sizeof(site_window) || query + 1 == batch->count)
            TRY(trace_and_write(&self));
    }
    *hit_count += self.hit_count;
    return FWY_OK;
}
