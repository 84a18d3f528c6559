/* What the framework knows about align: its known answers, and a typical search to time. */
#include <math.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "dispatch/buffer.h"
#include "ops/align/operation.h"
#include "ops/align/pairs.h"
#include "ops/align/scoring.h"
#include "ops/align/search.h"
#include "support/util.h"

/* Under the default scoring the first protein aligns with the second as 13=3I12=. */
#define KNOWN_QUERY "MKWCHYFWPDEGHAAARNWCYHMFWKDE"
#define KNOWN_TARGET "MKWCHYFWPDEGHRNWCYHMFWKDE"
#define KNOWN_SCORE 165
#define KNOWN_BITS (-1.01576f)
#define KNOWN_COPIES 40 /* enough to fill the lanes of a vector */

#define RUN(count, kind) ((count) << FWY_ALIGN_RUN_SHIFT | FWY_ALIGN_RUN_##kind)
#define OTHER_NODE_LINES "1.4 1.4 1.4 1.4\n0.2 2.4 2.4 0.7 0.7 0.7 0.7\n"

static const char known_profile[] = "HMMER3/f\nNAME known\nLENG 3\nALPH DNA\nHMM A C G T\nm->m\n" //
    OTHER_NODE_LINES "1 0.1 3.4 3.4 3.4\n" OTHER_NODE_LINES "2 3.4 0.1 3.4 3.4\n"                 //
    OTHER_NODE_LINES "3 3.4 3.4 0.1 3.4\n" OTHER_NODE_LINES "//\n";

typedef struct search_fixture {
    fwy_sequences *queries;
    fwy_sequences *targets;
} search_fixture;

static const fwy_align_options defaults = {sizeof defaults};

static fwy_status open_copies(const char *record, size_t copies, fwy_sequences **sequences)
{
    bytes text = {0};
    fwy_status status = FWY_OK;
    for (size_t copy = 0; copy < copies && status == FWY_OK; copy++)
        status = bytes_append(&text, record, strlen(record));
    if (status == FWY_OK)
        status = fwy_sequences_open_memory(text.data, text.size, NULL, sequences);
    bytes_free(&text);
    return status;
}

static void clear_sample(search_fixture *job)
{
    fwy_sequences_close(job->queries);
    fwy_sequences_close(job->targets);
}

static fwy_status search_known(call *call, search_fixture *job, fwy_buffer *output)
{
    TRY(open_copies(">\n" KNOWN_QUERY "\n", 1, &job->queries));
    TRY(open_copies(">\n" KNOWN_TARGET "\n", KNOWN_COPIES, &job->targets));
    return search_sequences(call, job->queries, job->targets, &defaults, output);
}

static fwy_status search_known_profile(call *call, search_fixture *job, fwy_buffer *output)
{
    TRY(open_copies(">\nTTACGACTGAGT\n", KNOWN_COPIES, &job->targets));
    fwy_profiles *profiles;
    TRY(fwy_profiles_open_memory(known_profile, strlen(known_profile), NULL, &profiles));
    const fwy_status status = search_profiles(call, profiles, job->targets, &defaults, output);
    fwy_profiles_close(profiles);
    return status;
}

static fwy_status test_search(call *call, bool has_profile, fwy_buffer *output, bool *is_right)
{
    search_fixture job = {0};
    const fwy_status status =
        has_profile ? search_known_profile(call, &job, output) : search_known(call, &job, output);
    clear_sample(&job);
    TRY(status);
    const uint8_t *result;
    TRY(input_view(call, fwy_from_buffer(output), &result));
    const fwy_hit *const hits = (const fwy_hit *)result;
    *is_right = fwy_buffer_size(output) == KNOWN_COPIES * sizeof *hits;
    for (size_t k = 0; k < KNOWN_COPIES && *is_right; k++)
        *is_right =
            has_profile ? fabsf(hits[k].bits - KNOWN_BITS) < 1e-4f : hits[k].score == KNOWN_SCORE;
    return FWY_OK;
}

static fwy_status test_pair(call *call, bool traceback, fwy_buffer *output, bool *is_right)
{
    static const char letters[] = KNOWN_QUERY KNOWN_TARGET;
    static const uint64_t starts[] = {0, sizeof KNOWN_QUERY - 1, sizeof letters - 1};
    static const struct {
        fwy_alignment head;
        uint32_t cigar[3];
    } known = {{{.score = KNOWN_SCORE}, 0, 28, 0, 25, 28, 25, 3, 1, 3},
               {RUN(13, MATCH), RUN(3, INSERTION), RUN(12, MATCH)}};

    fwy_align_scoring scoring;
    TRY(scoring_prepare(call, &defaults, false, &scoring));
    const pair_batch batch = {&scoring, fwy_from_memory(letters, starts[2]), starts, 1, traceback};
    TRY(pairs_run(call, &batch, output));
    const uint8_t *result;
    TRY(input_view(call, fwy_from_buffer(output), &result));
    const void *const answer = traceback ? (const void *)&known : &known.head.hit.score;
    const size_t size = traceback ? sizeof known : sizeof known.head.hit.score;
    *is_right = fwy_buffer_size(output) == size && memcmp(result, answer, size) == 0;
    return FWY_OK;
}

static fwy_status self_test(call *call, uint32_t variant, bool *is_right)
{
    fwy_buffer *output;
    TRY(fwy_buffer_open(&output));
    const fwy_status status =
        variant == FWY_ALIGN_PAIRS || variant == FWY_ALIGN_PATHS
            ? test_pair(call, variant == FWY_ALIGN_PATHS, output, is_right)
            : test_search(call, variant == FWY_ALIGN_VITERBI, output, is_right);
    fwy_buffer_close(output);
    return status;
}

/* Unrelated proteins, from a linear congruential generator. */
static fwy_status open_proteins(uint64_t count, uint64_t length, uint32_t seed,
                                fwy_sequences **sequences)
{
    static const char amino_acids[] = "ACDEFGHIKLMNPQRSTVWY";
    bytes text = {0};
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
    const fwy_status status = fwy_sequences_open_memory(text.data, text.size, NULL, sequences);
    bytes_free(&text);
    return status;
}

static void release_fixture(void *fixture)
{
    if (fixture)
        clear_sample(fixture);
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
    search_fixture *const job = calloc(1, sizeof *job);
    if (!job)
        return fail_no_memory();
    fwy_status status = open_proteins(query_count, length, 1, &job->queries);
    if (status == FWY_OK)
        status = open_proteins(pairs / query_count, length, 2, &job->targets);
    if (status == FWY_OK)
        *fixture = job;
    else
        release_fixture(job);
    return status;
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
    .variant_names = (const char *const[]){"search", "pairs", "paths", "viterbi", NULL},
    .self_test = self_test,
    .exercise = exercise,
    .release_fixture = release_fixture,
};
