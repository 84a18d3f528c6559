/* Among unrelated sequences, each query should have about x hits whose E-value is below x. */
#include <stdlib.h>

#include "samples.h"

#define QUERY_COUNT 40
#define TARGET_COUNT 400

static fwy_engine *engine;

/* A third of the sequences are `biased`, if that is given. Each is as good as shuffled. */
static fwy_sequences *open_unrelated(uint64_t seed, size_t count, const char *usual,
                                     const char *biased, size_t longest)
{
    rng random = {seed};
    fasta_text text;
    fasta_begin(&text);
    for (size_t index = 0; index < count; index++) {
        fputs("\n>\n", text.file);
        write_random(text.file, &random, biased && index % 3 == 0 ? biased : usual,
                     longest / 8 + rng_below(&random, longest * 7 / 8));
    }
    fwy_sequences *const sequences = fasta_finish(&text);
    free(text.data);
    return sequences;
}

/* How many hits there are, as a multiple of how many there should be. */
typedef struct hit_excess {
    double below_10;
    double below_1;
    size_t below_a_millionth;
} hit_excess;

static hit_excess measure(const char *query_letters, const char *target_letters, const char *biased,
                          fwy_search_options options)
{
    const bool is_translated = strlen(query_letters) != strlen(target_letters);
    const size_t query_scale = is_translated && strcmp(query_letters, USUAL_DNA) == 0 ? 2 : 1;
    const size_t target_scale = strcmp(target_letters, USUAL_DNA) == 0 ? 2 : 1;
    fwy_sequences *const queries =
        open_unrelated(1, QUERY_COUNT, query_letters, biased, 300 * query_scale);
    fwy_sequences *const targets =
        open_unrelated(2, TARGET_COUNT, target_letters, biased, 600 * target_scale);
    fwy_buffer *hits;
    assert_ok(fwy_buffer_open(&hits));
    options.struct_size = sizeof options;
    assert_ok(fwy_search(engine, queries, targets, &options, hits, NULL));
    hit_excess excess = {0};
    FOR_EACH_HIT(hit, hits)
    {
        excess.below_10 += 1.0 / QUERY_COUNT / 10;
        excess.below_1 += hit->evalue < 1 ? 1.0 / QUERY_COUNT : 0;
        excess.below_a_millionth += hit->evalue < 1e-6;
    }
    print_message("%.2f times the hits at 10, and %.2f at 1\n", excess.below_10, excess.below_1);
    fwy_buffer_close(hits);
    fwy_sequences_close(queries);
    fwy_sequences_close(targets);
    return excess;
}

/* E-values err on the high side for biased sequences, and for translations of random DNA. */
static void expect_calibrated(hit_excess excess)
{
    assert_true(excess.below_10 > 0.35 && excess.below_10 < 1.5);
    assert_true(excess.below_1 > 0.25 && excess.below_1 < 1.8);
    assert_int_equal(excess.below_a_millionth, 0);
}

static void each_kind_is_calibrated(void **state)
{
    (void)state;
    expect_calibrated(measure(USUAL_PROTEIN, USUAL_PROTEIN, NULL, (fwy_search_options){0}));
    expect_calibrated(measure(USUAL_DNA, USUAL_DNA, NULL, (fwy_search_options){0}));
    expect_calibrated(measure(USUAL_DNA, USUAL_PROTEIN, NULL, (fwy_search_options){0}));
    expect_calibrated(measure(USUAL_PROTEIN, USUAL_DNA, NULL, (fwy_search_options){0}));
}

static void each_matrix_is_calibrated(void **state)
{
    (void)state;
    for (size_t index = 0; fwy_matrix_builtin_name(index); index++) {
        const char *const name = fwy_matrix_builtin_name(index);
        const char *const letters = strcmp(name, "NUC.4.4") == 0 ? USUAL_DNA : USUAL_PROTEIN;
        fwy_matrix *matrix;
        assert_ok(fwy_matrix_open(name, NULL, &matrix));
        expect_calibrated(measure(letters, letters, NULL, (fwy_search_options){.matrix = matrix}));
        fwy_matrix_close(matrix);
    }
    const fwy_search_options cheap_gaps = {.gap_existence = 9, .gap_extend = 1};
    expect_calibrated(measure(USUAL_PROTEIN, USUAL_PROTEIN, NULL, cheap_gaps));
}

static void expect_corrected(const char *usual, const char *biased)
{
    expect_calibrated(measure(usual, usual, biased, (fwy_search_options){0}));
    const fwy_search_options plain = {.flags = FWY_SEARCH_NO_COMPOSITION};
    assert_true(measure(usual, usual, biased, plain).below_1 > 4);
}

static void biased_sequences_do_not_fill_the_list(void **state)
{
    (void)state;
    expect_corrected(USUAL_PROTEIN,
                     USUAL_PROTEIN "KKKKKKKKKKKKKKKKKKKKNNNNNNNNNNNNNNNNNNNNEEEEEEEEEE");
    expect_corrected(USUAL_PROTEIN, "QQQQQPPPPSSSGGAT");
    expect_corrected(USUAL_DNA, "AAAATTTTCG");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_calibrated),
        cmocka_unit_test(each_matrix_is_calibrated),
        cmocka_unit_test(biased_sequences_do_not_fill_the_list),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
