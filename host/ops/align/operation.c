/* The class of align: a self-test with known answers, and a typical job for calibration. */
#include <math.h>
#include <stdio.h>

#include "dispatch/fixture.h"
#include "ops/align/operation.h"
#include "ops/align/pairs.h"
#include "ops/align/scoring.h"
#include "ops/align/search.h"

/* Under the default scoring the first protein aligns with the second as 13=3I12=. */
#define KNOWN_QUERY "MKWCHYFWPDEGHAAARNWCYHMFWKDE"
#define KNOWN_TARGET "MKWCHYFWPDEGHRNWCYHMFWKDE"
#define KNOWN_SCORE 165
/* An infix alignment of these is 2I3=, where a local or semiglobal one would leave out the PP. */
#define INFIX_QUERY "PPWCH"
#define INFIX_TARGET "WCHEE"
#define INFIX_SCORE 16
#define KNOWN_BITS (-1.01576f)
#define KNOWN_COPIES 40 /* enough to fill the lanes of a vector */

#define RUN(count, kind) ((count) << FWY_ALIGN_RUN_SHIFT | FWY_ALIGN_RUN_##kind)
#define OTHER_NODE_LINES "1.4 1.4 1.4 1.4\n0.2 2.4 2.4 0.7 0.7 0.7 0.7\n"

static const char known_profile[] = "HMMER3/f\nNAME known\nLENG 3\nALPH DNA\nHMM A C G T\nm->m\n" //
    OTHER_NODE_LINES "1 0.1 3.4 3.4 3.4\n" OTHER_NODE_LINES "2 3.4 0.1 3.4 3.4\n"                 //
    OTHER_NODE_LINES "3 3.4 3.4 0.1 3.4\n" OTHER_NODE_LINES "//\n";

typedef struct search_fixture {
    fwy_sequences *queries;
    fwy_profiles *profiles;
    fwy_sequences *targets;
} search_fixture;

typedef struct known_pair {
    fwy_align_options options;
    const char *query;
    const char *target;
    struct {
        fwy_alignment head;
        uint32_t cigar[3];
    } answer;
} known_pair;

static const known_pair known_local = {{sizeof(fwy_align_options)},
                                       KNOWN_QUERY,
                                       KNOWN_TARGET,
                                       {{{.score = KNOWN_SCORE}, 0, 28, 0, 25, 28, 25, 3, 1, 3},
                                        {RUN(13, MATCH), RUN(3, INSERTION), RUN(12, MATCH)}}};

static const known_pair known_infix = {
    {sizeof(fwy_align_options), FWY_ALIGN_INFIX},
    INFIX_QUERY,
    INFIX_TARGET,
    {{{.score = INFIX_SCORE}, 0, 5, 0, 3, 5, 3, 2, 1, 2}, {RUN(2, INSERTION), RUN(3, MATCH)}}};

static fwy_status open_copies(const char *letters, size_t copies, fwy_sequences **sequences)
{
    SCOPED(bytes_free) bytes text = {0};
    for (size_t copy = 0; copy < copies; copy++) {
        TRY(bytes_append(&text, "\n>\n", 3));
        TRY(bytes_append(&text, letters, strlen(letters)));
    }
    return fwy_sequences_open_memory(text.data, text.size, NULL, sequences);
}

static void clear_fixture(search_fixture *job)
{
    fwy_sequences_close(job->queries);
    fwy_profiles_close(job->profiles);
    fwy_sequences_close(job->targets);
}

static fwy_status test_search(call *call, const known_pair *known, bool has_profile,
                              fwy_buffer *output, bool *is_right)
{
    SCOPED(clear_fixture) search_fixture job = {0};
    if (has_profile) {
        TRY(fwy_profiles_open_memory(known_profile, strlen(known_profile), NULL, &job.profiles));
        TRY(open_copies("TTACGACTGAGT", KNOWN_COPIES, &job.targets));
        TRY(search_profiles(call, job.profiles, job.targets, &known->options, output));
    } else {
        TRY(open_copies(known->query, 1, &job.queries));
        TRY(open_copies(known->target, KNOWN_COPIES, &job.targets));
        TRY(search_sequences(call, job.queries, job.targets, &known->options, output));
    }
    const uint8_t *result;
    TRY(input_view(call, fwy_from_buffer(output), &result));
    const fwy_hit *const hits = (const fwy_hit *)result;
    *is_right = fwy_buffer_size(output) == KNOWN_COPIES * sizeof *hits;
    for (size_t k = 0; k < KNOWN_COPIES && *is_right; k++)
        *is_right = has_profile ? fabsf(hits[k].bits - KNOWN_BITS) < 1e-4f
                                : hits[k].score == known->answer.head.hit.score;
    return FWY_OK;
}

