/* libcuda_replace, including the cases in which the original goes wrong. */
#include <cuda_replace.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

#include "support/support.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define assert_zero(call) assert_int_equal(call, CUDA_REPLACE_OK)

static void check_output(uint8_t *output, size_t size, const char *expected)
{
    assert_int_equal(size, strlen(expected));
    assert_int_equal(output == NULL, size == 0);
    assert_memory_equal(output, expected, size);
    cuda_free_host(output);
}

static void check_contents(void *handle, const char *expected)
{
    uint8_t *output;
    size_t size;
    assert_zero(cuda_replace_result(handle, &output, &size));
    check_output(output, size, expected);
}

static void check_query(void *handle, size_t limit, const int expected[2])
{
    int answer[2];
    assert_zero(cuda_replace_query_prefix(handle, limit, &answer[0], &answer[1]));
    assert_memory_equal(answer, expected, sizeof answer);
}

static void one_call_replaces(void **state)
{
    (void)state;
    uint8_t *output;
    size_t size;
    assert_zero(cuda_replace_unified(BYTES("aaaaa"), BYTES("aaa"), BYTES("X"), &output, &size));
    check_output(output, size, "Xaa");
    assert_zero(cuda_replace_unified(BYTES("aba"), BYTES("a"), BYTES("XYZ"), &output, &size));
    check_output(output, size, "XYZbXYZ");
    assert_zero(cuda_replace_unified(BYTES("a"), BYTES("a\0"), BYTES("XYZ"), &output, &size));
    check_output(output, size, "a");
    assert_zero(cuda_replace_unified(BYTES("ab"), NULL, -1, BYTES("X"), &output, &size));
    check_output(output, size, "ab");
    assert_zero(cuda_replace_unified(BYTES("aa"), BYTES("a"), NULL, 0, &output, &size));
    check_output(output, size, "");
    assert_zero(cuda_replace_unified(NULL, 0, BYTES("a"), BYTES("XY"), &output, &size));
    check_output(output, size, "");
}

static void a_run_over_several_tiles_is_exact(void **state)
{
    (void)state;
    static uint8_t text[16388];
    static char expected[5462 + sizeof "aa"];
    memset(text, 'a', sizeof text);
    memcpy((char *)memset(expected, 'X', 5462) + 5462, "aa", sizeof "aa");
    void *handle;
    assert_zero(cuda_replace_open(&handle, text, sizeof text));
    assert_zero(cuda_replace_apply(handle, BYTES("aaa"), BYTES("X"), NULL));
    check_contents(handle, expected);
    cuda_replace_close(handle);
}

static void seeds_and_queries(void **state)
{
    (void)state;
    static const struct {
        long long seed;
        const char *contents;
        long long last;
        int below_five[2];
        int below_two[2];
    } cases[] = {
        {LLONG_MIN, "XXa", 2, {2, 2}, {1, 0}}, {-2, "XXa", 2, {2, 2}, {1, 0}},
        {-1, "aXX", 3, {2, 3}, {1, 1}},        {0, "aaXa", 2, {1, 2}, {0, -1}},
        {3, "aaaaa", -1, {0, -1}, {0, -1}},    {LLONG_MAX, "aaaaa", -1, {0, -1}, {0, -1}},
    };
    void *handle;
    assert_zero(cuda_replace_open(&handle, NULL, 0));
    check_query(handle, 5, (int[]){0, -1});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        long long last;
        size_t size;
        assert_zero(cuda_replace_reset(handle, BYTES("aaaaa")));
        assert_zero(cuda_replace_apply_seeded(handle, BYTES("aa"), BYTES("X"), cases[i].seed, &last,
                                              &size));
        assert_int_equal(last, cases[i].last);
        assert_int_equal(size, strlen(cases[i].contents));
        check_contents(handle, cases[i].contents);
        check_query(handle, 2, cases[i].below_two);

        /* Neither of these touches the record. */
        assert_zero(cuda_replace_reset(handle, BYTES("b")));
        assert_zero(cuda_replace_apply_seeded(handle, BYTES(""), BYTES("X"), 0, &last, NULL));
        assert_int_equal(last, -1);
        check_query(handle, 5, cases[i].below_five);
    }
    cuda_replace_close(handle);
}

static void a_batch_is_sequential(void **state)
{
    (void)state;
    const uint8_t *patterns[] = {(const uint8_t *)"a", (const uint8_t *)"b", NULL};
    const uint8_t *replacements[] = {(const uint8_t *)"b", (const uint8_t *)"cd", NULL};
    const int pattern_sizes[] = {1, 1, 0};
    void *handle;
    size_t size;
    assert_zero(cuda_replace_open(&handle, BYTES("ab.")));
    assert_zero(cuda_replace_apply_batch(handle, patterns, NULL, replacements, NULL, 3, &size));
    assert_int_equal(size, 3);
    assert_zero(cuda_replace_apply_batch(handle, patterns, pattern_sizes, replacements,
                                         (int[]){1, 2, 0}, 3, &size));
    assert_int_equal(size, 5);
    assert_zero(cuda_replace_build_index(handle, 0));
    check_contents(handle, "cdcd.");
    check_query(handle, 3, (int[]){2, 1});

    assert_zero(cuda_replace_reset(handle, BYTES("aab")));
    assert_int_equal(cuda_replace_apply_batch(handle, patterns, pattern_sizes, replacements,
                                              (int[]){0, -1, 0}, 3, &size),
                     CUDA_REPLACE_INVALID_VALUE);
    assert_int_equal(size, 5);
    check_contents(handle, "b");
    cuda_replace_close(handle);
}

static void missing_arguments_are_refused(void **state)
{
    (void)state;
    uint8_t *output;
    size_t size;
    void *handle;
    assert_int_equal(cuda_replace_open(NULL, NULL, 0), CUDA_REPLACE_NULL_ARGUMENT);
    assert_int_equal(cuda_replace_open(&handle, NULL, 1), CUDA_REPLACE_INVALID_VALUE);
    assert_null(handle);
    assert_int_equal(cuda_replace_apply(NULL, BYTES("a"), BYTES(""), NULL), -1);
    assert_int_equal(cuda_replace_result(NULL, &output, &size), -1);
    assert_int_equal(cuda_replace_build_index(NULL, 0), -1);
    assert_int_equal(cuda_replace_unified(BYTES("a"), BYTES("a"), BYTES(""), NULL, &size), -1);
    cuda_replace_close(NULL);
    cuda_free_host(NULL);
}

enum {
    THREADS = 4,
    APPLIES = 25
};

static void *lengthen(void *handle)
{
    for (unsigned i = 0; i < APPLIES; i++)
        cuda_replace_apply(handle, BYTES("."), BYTES("a."), NULL);
    return NULL;
}

static void calls_on_one_handle_take_turns(void **state)
{
    (void)state;
    void *handle;
    assert_zero(cuda_replace_open(&handle, BYTES(".")));
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_zero(pthread_create(&threads[i], NULL, lengthen, handle));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    size_t size;
    assert_zero(cuda_replace_apply(handle, NULL, 0, NULL, 0, &size));
    assert_int_equal(size, THREADS * APPLIES + 1);
    cuda_replace_close(handle);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    fwy_engine_close(test_engine(NULL));
    setenv("FALLWAY_BACKENDS", test_backend(), true);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_call_replaces),
        cmocka_unit_test(a_run_over_several_tiles_is_exact),
        cmocka_unit_test(seeds_and_queries),
        cmocka_unit_test(a_batch_is_sequential),
        cmocka_unit_test(missing_arguments_are_refused),
        cmocka_unit_test(calls_on_one_handle_take_turns),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
