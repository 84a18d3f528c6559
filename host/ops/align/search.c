/* A search takes its queries in batches. Each batch scans the whole database, and then its hits go
 * out, by way of a traceback if one is wanted. So memory is bounded by the batch. */
#include "ops/align/search.h"

#include <inttypes.h>
#include <math.h>

#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "ops/align/hits.h"
#include "ops/align/letter_list.h"
#include "ops/align/long_targets.h"
#include "ops/align/pairs.h"
#include "ops/align/profiles.h"
#include "ops/align/scoring.h"
#include "ops/align/sequences.h"
#include "ops/align/starts.h"
#include "support/util.h"

#define FLUSH_BYTES MIB
#define TRACE_BYTES (16 * MIB)

typedef struct database_search {
    call *call;
    const fwy_align_options *options;
    const fwy_matrix *rules;
    const fwy_sequences *queries;
    const fwy_profiles *profiles; /* in place of `queries` and `rules` */
    const fwy_sequences *targets;
    fwy_buffer *output;

    hit_table table;
    bytes hits;           /* not yet output */
    letter_list gathered; /* for a scan or a traceback */
} database_search;

static fwy_status trace_hits(database_search *self, const fwy_hit *hit, const fwy_hit *end)
{
    letter_list *const pairs = &self->gathered;
    while (hit < end) {
        pair_batch batch = {self->rules, .traceback = true, .hits = hit};
        letter_list_clear(pairs);
        for (; hit < end && pairs->letters.size < TRACE_BYTES; hit++, batch.count++) {
            TRY(letter_list_add(pairs, sequences_letters(self->queries, hit->query),
                                hit->is_reverse));
            TRY(letter_list_add(pairs, sequences_letters(self->targets, hit->target), false));
        }
        batch.letters = fwy_from_memory(pairs->letters.data, pairs->letters.size);
        batch.starts = letter_list_starts(pairs);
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
    letter_list *const rows = &self->gathered;
    letter_list_clear(rows);
    uint32_t taken = 0;
    for (; taken < *count && rows->letters.size < SCAN_MOST_QUERY_BYTES; taken++)
        for (uint32_t strand = 0; strand < self->table.strands; strand++)
            TRY(letter_list_add(rows, sequences_letters(self->queries, first + taken), strand));
    *count = taken;
    plan->scoring = &self->rules->scoring;
    plan->queries = rows->letters.data;
    plan->starts = letter_list_starts(rows);
    return FWY_OK;
}

static void plan_profiles(const database_search *self, uint32_t first, uint32_t *count, scan *plan)
{
    plan->queries = self->profiles->nodes.data;
    plan->starts = (const uint64_t *)self->profiles->starts.data + first;
    *count = (uint32_t)items_within(plan->starts, 1, *count, SCAN_MOST_QUERY_BYTES);
}

static fwy_status run_batch(database_search *self, uint32_t first, uint32_t *count)
{
    scan plan = {.targets = self->targets, .sink = hits_take, .context = &self->table};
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
    if (self->targets->count == 0)
        return FWY_OK;
    self->table = hits_table(self->targets, self->options, self->profiles);
    self->call->expected_work = rows * self->table.strands * sequences_letter_count(self->targets);
    progress_expect(self->call->progress, self->call->expected_work);

    const uint32_t most = scan_most_queries(self->targets);
    fwy_status status = FWY_OK;
    for (uint32_t first = 0; first < query_count && status == FWY_OK;) {
        uint32_t count = (uint32_t)min_u64(most, query_count - first);
        status = run_batch(self, first, &count);
        first += count;
    }
    bytes_free(&self->table.places);
    bytes_free(&self->hits);
    letter_list_free(&self->gathered);
    return status;
}

fwy_status search_sequences(call *call, const fwy_sequences *queries, const fwy_sequences *targets,
                            const fwy_align_options *options, fwy_buffer *output)
{
    const bool look_alike = queries->alphabet.are_nucleotides == targets->alphabet.are_nucleotides;
    if (!options->matrix && !look_alike && sequences_longest(queries) && sequences_longest(targets))
        return scoring_fail_on_alphabets(queries->alphabet.are_nucleotides);
    const bool are_nucleotides = options->matrix ? options->matrix->is_for_nucleotides
                                                 : look_alike && queries->alphabet.are_nucleotides;
    fwy_matrix rules;
    TRY(scoring_prepare(call, options, are_nucleotides, &rules));
    if (options->both_strands && !are_nucleotides)
        return fail(FWY_BAD_ARGUMENT,
                    "only nucleotides have two strands, and the matrix is for proteins");
    const align_request request = {options, &rules, queries, targets};
    if (needs_windows(&request))
        return search_windows(call, &request, output);
    TRY(scoring_check_range(&rules.scoring, sequences_longest(queries),
                            sequences_longest(targets)));
    if (options->traceback && !options->top && !options->has_min_score)
        TRY(pairs_check_traceable(sequences_longest(queries), sequences_longest(targets)));
    database_search self = {call, options, &rules, queries, .targets = targets, .output = output};
    return run_search(&self, queries->count, sequences_letter_count(queries));
}

static fwy_status check_alphabets(const fwy_profiles *profiles, const fwy_sequences *targets)
{
    const profile_entry *const entries = (const profile_entry *)profiles->entries.data;
    for (uint32_t index = 0; index < profiles->count; index++)
        if (entries[index].is_for_nucleotides != targets->alphabet.are_nucleotides &&
            sequences_letter_count(targets) >= FEWEST_TELLING_LETTERS && targets->alphabet.is_clear)
            return fail(FWY_BAD_INPUT, "profile %.200s is for %s, but the targets are %s",
                        fwy_profiles_get(profiles, index).name,
                        targets->alphabet.are_nucleotides ? "protein" : "nucleotides",
                        targets->alphabet.are_nucleotides ? "nucleotides" : "protein");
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
    if (options.has_min_score && isnan(options.min_score))
        return fail(FWY_BAD_ARGUMENT, "the minimum score is not a number");
    if (finds_all_sites(&options) && (!options.has_min_score || (options.mode != FWY_ALIGN_LOCAL &&
                                                                 options.mode != FWY_ALIGN_INFIX)))
        return fail(FWY_BAD_ARGUMENT,
                    "all sites are found only in local or infix mode, and with a minimum score");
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
