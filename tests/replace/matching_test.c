/* The matching options and batches: however a job is cut or joined, the answer is that of applying
 * each rule to each whole text. tests/python/test_matching.py compares that answer with `re`. */
#include <stdio.h>

#include "model.h"
#include "programs/conformance/replace_samples.h"
#include "support/scoped.h"
#include "support/support.h"

#define MOST_DOCUMENTS 40

DEFINE_SCOPED_HANDLE(fwy_buffer)
DEFINE_SCOPED_HANDLE(fwy_rules)
DEFINE_SCOPED_HANDLE(fwy_stream)

static fwy_engine *engine;

static fwy_rules *open_rules(const fwy_rule *list, size_t count, uint64_t flags)
{
    const fwy_rules_options options = {sizeof options, !(flags & FWY_RULES_SEQUENTIAL),
                                       .flags = flags};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, count, &options, &rules));
    return rules;
}

static fwy_buffer *replaced(const fwy_rules *rules, const void *text, size_t size,
                            fwy_matches *matches)
{
    const fwy_replace_options options = {sizeof options, .matches = matches};
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    assert_ok(fwy_replace(engine, rules, fwy_from_memory(text, size), &options, output, NULL));
    return output;
}

static const uint8_t *contents_of(fwy_buffer *buffer)
{
    const void *data;
    assert_ok(fwy_buffer_view(buffer, &data, NULL));
    return data;
}

static replace_sample draw_sample(rng *random, sample_shape shape, uint64_t matching)
{
    replace_sample sample;
    assert_true(replace_sample_make(random, &shape, &sample));
    assert_true(!matching || replace_sample_translate(random, &sample));
    return sample;
}

static void check_stream(const fwy_rules *rules, const replace_sample *sample, size_t step,
                         fwy_buffer *expected)
{
    SCOPED_HANDLE(fwy_stream) stream = NULL;
    SCOPED_HANDLE(fwy_buffer) piece = NULL;
    assert_ok(fwy_replace_stream_open(engine, rules, NULL, &stream));
    assert_ok(fwy_buffer_open(&piece));
    size_t seen = 0;
    for (size_t at = 0; at < sample->text_size + step; at += step) {
        const size_t size = at < sample->text_size ? min_u64(step, sample->text_size - at) : 0;
        assert_ok(size > 0 ? fwy_stream_write(stream, fwy_from_memory(sample->text + at, size),
                                              piece, NULL)
                           : fwy_stream_finish(stream, piece, NULL));
        assert_true(seen + fwy_buffer_size(piece) <= fwy_buffer_size(expected));
        if (fwy_buffer_size(piece) > 0)
            assert_buffer_equal(piece, contents_of(expected) + seen, fwy_buffer_size(piece));
        seen += fwy_buffer_size(piece);
    }
    assert_int_equal(seen, fwy_buffer_size(expected));
}

static void a_stream_may_be_cut_within_a_character(void **state)
{
    (void)state;
    rng random = {1};
    for (unsigned round = 0; round < 150; round++) {
        const uint64_t flags = replace_sample_matching(&random) | round % 2 * FWY_RULES_SEQUENTIAL;
        const size_t longest = round % 10 < 2 ? 150 : 3;
        SCOPED(replace_sample_free)
        replace_sample sample =
            draw_sample(&random, (sample_shape){1, 3, 1, longest, 3, 40 + 4 * longest}, flags);
        SCOPED_HANDLE(fwy_rules) rules = open_rules(sample.rules, sample.rule_count, flags);
        SCOPED_HANDLE(fwy_buffer) whole = replaced(rules, sample.text, sample.text_size, NULL);
        check_stream(rules, &sample, 1, whole);
        check_stream(rules, &sample, 2 + round % 9, whole);
    }
}

static void check_one_at_a_time(const fwy_rule *list, size_t count, uint64_t matching,
                                const void *text, size_t size)
{
    SCOPED_HANDLE(fwy_rules) all = open_rules(list, count, matching | FWY_RULES_SEQUENTIAL);
    SCOPED_HANDLE(fwy_buffer) together = replaced(all, text, size, NULL);
    SCOPED_HANDLE(fwy_buffer) apart = NULL;
    assert_ok(fwy_buffer_open(&apart));
    assert_ok(fwy_buffer_assign(apart, fwy_from_memory(text, size), NULL));
    for (size_t i = 0; i < count; i++) {
        SCOPED_HANDLE(fwy_rules) one = open_rules(&list[i], 1, matching);
        assert_ok(fwy_replace(engine, one, fwy_from_buffer(apart), NULL, apart, NULL));
    }
    assert_buffer_equal(together, contents_of(apart), fwy_buffer_size(apart));
}

/* Each pair comes before enough idle rules to share a pass, if it were allowed to. */
static void a_sequential_rule_sees_the_edges_that_the_one_before_left(void **state)
{
    (void)state;
    static const struct {
        fwy_rule pair[2];
        uint64_t matching;
        const char *text;
    } cases[] = {
        {{RULE("foo", "."), RULE("-", "+")}, FWY_RULES_WORD, "foo- -foo"},
        {{RULE("-", "x"), RULE("+", "y")}, FWY_RULES_WORD, "-+ +-"},
        {{RULE("b", ""), RULE("a  c", "d")}, FWY_RULES_WORD, "a b c"},
        {{RULE("b", "<B>"), RULE("a <b", "d")}, FWY_RULES_WORD | FWY_RULES_IGNORE_CASE, "a b"},
        {{RULE("b", ""), RULE("a", "d")}, FWY_RULES_WORD, "a\xc3\x62\xa9"},
        {{RULE("a", "\n"), RULE("b", "c")}, FWY_RULES_LINE_START, "ab"},
        {{RULE("a\n", "x"), RULE("b", "c")}, FWY_RULES_LINE_START, "a\nb"},
        {{RULE("a", "\xc3"), RULE("é", "c")}, FWY_RULES_IGNORE_CASE, "a\x89"},
    };
    char names[20][8];
    fwy_rule list[2 + COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof *names, "q%02zuz", i);
        list[2 + i] = (fwy_rule){names[i], strlen(names[i]), "w", 1};
    }
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        memcpy(list, cases[i].pair, sizeof cases[i].pair);
        check_one_at_a_time(list, COUNT_OF(list), cases[i].matching, cases[i].text,
                            strlen(cases[i].text));
    }
}

