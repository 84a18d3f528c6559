/* One backend against the model, through every way of calling. */
#include <stdlib.h>

#include "model.h"
#include "programs/conformance/replace_samples.h"
#include "support/support.h"

static fwy_engine *engine;
static bool is_isolated; /* so that calls are dear, and fewer are made */

static fwy_rules *open_rules(const fwy_rule *list, size_t count, bool is_simultaneous)
{
    const fwy_rules_options options = {sizeof options, .simultaneous = is_simultaneous};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, count, &options, &rules));
    return rules;
}

/* A sink that expects a given text. */
typedef struct expecter {
    const char *text;
    size_t size;
    size_t seen;
} expecter;

static bool expect_next(void *context, const void *data, size_t size)
{
    expecter *const self = context;
    const bool is_right =
        size <= self->size - self->seen && memcmp(self->text + self->seen, data, size) == 0;
    self->seen += size;
    return is_right;
}

/* Streams `text` in chunks of `unit` bytes, cut after those whose bit is set in `cuts`. */
static void check_stream(const fwy_rules *rules, const fwy_replace_options *options,
                         const void *text, size_t size, size_t unit, uint64_t cuts,
                         const model_result *expected)
{
    expecter wanted = {expected->text, expected->size};
    fwy_stream *stream;
    fwy_buffer *sink;
    assert_ok(fwy_replace_stream_open(engine, rules, options, &stream));
    assert_ok(fwy_buffer_open_sink(expect_next, &wanted, &sink));
    for (size_t begin = 0, end = 0; end < size; cuts >>= 1) {
        end = min_u64(end + unit, size);
        if (cuts & 1 || end == size) {
            const fwy_input chunk = fwy_from_memory((const char *)text + begin, end - begin);
            assert_ok(fwy_stream_write(stream, chunk, sink, NULL));
            begin = end;
        }
    }
    assert_ok(fwy_stream_finish(stream, sink, NULL));
    assert_int_equal(wanted.seen, expected->size);
    fwy_buffer_close(sink);
    fwy_stream_close(stream);
}

/* Numbers from 2 up spell every word over {a, b}: the bits below the highest. */
static size_t spell(unsigned number, char *word)
{
    size_t length = 0;
    for (; number > 1; number /= 2)
        word[length++] = number % 2 ? 'b' : 'a';
    return length;
}

static void check_every_cut(const fwy_rule *list, size_t count, bool is_simultaneous,
                            unsigned longest_text)
{
    fwy_rules *const rules = open_rules(list, count, is_simultaneous);
    for (unsigned number = 2; number < 2U << longest_text; number++) {
        char text[32];
        const size_t size = spell(number, text);
        model_result expected = model_replace(list, count, is_simultaneous, 0, text, size);
        for (uint64_t cuts = 0; 2 * cuts < UINT64_C(1) << size; cuts++)
            check_stream(rules, NULL, text, size, 1, cuts, &expected);
        model_free(&expected);
    }
    fwy_rules_close(rules);
}

static void one_rule_gives_the_same_at_every_cut(void **state)
{
    (void)state;
    const unsigned longest_pattern = is_isolated ? 2 : 3;
    for (unsigned number = 2; number < 2U << longest_pattern; number++) {
        char pattern[32];
        const size_t length = spell(number, pattern);
        for (size_t size = 0; size <= length + 1; size++)
            check_every_cut(&(fwy_rule){pattern, length, "baab", size}, 1, false,
                            is_isolated ? 3 : 6);
    }
}

static void lists_give_the_same_at_every_cut(void **state)
{
    (void)state;
    static const fwy_rule lists[][3] = {
        {RULE("a", "b"), RULE("b", "a"), RULE("aba", "")},
        {RULE("ab", ""), RULE("ab", "X"), RULE("bb", "aaa")},
        {RULE("aab", "b"), RULE("a", "aa"), RULE("baa", "ab")},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        check_every_cut(lists[i], 3, true, is_isolated ? 3 : 7);
        check_every_cut(lists[i], 3, false, is_isolated ? 3 : 5);
    }
}

