/* The benchmarks' large text must be what the documentation says that it is. */
#include <stdio.h>
#include <stdlib.h>

#include "support/bench.h"
#include "support/support.h"

#define LINE_COUNT 131072
#define LINE_SIZE 16
#define SOURCE_SIZE ((size_t)LINE_COUNT * LINE_SIZE)

static void lines_are_shuffled_and_two_percent_of_words_respelt(void **state)
{
    (void)state;
    char *const source = bench_allocate(SOURCE_SIZE + 1);
    for (size_t line = 0; line < LINE_COUNT; line++)
        snprintf(source + line * LINE_SIZE, LINE_SIZE + 1, "%08zu ABCDEF\n", line);
    char *const path = test_write_file("source.txt", source, SOURCE_SIZE);
    setenv("FALLWAY_BENCH_TEXT", path, 1);

    char *const text = bench_allocate(2 * SOURCE_SIZE);
    bench_make_text(text, 2 * SOURCE_SIZE, 1);
    static uint8_t visits[LINE_COUNT];
    size_t respelt = 0;
    size_t in_place = 0;
    for (size_t at = 0; at < 2 * SOURCE_SIZE; at += LINE_SIZE) {
        const size_t line = strtoul(text + at, NULL, 10);
        assert_true(line < LINE_COUNT);
        visits[line]++;
        respelt += memcmp(text + at, source + line * LINE_SIZE, LINE_SIZE) != 0;
        in_place += memcmp(text + at, text + (at + SOURCE_SIZE) % (2 * SOURCE_SIZE), 8) == 0;
    }
    for (size_t line = 0; line < LINE_COUNT; line++)
        assert_int_equal(visits[line], 2);
    assert_in_range(respelt * 1000 / (2 * LINE_COUNT), 18, 22);
    assert_in_range(in_place, 0, LINE_COUNT / 100);

    bench_make_text(source, SOURCE_SIZE, 1);
    assert_memory_equal(source, text, SOURCE_SIZE);
    bench_make_text(source, SOURCE_SIZE, 2);
    assert_memory_not_equal(source, text, SOURCE_SIZE);
    free(text);
    free(path);
    free(source);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_shuffled_and_two_percent_of_words_respelt),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
