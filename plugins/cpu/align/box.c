/*
 * The hits of a search arrive as pairs that share a query, and most of their paths are short. So
 * their scores and ends are found in bundles, which is fast. A pass backwards from each end then
 * finds how early the path can begin, and only the box between the two is traced.
 *
 * Any box that holds the path gives that same path. When the box is aligned alone, none of its
 * values exceeds the whole matrix's, and the values along the path are equal. So at the end cell
 * and at each step back, the choice that the tie rule made is still there, and no choice that it
 * would prefer has appeared.
 */
#include "cpu/align/box.h"

#include <stdlib.h>

/* These bound a group of neighbouring pairs with one query. A smaller group fills no bundle, and
 * sorting a larger one would keep the other threads waiting. */
#define SMALLEST_QUERY_GROUP 16
#define LARGEST_QUERY_GROUP 1024

/* A smaller matrix is traced whole in the time that its box would take to find. */
#define FEWEST_CELLS (32 * KIB)

typedef struct box_search {
    align_context *context;
    item_list sequences;
    uint32_t *places; /* Indices of targets in `sequences`, longest first within each group. */
    target_bundle *bundles;
    uint32_t bundle_count;
    matrix_box *boxes;
} box_search;

static void box_bundle(void *argument, uint64_t index, uint32_t thread_index)
{
    const box_search *const self = argument;
    align_thread *const thread = &self->context->threads[thread_index];
    const target_bundle *const bundle = &self->bundles[index];
    const uint32_t *const places = bundle->places + bundle->first;
    const sequence query = sequence_at(&self->sequences, places[0] - 1);
    end_region regions[ALIGN_MAX_VECTOR_SIZE];
    if (!align_continues(self->context) || !bundle_locate(thread, query, bundle, regions))
        return;
    for (uint32_t k = 0; k < bundle->count; k++)
        if (regions[k].score > 0)
            self->boxes[places[k] / 2] = self->context->kernels->find_start(
                thread, query, sequence_at(&self->sequences, places[k]), &regions[k]);
}

static bool share_query(const item_list *sequences, uint64_t pair, uint64_t other)
{
    const sequence a = sequence_at(sequences, 2 * pair);
    const sequence b = sequence_at(sequences, 2 * other);
    return a.length == b.length && a.length > 0 && a.length <= BUNDLE_MAX_LENGTH &&
           memcmp(a.letters, b.letters, a.length) == 0;
}

static int compare_longest_first(const void *left, const void *right, void *sequences)
{
    const uint32_t a = item_size(sequences, *(const uint32_t *)left);
    const uint32_t b = item_size(sequences, *(const uint32_t *)right);
    return (a < b) - (a > b);
}

static bool box_search_open(box_search *self)
{
    const size_t count = self->sequences.count / 2;
    self->places = malloc(count * sizeof *self->places);
    self->bundles = malloc(count / self->context->kernels->bundle_cost * sizeof *self->bundles);
    self->boxes = calloc(count, sizeof *self->boxes);
    if (!self->places || !self->bundles || !self->boxes)
        self->context->status = FWY_JOB_NO_MEMORY;
    return align_continues(self->context);
}

/* Bundles the pairs from `first` that have its query, and returns the pair after them. */
static uint32_t bundle_query_group(box_search *self, uint32_t first)
{
    const uint64_t limit =
        min_u64(self->sequences.count / 2, (uint64_t)first + LARGEST_QUERY_GROUP);
    const uint64_t rows = item_size(&self->sequences, 2 * (uint64_t)first);
    uint32_t end = first;
    for (; end < limit && share_query(&self->sequences, first, end); end++)
        self->places[end] = 2 * end + 1;
    qsort_r(self->places + first, end - first, sizeof *self->places, compare_longest_first,
            &self->sequences);
    while (first < end && rows * item_size(&self->sequences, self->places[first]) >= FEWEST_CELLS) {
        const target_bundle next =
            bundle_from(self->context, &self->sequences, self->places, first, end);
        if (next.count > 1)
            self->bundles[self->bundle_count++] = next;
        first += next.count;
    }
    return end;
}

matrix_box *find_boxes(align_context *context)
{
    box_search self = {context, job_sequences(context->job)};
    for (uint32_t pair = 0; pair + SMALLEST_QUERY_GROUP <= self.sequences.count / 2;) {
        if (!share_query(&self.sequences, pair, pair + SMALLEST_QUERY_GROUP - 1))
            pair += SMALLEST_QUERY_GROUP;
        else if (self.boxes || box_search_open(&self))
            pair = bundle_query_group(&self, pair);
        else
            break;
    }
    context->host->parallel_for(context->host, self.bundle_count, box_bundle, &self);
    free(self.places);
    free(self.bundles);
    return self.boxes;
}