static void check_results(const fwy_replace_options *options, const model_result *expected,
                          size_t count)
{
    assert_int_equal(options->matches->count, expected->matches.count);
    assert_int_equal(options->matches->last, expected->matches.last);
    assert_memory_equal(options->counts, expected->counts, count * sizeof *options->counts);
}

static void check_sample(const replace_sample *sample, bool is_simultaneous, uint64_t start,
                         rng *random)
{
    const size_t count = sample->rule_count;
    const size_t size = sample->text_size;
    const fwy_replace_options options = {sizeof options, start, &(fwy_matches){0},
                                         calloc(count, sizeof(uint64_t))};
    model_result expected =
        model_replace(sample->rules, count, is_simultaneous, options.start, sample->text, size);
    fwy_rules *const rules = open_rules(sample->rules, count, is_simultaneous);
    const fwy_input input = fwy_from_memory(sample->text, size);
    fwy_buffer *buffer;
    assert_ok(rng_one_in(random, 2) ? fwy_buffer_open(&buffer)
                                    : fwy_buffer_open_resident(engine, &buffer));
    assert_ok(fwy_buffer_assign(buffer, input, NULL));
    assert_ok(fwy_replace(engine, rules, rng_one_in(random, 2) ? input : fwy_from_buffer(buffer),
                          &options, buffer, NULL));
    assert_buffer_equal(buffer, expected.text, expected.size);
    check_results(&options, &expected, count);

    const uint64_t cuts = rng_next(random) & rng_next(random) >> (is_isolated ? 40 : 0);
    check_stream(rules, &options, sample->text, size, size / 64 + 1, cuts, &expected);
    check_results(&options, &expected, count);
    fwy_buffer_close(buffer);
    fwy_rules_close(rules);
    model_free(&expected);
    free(options.counts);
}

static void random_lists_agree_with_the_model(void **state)
{
    (void)state;
    rng random = {1};
    for (unsigned round = 0; round < (is_isolated ? 40 : 1500); round++) {
        const bool is_simultaneous = round % 2;
        const sample_shape shape = {1, is_simultaneous ? 30 : 5, 1, round % 10 < 8 ? 8 : 600,
                                    4, rng_size(&random, 3000)};
        replace_sample sample;
        assert_true(replace_sample_make(&random, &shape, &sample));
        check_sample(&sample, is_simultaneous, rng_size(&random, shape.text_size), &random);
        replace_sample_free(&sample);
    }
}

static void long_sequential_lists_agree_with_the_model(void **state)
{
    (void)state;
    rng random = {2};
    for (unsigned round = 0; round < (is_isolated ? 2 : 150); round++) {
        const size_t most = round % 50 == 49 ? 256 * KIB : 4 * KIB;
        const sample_shape shape = {110, 200, 1 + round % 4, 8, 8, rng_between(&random, 0, most)};
        replace_sample sample;
        assert_true(replace_sample_make(&random, &shape, &sample));
        replace_sample_tame(&random, &sample);
        check_sample(&sample, false, 0, &random);
        replace_sample_free(&sample);
    }
}

/* As in a table exported with a row for each record. Visiting every copy would take minutes. */
static void copies_of_a_rule_cost_nothing_where_it_occurs(void **state)
{
    (void)state;
    if (is_isolated)
        skip(); /* a GPU makes a pass for each */
    enum {
        COUNT = 200000
    };
    static fwy_rule list[COUNT];
    static char text[2 * COUNT];
    static char expected[2 * COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        list[i] = (fwy_rule)RULE("a", "b");
        memcpy(text + 2 * i, (char[]){'a', '\n'}, 2);
        memcpy(expected + 2 * i, (char[]){'b', '\n'}, 2);
    }
    fwy_rules *const rules = open_rules(list, COUNT, false);
    check_stream(rules, NULL, text, sizeof text, sizeof text, 0,
                 &(model_result){expected, sizeof expected});
    fwy_rules_close(rules);
}