static fwy_status test_pair(call *call, const known_pair *known, bool traceback, fwy_buffer *output,
                            bool *is_right)
{
    char letters[sizeof KNOWN_QUERY KNOWN_TARGET];
    const int size = snprintf(letters, sizeof letters, "%s%s", known->query, known->target);
    const uint64_t starts[] = {0, strlen(known->query), (uint64_t)size};
    fwy_matrix rules;
    TRY(scoring_prepare(call, &known->options, false, &rules));
    const pair_batch batch = {&rules, fwy_from_memory(letters, starts[2]), starts, 1, traceback};
    TRY(pairs_run(call, &batch, output));
    const fwy_alignment *const head = &known->answer.head;
    if (!traceback)
        return fixture_check(call, output, &head->hit.score, sizeof(int32_t), 1, is_right);
    return fixture_check(call, output, &known->answer,
                         sizeof *head + head->cigar_runs * sizeof(uint32_t), 1, is_right);
}

static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    SCOPED_HANDLE(fwy_buffer) output = NULL;
    TRY(fwy_buffer_open(&output));
    const fwy_align_variant layout = fwy_align_layout(variant);
    const known_pair *const known = layout == variant ? &known_local : &known_infix;
    return layout == FWY_ALIGN_PAIRS || layout == FWY_ALIGN_PATHS
               ? test_pair(call, known, layout == FWY_ALIGN_PATHS, output, is_right)
               : test_search(call, known, layout == FWY_ALIGN_VITERBI, output, is_right);
}

/* Unrelated proteins, from a linear congruential generator. */
static fwy_status open_proteins(uint64_t count, uint64_t length, uint32_t seed,
                                fwy_sequences **sequences)
{
    static const char amino_acids[] = "ACDEFGHIKLMNPQRSTVWY";
    SCOPED(bytes_free) bytes text = {0};
    TRY(bytes_reserve(&text, count * (length + sizeof ">\n")));
    for (uint64_t protein = 0; protein < count; protein++) {
        text.data[text.size++] = '>';
        text.data[text.size++] = '\n';
        for (uint64_t place = 0; place < length; place++) {
            seed = seed * 1664525 + 1013904223;
            text.data[text.size++] = (uint8_t)amino_acids[(seed >> 16) % (sizeof amino_acids - 1)];
        }
        text.data[text.size++] = '\n';
    }
    return fwy_sequences_open_memory(text.data, text.size, NULL, sequences);
}

static void release_fixture(void *fixture)
{
    clear_fixture(fixture);
    free(fixture);
}

static fwy_status make_fixture(uint64_t work, void **fixture)
{
    enum {
        USUAL_LENGTH = 360,
        MOST_TARGETS = 1 << 16
    };
    const uint64_t length = min_u64((uint64_t)sqrt((double)work) + 1, USUAL_LENGTH);
    const uint64_t pairs = max_u64(work / (length * length), 1);
    const uint64_t query_count = max_u64(pairs / MOST_TARGETS, 1);
    SCOPED(clear_fixture) search_fixture made = {0};
    TRY(open_proteins(query_count, length, 1, &made.queries));
    TRY(open_proteins(pairs / query_count, length, 2, &made.targets));
    return fixture_keep(&made, sizeof made, fixture);
}

static fwy_status exercise(call *call, uint64_t work, void **fixture, fwy_buffer *output)
{
    static const fwy_align_options options = {sizeof options, .top = 10};
    if (!*fixture)
        TRY(make_fixture(work, fixture));
    const search_fixture *const job = *fixture;
    buffer_clear(output);
    return search_sequences(call, job->queries, job->targets, &options, output);
}

const operation_class align_operation = {
    .id = FWY_OPERATION_ALIGN,
    .name = "align",
    .least_work = 16 * MIB,
    .variant_names = (const char *const[]){"search", "pairs", "paths", "viterbi", "infix-search",
                                           "infix-pairs", "infix-paths", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_fixture,
};