static void check_batch(const fwy_rules *rules, const uint8_t *text, const uint64_t *offsets,
                        size_t count, fwy_buffer *output)
{
    uint64_t ends[MOST_DOCUMENTS + 1];
    fwy_matches total;
    const fwy_replace_options options = {sizeof options, .matches = &total};
    assert_ok(fwy_replace_batch(engine, rules, fwy_from_memory(text, offsets[count]), offsets,
                                count, &options, output, ends, NULL));
    assert_int_equal(ends[0], 0);
    assert_int_equal(ends[count], fwy_buffer_size(output));
    for (size_t i = 0; i < count; i++) {
        fwy_matches own;
        SCOPED_HANDLE(fwy_buffer)
        alone = replaced(rules, text + offsets[i], offsets[i + 1] - offsets[i], &own);
        assert_int_equal(ends[i + 1] - ends[i], fwy_buffer_size(alone));
        if (ends[i + 1] > ends[i])
            assert_buffer_equal(alone, contents_of(output) + ends[i], ends[i + 1] - ends[i]);
        total.count -= own.count;
    }
    assert_int_equal(total.count, 0);
}

static void each_document_of_a_batch_is_done_on_its_own(void **state)
{
    (void)state;
    rng random = {2};
    for (unsigned round = 0; round < 120; round++) {
        const uint64_t matching = round % 3 ? replace_sample_matching(&random) : 0;
        SCOPED(replace_sample_free)
        replace_sample sample = draw_sample(&random, (sample_shape){1, 4, 1, 4, 3, 300}, matching);
        for (unsigned i = 0; i < 8; i++) /* These are the likeliest separators. */
            sample.text[rng_below(&random, sample.text_size)] = i % 2;
        SCOPED_HANDLE(fwy_rules)
        rules = open_rules(sample.rules, sample.rule_count,
                           matching | round % 2 * FWY_RULES_SEQUENTIAL);
        uint64_t offsets[MOST_DOCUMENTS + 1] = {round % 5};
        const size_t count = rng_size(&random, MOST_DOCUMENTS);
        for (size_t i = 0; i < count; i++)
            offsets[i + 1] = min_u64(offsets[i] + rng_size(&random, 40), sample.text_size);
        SCOPED_HANDLE(fwy_buffer) output = NULL;
        assert_ok(round % 4 ? fwy_buffer_open(&output) : fwy_buffer_open_resident(engine, &output));
        check_batch(rules, sample.text, offsets, count, output);
    }
}

static void a_batch_needs_no_spare_byte_value(void **state)
{
    (void)state;
    uint8_t every[UINT8_MAX + 1];
    for (size_t i = 0; i < sizeof every; i++)
        every[i] = i;
    const fwy_rule list[] = {RULE("ab", "X"), {"c", 1, every, sizeof every}};
    SCOPED_HANDLE(fwy_rules) rules = open_rules(list, 2, 0);
    SCOPED_HANDLE(fwy_buffer) output = NULL;
    assert_ok(fwy_buffer_open(&output));
    check_batch(rules, (const uint8_t *)"ababcab", (const uint64_t[]){0, 3, 3, 7}, 3, output);
}

static void a_batch_may_be_done_in_place_and_checks_its_offsets(void **state)
{
    (void)state;
    SCOPED_HANDLE(fwy_rules) rules = open_rules(&(fwy_rule)RULE("ab", "X"), 1, 0);
    SCOPED_HANDLE(fwy_buffer) text = NULL;
    assert_ok(fwy_buffer_open(&text));
    assert_ok(fwy_buffer_assign(text, fwy_from_memory("abab", 4), NULL));
    const fwy_input input = fwy_from_buffer(text);
    uint64_t ends[3];
    assert_fails(
        fwy_replace_batch(engine, rules, input, (uint64_t[]){0, 3, 2}, 2, NULL, text, ends, NULL),
        FWY_BAD_ARGUMENT, "document 1");
    assert_fails(
        fwy_replace_batch(engine, rules, input, (uint64_t[]){0, 3, 5}, 2, NULL, text, ends, NULL),
        FWY_BAD_ARGUMENT, "after the text");
    assert_ok(
        fwy_replace_batch(engine, rules, input, (uint64_t[]){0, 3, 4}, 2, NULL, text, ends, NULL));
    assert_buffer_equal(text, "Xab", 3);
    assert_int_equal(ends[1], 2);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_may_be_cut_within_a_character),
        cmocka_unit_test(a_sequential_rule_sees_the_edges_that_the_one_before_left),
        cmocka_unit_test(each_document_of_a_batch_is_done_on_its_own),
        cmocka_unit_test(a_batch_needs_no_spare_byte_value),
        cmocka_unit_test(a_batch_may_be_done_in_place_and_checks_its_offsets),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
