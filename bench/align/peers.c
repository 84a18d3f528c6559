/* The peers that are libraries. */
#include "peers.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"
#define LETTER_COUNT 27

#ifdef HAVE_PARASAIL
#include <parasail.h>

typedef struct parasail_run {
    const peer_search *search;
    parasail_matrix_t *matrix;
    parasail_pfunction_t *align;
} parasail_run;

static fwy_status run_parasail(void *context)
{
    const parasail_run *const run = context;
    int32_t *score = run->search->scores;
    for (size_t q = 0; q < run->search->queries->count; q++) {
        const fwy_sequence query = fwy_sequences_get(run->search->queries->set, q);
        parasail_profile_t *const profile =
            parasail_profile_create_sat(query.letters, (int)query.length, run->matrix);
        for (size_t t = 0; t < run->search->targets->count; t++) {
            const fwy_sequence target = fwy_sequences_get(run->search->targets->set, t);
            parasail_result_t *result =
                run->align(profile, target.letters, (int)target.length, GAP_OPEN, GAP_EXTEND);
            if (parasail_result_is_saturated(result)) {
                parasail_result_free(result);
                result = parasail_nw_scan_profile_32(profile, target.letters, (int)target.length,
                                                     GAP_OPEN, GAP_EXTEND);
            }
            *score++ = parasail_result_get_score(result);
            parasail_result_free(result);
        }
        parasail_profile_free(profile);
    }
    return FWY_OK;
}

bench_timing time_parasail(const peer_search *search)
{
    parasail_run run = {search, parasail_matrix_create(LETTERS, 0, 0)};
    for (int row = 0; row < LETTER_COUNT; row++)
        for (int column = 0; column < LETTER_COUNT; column++)
            parasail_matrix_set_value(
                run.matrix, row, column,
                fwy_matrix_score(search->matrix, LETTERS[row], LETTERS[column]));
    /* Global scores nearly always overflow 8 bits, so trying those first would only slow it. */
    const bool is_local = search->mode == FWY_ALIGN_LOCAL;
    run.align = is_local ? parasail_sw_scan_profile_sat : parasail_nw_striped_profile_16;
    const bench_timing first = bench_time(run_parasail, &run);
    run.align = is_local ? parasail_sw_striped_profile_sat : parasail_nw_scan_profile_16;
    const bench_timing second = bench_time(run_parasail, &run);
    parasail_matrix_free(run.matrix);
    return first.median < second.median ? first : second;
}
#else
bench_timing time_parasail(const peer_search *search)
{
    (void)search;
    return (bench_timing){0};
}
#endif

#ifdef HAVE_SSW
#include <ssw.h>

typedef struct ssw_run {
    const peer_search *search;
    int8_t matrix[LETTER_COUNT * LETTER_COUNT];
    int8_t *queries; /* as places in LETTERS */
    int8_t *targets;
} ssw_run;

static int8_t *encode(const collection *sequences)
{
    int8_t *const codes = bench_allocate(sequences->letters);
    int8_t *next = codes;
    for (size_t index = 0; index < sequences->count; index++) {
        const fwy_sequence sequence = fwy_sequences_get(sequences->set, index);
        for (size_t place = 0; place < sequence.length; place++)
            *next++ = (int8_t)(strchr(LETTERS, sequence.letters[place]) - LETTERS);
    }
    return codes;
}

static fwy_status run_ssw(void *context)
{
    enum {
        ANY_SCORE_SIZE = 2,
        ALWAYS_WITH_CIGAR = 1,
        LEAST_MASK = 15
    };
    const ssw_run *const run = context;
    int32_t *score = run->search->scores;
    const int8_t *query = run->queries;
    for (size_t q = 0; q < run->search->queries->count; q++) {
        const int32_t m = (int32_t)fwy_sequences_get(run->search->queries->set, q).length;
        s_profile *const profile = ssw_init(query, m, run->matrix, LETTER_COUNT, ANY_SCORE_SIZE);
        const int8_t *target = run->targets;
        for (size_t t = 0; t < run->search->targets->count; t++) {
            const int32_t n = (int32_t)fwy_sequences_get(run->search->targets->set, t).length;
            s_align *const found = ssw_align(profile, target, n, GAP_OPEN, GAP_EXTEND,
                                             ALWAYS_WITH_CIGAR, 0, 0, LEAST_MASK + m / 2);
            *score++ = found ? found->score1 : -1;
            if (found)
                align_destroy(found);
            target += n;
        }
        init_destroy(profile);
        query += m;
    }
    return FWY_OK;
}

