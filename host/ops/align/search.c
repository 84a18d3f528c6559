/* A search takes its queries in batches. Each batch scans the whole database, and then its hits go
 * out, by way of a traceback if one is wanted. So memory is bounded by the batch. */
#include "ops/align/search.h"

#include <inttypes.h>
#include <math.h>

#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "ops/align/hits.h"
#include "ops/align/pairs.h"
#include "ops/align/profiles.h"
#include "ops/align/scoring.h"
#include "ops/align/sequences.h"
#include "ops/align/starts.h"
#include "support/util.h"

#define BATCH_SCORES (16 * MIB)
#define BATCH_QUERIES (64 * KIB)
#define BATCH_QUERY_BYTES (4 * MIB)
#define FLUSH_BYTES MIB
#define TRACE_BYTES (16 * MIB)

typedef struct database_search {
    call *call;
    const fwy_align_options *options;
    const fwy_align_scoring *scoring;
    const fwy_sequences *queries;
    const fwy_profiles *profiles; /* in place of `queries` and `scoring` */
    const fwy_sequences *targets;
    fwy_buffer *output;

    hit_table table;
    bytes hits;    /* not yet output */
    bytes letters; /* gathered for a scan or a traceback */
    bytes starts;
} database_search;

static fwy_status gather_start(database_search *self)
{
    const uint64_t start = self->letters.size;
    return bytes_append(&self->starts, &start, sizeof start);
}

static fwy_status begin_gathering(database_search *self)
{
    self->letters.size = 0;
    self->starts.size = 0;
    return gather_start(self);
}

static fwy_status gather(database_search *self, fwy_sequence sequence, bool is_reverse)
{
    TRY(bytes_reserve(&self->letters, sequence.length));
    char *const copy = (char *)self->letters.data + self->letters.size;
    if (is_reverse)
        fwy_reverse_complement(sequence.letters, sequence.length, copy);
    else
        memcpy(copy, sequence.letters, sequence.length);
    self->letters.size += sequence.length;
    return gather_start(self);
}

static fwy_status trace_hits(database_search *self, const fwy_hit *hit, const fwy_hit *end)
{
    while (hit < end) {
        pair_batch batch = {.scoring = self->scoring, .traceback = true, .hits = hit};
        TRY(begin_gathering(self));
        for (; hit < end && self->letters.size < TRACE_BYTES; hit++, batch.count++) {
            TRY(gather(self, fwy_sequences_get(self->queries, hit->query), hit->is_reverse));
            TRY(gather(self, fwy_sequences_get(self->targets, hit->target), false));
        }
        batch.letters = fwy_from_memory(self->letters.data, self->letters.size);
        batch.starts = (const uint64_t *)self->starts.data;
        TRY(pairs_run(self->call, &batch, self->output));
    }
    return FWY_OK;
}

static fwy_status flush_hits(database_search *self)
{
    const size_t size = self->hits.size;
    self->hits.size = 0;
    if (!self->options->traceback)
        return buffer_append(self->call, self->output, self->hits.data, size);
    return trace_hits(self, (const fwy_hit *)self->hits.data,
                      (const fwy_hit *)(self->hits.data + size));
}

/* Each plan takes from 1 to *count queries, and says how many. */

static fwy_status plan_sequences(database_search *self, uint32_t first, uint32_t *count, scan *plan)
{
    TRY(begin_gathering(self));
    uint32_t taken = 0;
    for (; taken < *count && self->letters.size < BATCH_QUERY_BYTES; taken++)
        for (uint32_t strand = 0; strand < self->table.strands; strand++)
            TRY(gather(self, fwy_sequences_get(self->queries, first + taken), strand));
    *count = taken;
    plan->queries = self->letters.data;
    plan->starts = (const uint64_t *)self->starts.data;
    return FWY_OK;
}

static void plan_profiles(const database_search *self, uint32_t first, uint32_t *count, scan *plan)
{
    plan->queries = self->profiles->nodes.data;
    plan->starts = (const uint64_t *)self->profiles->starts.data + first;
    *count = (uint32_t)items_within(plan->starts, 1, *count, BATCH_QUERY_BYTES);
}

static fwy_status run_batch(database_search *self, uint32_t first, uint32_t *count)
{
    scan plan = {self->scoring, .targets = self->targets, .sink = hits_take,
                 .context = &self->table};
    if (self->profiles)
        plan_profiles(self, first, count, &plan);
    else
        TRY(plan_sequences(self, first, count, &plan));
    plan.query_count = *count * self->table.strands;
    TRY(hits_begin(&self->table, *count));
    TRY(scan_run(self->call, &plan));
    for (uint32_t row = 0; row < *count; row++) {
        TRY(hits_list(&self->table, row, first + row, &self->hits));
        if (self->hits.size >= FLUSH_BYTES || (row + 1 == *count && self->hits.size > 0))
            TRY(flush_hits(self));
    }
    return FWY_OK;
}

