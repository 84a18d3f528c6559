/* What random cases seldom reach: exact boundaries, the tie rule, and the pairs API's edges. */
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

static fwy_engine *engine;

static fwy_sequences *open_text(const char *text, size_t size)
{
    fwy_sequences *sequences;
    assert_ok(fwy_sequences_open_memory(text, size, NULL, &sequences));
    return sequences;
}

/* `copies` sequences of "A" times `length`, and then a "C". */
static fwy_sequences *open_runs(size_t copies, size_t length)
{
    const size_t record = length + sizeof ">\nC";
    char *const text = malloc(copies * record);
    assert_non_null(text);
    memset(text, 'A', copies * record);
    for (char *next = text; next < text + copies * record; next += record) {
        next[0] = '>';
        next[1] = next[record - 1] = '\n';
        next[record - 2] = 'C';
    }
    fwy_sequences *const sequences = open_text(text, copies * record);
    free(text);
    return sequences;
}

/* Both for a full vector of targets and for a single one. */
static void expect_self_score(int32_t score, size_t copies)
{
    char text[64];
    fwy_matrix *matrix;
    const int size = snprintf(text, sizeof text, "A C\nA 100 -9\nC -9 %d\n", (int)(score % 100));
    assert_ok(fwy_matrix_open_memory(text, (size_t)size, NULL, &matrix));
    fwy_sequences *const query = open_runs(1, (size_t)score / 100);
    fwy_sequences *const targets = open_runs(copies, (size_t)score / 100);
    fwy_buffer *output;
    const void *result;
    assert_ok(fwy_buffer_open(&output));
    assert_ok(fwy_align(engine, query, targets,
                        &(fwy_align_options){sizeof(fwy_align_options), .matrix = matrix}, output,
                        NULL));
    assert_ok(fwy_buffer_view(output, &result, NULL));
    assert_int_equal(fwy_buffer_size(output), copies * sizeof(fwy_hit));
    for (size_t target = 0; target < copies; target++)
        assert_int_equal(((const fwy_hit *)result)[target].score, score);
    fwy_buffer_close(output);
    fwy_sequences_close(query);
    fwy_sequences_close(targets);
    fwy_matrix_close(matrix);
}

static void scores_round_each_lane_limit(void **state)
{
    (void)state;
    static const int32_t limits[] = {127, 255, 32640, 32767, 65535};
    for (size_t index = 0; index < COUNT_OF(limits); index++)
        for (int32_t score = limits[index] - 1; score <= limits[index] + 1; score++)
            for (size_t copies = 1; copies <= 17; copies += 16)
                expect_self_score(score, copies);
}

/* With free extension a query of any length may suit 16 bits, and this one's best scores add up to
 * over 2^31. Only cpu-avx2 takes that sum, and the job is slow on the reference. */
static void a_very_long_query_gets_wide_lanes(void **state)
{
    (void)state;
    if (strcmp(test_backend(), "cpu-avx2") != 0)
        skip();
    const uint64_t starts[] = {0, 17000000, 17000000 + 260};
    char *const letters = malloc(starts[2]);
    assert_non_null(letters);
    memset(letters, 'A', starts[2]);
    fwy_matrix *matrix;
    fwy_buffer *output;
    assert_ok(fwy_matrix_open_uniform(127, -1, true, &matrix));
    assert_ok(fwy_buffer_open(&output));
    const fwy_align_options options = {sizeof options, .matrix = matrix, .gap_open = 5,
                                       .has_gap_costs = true};
    assert_ok(fwy_align_pairs(engine, fwy_from_memory(letters, starts[2]), starts, 1, &options,
                              output, NULL));
    assert_buffer_equal(output, &(int32_t){260 * 127}, sizeof(int32_t));
    fwy_buffer_close(output);
    fwy_matrix_close(matrix);
    free(letters);
}

static void expect_path(fwy_align_mode mode, const char *query, const char *target,
                        const char *wanted)
{
    char letters[64];
    const uint64_t starts[] = {0, strlen(query),
                               (uint64_t)snprintf(letters, sizeof letters, "%s%s", query, target)};
    fwy_matrix *matrix;
    fwy_buffer *buffer;
    const void *result;
    assert_ok(fwy_matrix_open_uniform(2, -5, true, &matrix));
    const fwy_align_options options = {sizeof options, mode, matrix, 2, 1, .traceback = true};
    assert_ok(fwy_buffer_open(&buffer));
    assert_ok(fwy_buffer_assign(buffer, fwy_from_memory(letters, starts[2]), NULL));
    assert_ok(fwy_align_pairs(engine, fwy_from_buffer(buffer), starts, 1, &options, buffer, NULL));
    assert_ok(fwy_buffer_view(buffer, &result, NULL));
    const fwy_alignment *const found = result;
    char rows[2][sizeof letters];
    char described[3 * sizeof letters];
    fwy_alignment_rows(found, query, target, rows[0], rows[1]);
    snprintf(described, sizeof described, "%d at %u,%u %s/%s", found->hit.score, found->query_begin,
             found->target_begin, rows[0], rows[1]);
    assert_string_equal(described, wanted);
    fwy_buffer_close(buffer);
    fwy_matrix_close(matrix);
}