bench_timing time_ssw(const peer_search *search)
{
    ssw_run run = {search, {0}, encode(search->queries), encode(search->targets)};
    for (size_t entry = 0; entry < sizeof run.matrix; entry++)
        run.matrix[entry] = (int8_t)fwy_matrix_score(search->matrix, LETTERS[entry / LETTER_COUNT],
                                                     LETTERS[entry % LETTER_COUNT]);
    const bench_timing timing = bench_time(run_ssw, &run);
    free(run.queries);
    free(run.targets);
    return timing;
}
#else
bench_timing time_ssw(const peer_search *search)
{
    (void)search;
    return (bench_timing){0};
}
#endif

/* HMMER 3.4's functions, with its structs left opaque. */
#define HMMER_FUNCTIONS(X)                                                     \
    X(int, p7_hmmfile_Open, (const char *, char *, void **, char *))           \
    X(int, p7_hmmfile_Read, (void *, void **, void **))                        \
    X(void *, p7_bg_Create, (const void *))                                    \
    X(int, p7_bg_SetLength, (void *, int))                                     \
    X(int, p7_bg_NullOne, (const void *, const uint8_t *, int, float *))       \
    X(void *, p7_profile_Create, (int, const void *))                          \
    X(int, p7_ProfileConfig, (const void *, const void *, void *, int, int))   \
    X(int, p7_ReconfigLength, (void *, int))                                   \
    X(void *, p7_gmx_Create, (int, int))                                       \
    X(int, p7_gmx_GrowTo, (void *, int, int))                                  \
    X(int, p7_GViterbi, (const uint8_t *, int, const void *, void *, float *)) \
    X(int, esl_abc_CreateDsq, (const void *, const char *, uint8_t **))

typedef struct hmmer_run {
#define AS_MEMBER(result, name, parameters) \
    result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    HMMER_FUNCTIONS(AS_MEMBER)
    const collection *targets;
    uint8_t **digits;
    int nodes;
    void *background;
    void *profile;
    void *matrix;
    float *bits;
} hmmer_run;

static fwy_status run_hmmer(void *context)
{
    const hmmer_run *const run = context;
    for (size_t t = 0; t < run->targets->count; t++) {
        const int length = (int)fwy_sequences_get(run->targets->set, t).length;
        float score;
        float null;
        run->p7_ReconfigLength(run->profile, length);
        run->p7_bg_SetLength(run->background, length);
        run->p7_gmx_GrowTo(run->matrix, run->nodes, length);
        run->p7_GViterbi(run->digits[t], length, run->profile, run->matrix, &score);
        run->p7_bg_NullOne(run->background, run->digits[t], length, &null);
        run->bits[t] = (float)((score - null) / M_LN2);
    }
    return FWY_OK;
}

bench_timing time_hmmer(const char *library, const char *profile_path, const collection *targets,
                        float *bits)
{
    enum {
        LOCAL_MULTIHIT = 1,
        ANY_LENGTH = 400
    };
    void *const handle = library ? dlopen(library, RTLD_LAZY) : NULL;
    hmmer_run run = {.targets = targets};
    run.bits = bits;
    bool is_ready = handle;
#define LOAD(result, name, parameters) \
    is_ready = is_ready && (*(void **)&run.name = dlsym(handle, #name));
    HMMER_FUNCTIONS(LOAD)
    void *file = NULL;
    void *alphabet = NULL;
    void *model = NULL;
    if (!is_ready || run.p7_hmmfile_Open(profile_path, NULL, &file, NULL) != 0 ||
        run.p7_hmmfile_Read(file, &alphabet, &model) != 0) {
        bench_check(!library, "loading HMMER and its profile");
        return (bench_timing){0};
    }
    run.nodes = *(const int *)model; /* its first member */
    run.background = run.p7_bg_Create(alphabet);
    run.profile = run.p7_profile_Create(run.nodes, alphabet);
    run.matrix = run.p7_gmx_Create(run.nodes, ANY_LENGTH);
    run.p7_ProfileConfig(model, run.background, run.profile, ANY_LENGTH, LOCAL_MULTIHIT);
    run.digits = bench_allocate(targets->count * sizeof *run.digits);
    for (size_t t = 0; t < targets->count; t++) {
        const fwy_sequence target = fwy_sequences_get(targets->set, t);
        char *const letters = strndup(target.letters, target.length);
        run.esl_abc_CreateDsq(alphabet, letters, &run.digits[t]);
        free(letters);
    }
    const bench_timing timing = bench_time(run_hmmer, &run);
    for (size_t t = 0; t < targets->count; t++)
        free(run.digits[t]);
    free(run.digits);
    return timing;
}