static void check_find(const fwy_rules *rules, fwy_buffer *text, uint64_t start, uint64_t before,
                       uint64_t count, uint64_t last)
{
    fwy_matches matches;
    const fwy_replace_options options = {sizeof options, start, &matches};
    assert_ok(fwy_replace_find(engine, rules, fwy_from_buffer(text), before, &options, NULL));
    assert_int_equal(matches.count, count);
    assert_int_equal(matches.last, last);
}

static void find_counts_matches_that_begin_before_an_offset(void **state)
{
    (void)state;
    fwy_rules *const rules = open_rules(&(fwy_rule)RULE("aa", "X"), 1, false);
    fwy_buffer *text;
    assert_ok(fwy_buffer_open_resident(engine, &text));
    assert_ok(fwy_buffer_assign(text, fwy_from_memory("aaaaa", 5), NULL));
    check_find(rules, text, 0, UINT64_MAX, 2, 2);
    check_find(rules, text, 0, 3, 2, 2);
    check_find(rules, text, 0, 2, 1, 0);
    check_find(rules, text, 0, 0, 0, FWY_NO_OFFSET);
    check_find(rules, text, 1, 5, 2, 3);
    check_find(rules, text, 2, 2, 0, FWY_NO_OFFSET);
    check_find(rules, text, UINT64_MAX, 5, 0, FWY_NO_OFFSET);
    assert_buffer_equal(text, "aaaaa", 5);
    fwy_rules_close(rules);

    fwy_rules *const list = open_rules((fwy_rule[]){RULE("a", "b"), RULE("b", "c")}, 2, false);
    assert_fails(fwy_replace_find(engine, list, fwy_from_buffer(text), 5, NULL, NULL),
                 FWY_BAD_ARGUMENT, "sequential");
    fwy_rules_close(list);
    fwy_buffer_close(text);
}

static void a_stream_lets_a_whole_line_out(void **state)
{
    (void)state;
    fwy_rules *const rules =
        open_rules((fwy_rule[]){RULE("warning", "W"), RULE("W: disk", "D")}, 2, false);
    fwy_stream *stream;
    fwy_buffer *output;
    assert_ok(fwy_replace_stream_open(engine, rules, NULL, &stream));
    fwy_rules_close(rules);
    assert_ok(fwy_buffer_open(&output));
    assert_ok(fwy_stream_write(stream, fwy_from_memory("warning: disk 1\nwarn", 20), output, NULL));
    assert_buffer_equal(output, "D 1\n", 4);
    fwy_buffer_close(output);
    fwy_stream_close(stream);
}

static void no_rules_copy_the_text(void **state)
{
    (void)state;
    fwy_rules *const rules = open_rules(NULL, 0, false);
    fwy_matches matches;
    uint64_t untouched = 7;
    const fwy_replace_options options = {sizeof options, 0, &matches, &untouched};
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    assert_ok(fwy_replace(engine, rules, fwy_from_memory("a\0b", 3), &options, output, NULL));
    assert_buffer_equal(output, "a\0b", 3);
    assert_int_equal(matches.count, 0);
    assert_int_equal(untouched, 7);
    fwy_buffer_close(output);
    fwy_rules_close(rules);
}

/* Pieces outgrow their buffers here, so they are split between passes and joined again. */
static void a_list_may_inflate_and_shrink_a_text(void **state)
{
    (void)state;
    enum {
        FACTOR = 3001,
        SIZE = 10007
    };
    static char filler[FACTOR];
    static char text[SIZE];
    static char expected[SIZE];
    memset(filler, 'b', sizeof filler);
    memset(text, 'a', sizeof text);
    memset(expected, 'd', sizeof expected);
    char shrunk[FACTOR];
    memset(shrunk, 'c', sizeof shrunk);
    const fwy_rule list[] = {
        {"a", 1, filler, FACTOR}, RULE("bb", "cc"), RULE("b", "c"), {shrunk, FACTOR, "d", 1}};
    fwy_rules *const rules = open_rules(list, COUNT_OF(list), false);
    check_stream(rules, NULL, text, SIZE, SIZE, 0, &(model_result){expected, SIZE});
    fwy_rules_close(rules);
}