/* `rows` counts the letters, or nodes, of all queries. */
static fwy_status run_search(database_search *self, uint32_t query_count, uint64_t rows)
{
    if (self->options->has_min_score && isnan(self->options->min_score))
        return fail(FWY_BAD_ARGUMENT, "the minimum score is not a number");
    if (self->targets->count == 0)
        return FWY_OK;
    self->table = hits_table(self->targets, self->options, self->profiles);
    self->call->expected_work = rows * self->table.strands * sequences_letter_count(self->targets);
    progress_expect(self->call->progress, self->call->expected_work);

    const uint64_t most = min_u64(divide_up(BATCH_SCORES, self->targets->count), BATCH_QUERIES);
    fwy_status status = FWY_OK;
    for (uint32_t first = 0; first < query_count && status == FWY_OK;) {
        uint32_t count = (uint32_t)min_u64(most, query_count - first);
        status = run_batch(self, first, &count);
        first += count;
    }
    bytes_free(&self->table.places);
    bytes_free(&self->hits);
    bytes_free(&self->letters);
    bytes_free(&self->starts);
    return status;
}

fwy_status search_sequences(call *call, const fwy_sequences *queries, const fwy_sequences *targets,
                            const fwy_align_options *options, fwy_buffer *output)
{
    const bool look_alike = queries->are_nucleotides == targets->are_nucleotides;
    if (!options->matrix && !look_alike && sequences_longest(queries) && sequences_longest(targets))
        return scoring_fail_on_alphabets(queries->are_nucleotides);
    const bool are_nucleotides = options->matrix ? options->matrix->is_for_nucleotides
                                                 : look_alike && queries->are_nucleotides;
    fwy_align_scoring scoring;
    TRY(scoring_prepare(call, options, are_nucleotides, &scoring));
    if (options->both_strands && !are_nucleotides)
        return fail(FWY_BAD_ARGUMENT,
                    "only nucleotides have two strands, and the matrix is for proteins");
    TRY(scoring_check_range(&scoring, sequences_longest(queries), sequences_longest(targets)));
    if (options->traceback && !options->top && !options->has_min_score)
        TRY(pairs_check_traceable(sequences_longest(queries), sequences_longest(targets)));
    database_search self = {call, options, &scoring, queries, .targets = targets, .output = output};
    return run_search(&self, queries->count, sequences_letter_count(queries));
}

static fwy_status check_alphabets(const fwy_profiles *profiles, const fwy_sequences *targets)
{
    const profile_entry *const entries = (const profile_entry *)profiles->entries.data;
    for (uint32_t index = 0; index < profiles->count; index++)
        if (entries[index].is_for_nucleotides != targets->are_nucleotides &&
            targets->is_alphabet_clear)
            return fail(FWY_BAD_INPUT, "profile %.200s is for %s, but the targets are %s",
                        fwy_profiles_get(profiles, index).name,
                        targets->are_nucleotides ? "protein" : "nucleotides",
                        targets->are_nucleotides ? "nucleotides" : "protein");
    return FWY_OK;
}

fwy_status search_profiles(call *call, const fwy_profiles *profiles, const fwy_sequences *targets,
                           const fwy_align_options *options, fwy_buffer *output)
{
    if (options->mode != FWY_ALIGN_LOCAL || options->matrix || options->gap_open ||
        options->gap_extend || options->has_gap_costs || options->traceback ||
        options->both_strands)
        return fail(FWY_BAD_ARGUMENT, "a profile has its own scores and gap costs, and gives a "
                                      "local score on one strand, with no traceback");
    if (sequences_longest(targets) > FWY_ALIGN_MAX_VITERBI_LENGTH)
        return fail(FWY_BAD_INPUT,
                    "%.200s has %" PRIu32 " letters, past the limit of %d for a Viterbi score: "
                    "cut it into windows",
                    fwy_sequences_get(targets, targets->places[0]).id, sequences_longest(targets),
                    FWY_ALIGN_MAX_VITERBI_LENGTH);
    TRY(check_alphabets(profiles, targets));
    database_search self = {call, options, .profiles = profiles, .targets = targets,
                            .output = output};
    return run_search(&self, profiles->count, profiles->nodes.size / sizeof(fwy_align_node));
}

typedef struct search_frame {
    call_frame common; /* what is prepared is the targets */
    const fwy_sequences *queries;
    const fwy_profiles *profiles;
} search_frame;

static fwy_status align(call *call, const call_frame *common)
{
    const search_frame *const given = (const search_frame *)common;
    const fwy_sequences *const targets = common->prepared;
    REQUIRE((given->queries || given->profiles) && targets);
    fwy_align_options options;
    TRY(scoring_read_options(common->options, &options));
    return given->queries
               ? search_sequences(call, given->queries, targets, &options, common->output)
               : search_profiles(call, given->profiles, targets, &options, common->output);
}

fwy_status fwy_align(fwy_engine *engine, const fwy_sequences *queries, const fwy_sequences *targets,
                     const fwy_align_options *options, fwy_buffer *output, const fwy_call *call)
{
    const search_frame given = {{align, engine, targets, {0}, options, output, call}, queries};
    return frame_run(&given.common, sizeof given);
}

fwy_status fwy_align_profiles(fwy_engine *engine, const fwy_profiles *profiles,
                              const fwy_sequences *targets, const fwy_align_options *options,
                              fwy_buffer *output, const fwy_call *call)
{
    const search_frame given = {
        {align, engine, targets, {0}, options, output, call}, NULL, profiles};
    return frame_run(&given.common, sizeof given);
}