static void ties_follow_the_rule(void **state)
{
    (void)state;
    expect_path(FWY_ALIGN_GLOBAL, "CAAG", "CAG", "4 at 0,0 CAAG/C-AG");
    expect_path(FWY_ALIGN_GLOBAL, "CAG", "CTG", "0 at 0,0 CA-G/C-TG");
    expect_path(FWY_ALIGN_LOCAL, "ACTTGG", "GGCAAC", "4 at 4,0 GG/GG");
    expect_path(FWY_ALIGN_LOCAL, "ACGAC", "AC", "4 at 0,0 AC/AC");
    expect_path(FWY_ALIGN_SEMIGLOBAL, "AC", "ACGAC", "4 at 0,0 AC/AC");
}

static void nothing_to_align(void **state)
{
    (void)state;
    expect_path(FWY_ALIGN_LOCAL, "AA", "CC", "0 at 0,0 /");
    expect_path(FWY_ALIGN_SEMIGLOBAL, "", "CC", "0 at 0,0 /");
    expect_path(FWY_ALIGN_GLOBAL, "", "CCC", "-4 at 0,0 ---/CCC");
    expect_path(FWY_ALIGN_GLOBAL, "", "", "0 at 0,0 /");
}

static void bad_batches_are_refused(void **state)
{
    (void)state;
    char letters[16] = "ACGTACGT";
    const fwy_input input = fwy_from_memory(letters, 8);
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    assert_fails(fwy_align_pairs(engine, input, (uint64_t[]){0, 4, 9}, 1, NULL, output, NULL),
                 FWY_BAD_ARGUMENT, "outside the letters");
    assert_fails(fwy_align_pairs(engine, input, (uint64_t[]){0, 99, 8}, 1, NULL, output, NULL),
                 FWY_BAD_ARGUMENT, "do not rise");
    fwy_buffer_close(output);
    assert_ok(fwy_buffer_open_memory(letters + 4, 8, &output));
    assert_fails(fwy_align_pairs(engine, input, (uint64_t[]){0, 4, 8}, 1, NULL, output, NULL),
                 FWY_BAD_ARGUMENT, "overlaps the output");
    fwy_buffer_close(output);
}

static void expect_tiny_paths(fwy_input letters, const uint64_t *starts, size_t count,
                              fwy_buffer *output)
{
    const fwy_align_options options = {sizeof options, .traceback = true};
    const void *result;
    assert_ok(fwy_align_pairs(engine, letters, starts, count, &options, output, NULL));
    assert_ok(fwy_buffer_view(output, &result, NULL));
    const fwy_alignment *found = result;
    for (size_t index = 0; index < count; index++, found = fwy_alignment_next(found)) {
        assert_int_equal(found->hit.query, index);
        assert_int_equal(found->matches, index % 3 != 0);
    }
    assert_ptr_equal(found, (const char *)result + fwy_buffer_size(output));
}

/* More than a GPU takes in one piece, and queries in more than one batch. */
static void many_tiny_pairs(void **state)
{
    (void)state;
    const size_t count = 140000;
    char *const text = malloc(count * 4 + 1);
    assert_non_null(text);
    for (size_t index = 0; index < count; index++)
        snprintf(text + 4 * index, 5, ">\n%c\n", index % 3 ? 'W' : 'P');
    fwy_sequences *const queries = open_text(text, count * 4);
    fwy_sequences *const target = open_text(">\nW", 3);
    uint64_t *const starts = malloc((2 * count + 1) * sizeof *starts);
    assert_non_null(starts);
    for (size_t index = 0; index <= 2 * count; index++)
        starts[index] = index;
    for (size_t index = 0; index < count; index++) {
        text[2 * index] = index % 3 ? 'W' : 'P';
        text[2 * index + 1] = 'w';
    }
    fwy_buffer *buffers[2];
    const void *hits;
    const void *scores;
    assert_ok(fwy_buffer_open(&buffers[0]));
    assert_ok(fwy_buffer_open(&buffers[1]));
    assert_ok(fwy_align(engine, queries, target, NULL, buffers[0], NULL));
    assert_ok(fwy_align_pairs(engine, fwy_from_memory(text, 2 * count), starts, count, NULL,
                              buffers[1], NULL));
    assert_ok(fwy_buffer_view(buffers[0], &hits, NULL));
    assert_ok(fwy_buffer_view(buffers[1], &scores, NULL));
    assert_int_equal(fwy_buffer_size(buffers[0]), count * sizeof(fwy_hit));
    for (uint32_t index = 0; index < count; index++) {
        const fwy_hit wanted = {index, 0, {index % 3 ? 11 : 0}};
        assert_memory_equal((const fwy_hit *)hits + index, &wanted, sizeof wanted);
        assert_int_equal(((const int32_t *)scores)[index], wanted.score);
    }
    expect_tiny_paths(fwy_from_memory(text, 2 * count), starts, count, buffers[0]);
    fwy_buffer_close(buffers[0]);
    fwy_buffer_close(buffers[1]);
    fwy_sequences_close(queries);
    fwy_sequences_close(target);
    free(starts);
    free(text);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_round_each_lane_limit),
        cmocka_unit_test(a_very_long_query_gets_wide_lanes),
        cmocka_unit_test(ties_follow_the_rule),
        cmocka_unit_test(nothing_to_align),
        cmocka_unit_test(bad_batches_are_refused),
        cmocka_unit_test(many_tiny_pairs),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