static bool is_cancelled(void *context)
{
    (void)context;
    return true;
}

static void a_list_never_spoils_an_input_that_overlaps_its_output(void **state)
{
    (void)state;
    fwy_rules *const rules = open_rules((fwy_rule[]){RULE("a", "bb"), RULE("b", "cd")}, 2, false);
    char memory[32] = "a.a";
    fwy_buffer *buffer;
    assert_ok(fwy_buffer_open_memory(memory, sizeof memory, &buffer));
    assert_fails(fwy_replace(engine, rules, fwy_from_memory(memory, 3), NULL, buffer, NULL),
                 FWY_BAD_ARGUMENT, "overlaps");
    assert_string_equal(memory, "a.a");
    fwy_buffer_close(buffer);

    const void *view;
    assert_ok(fwy_buffer_open(&buffer));
    assert_ok(fwy_buffer_assign(buffer, fwy_from_memory(memory, 3), NULL));
    const fwy_call call = {sizeof call, is_cancelled};
    assert_status(fwy_replace(engine, rules, fwy_from_buffer(buffer), NULL, buffer, &call),
                  FWY_CANCELLED);
    assert_ok(fwy_buffer_view(buffer, &view, NULL));
    assert_ok(fwy_replace(engine, rules, fwy_from_memory(view, 3), NULL, buffer, NULL));
    assert_buffer_equal(buffer, "cdcd.cdcd", 9);
    fwy_buffer_close(buffer);
    fwy_rules_close(rules);
}

static void note_progress(void *is_complete, uint64_t done, uint64_t total)
{
    *(bool *)is_complete = done == total;
}

static void progress_ends_complete_when_a_list_shrinks_the_text(void **state)
{
    (void)state;
    fwy_rules *const rules = open_rules((fwy_rule[]){RULE("aaa", "b"), RULE("b", "")}, 2, false);
    fwy_buffer *outputs[2];
    assert_ok(fwy_buffer_open(&outputs[0]));
    assert_ok(fwy_buffer_open_resident(engine, &outputs[1]));
    for (size_t i = 0; i < 2; i++) {
        bool is_complete = false;
        const fwy_call call = {sizeof call, .progress = note_progress, .context = &is_complete};
        assert_ok(
            fwy_replace(engine, rules, fwy_from_memory("aaaaaaa", 7), NULL, outputs[i], &call));
        assert_true(is_complete);
        fwy_buffer_close(outputs[i]);
    }
    fwy_rules_close(rules);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    fwy_backend_info info = {.struct_size = sizeof info};
    is_isolated = backend_starts(engine, &info) && info.isolated;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_rule_gives_the_same_at_every_cut),
        cmocka_unit_test(lists_give_the_same_at_every_cut),
        cmocka_unit_test(random_lists_agree_with_the_model),
        cmocka_unit_test(long_sequential_lists_agree_with_the_model),
        cmocka_unit_test(copies_of_a_rule_cost_nothing_where_it_occurs),
        cmocka_unit_test(find_counts_matches_that_begin_before_an_offset),
        cmocka_unit_test(a_stream_lets_a_whole_line_out),
        cmocka_unit_test(a_list_never_spoils_an_input_that_overlaps_its_output),
        cmocka_unit_test(progress_ends_complete_when_a_list_shrinks_the_text),
        cmocka_unit_test(no_rules_copy_the_text),
        cmocka_unit_test(a_list_may_inflate_and_shrink_a_text),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
