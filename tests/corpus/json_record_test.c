/* One record of JSON Lines: what is taken from it, and what is refused. */
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "io/json_record.h"
#include "support/support.h"
#include "support/util.h"

/* Both copies have exactly the record's size, so that a sanitizer sees a step past either. */
static fwy_status read_exactly(const char *record, size_t size, const char *name, char **text,
                               json_field *field)
{
    uint8_t *const copy = memcpy(malloc(size), record, size);
    *text = malloc(size);
    const fwy_status status = json_record_read(copy, size, name, (uint8_t *)*text, field);
    free(copy);
    return status;
}

static void takes_records_as_python_writes_them(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"text", "{\"text\":\"plain\"}", "plain"},
        {"text", " { \"text\" : \"\" } \r", ""},
        {"text", "{\"a\":NaN,\"b\":-Infinity,\"c\":1e999,\"text\":\"x\"}", "x"},
        {"text", "{\"text\":\"x\",\"n\":123456789012345678901234567890}", "x"},
        {"text", "{\"te\\u0078t\":\"\\\"\\\\\\/\\b\\f\\n\\r\\t\"}", "\"\\/\b\f\n\r\t"},
        {"text", "{\"text\":\"Zo\\u00EB \\u4e2d \\ud83d\\ude00 я\"}", "Zoë 中 😀 я"},
        {"text", "{\"text\":\"\\ud83d.\\ude00\\ud83d\\u0041\"}", "\uFFFD.\uFFFD\uFFFDA"},
        {"text", "{\"text\":\"first\",\"text\":\"last\"}", "last"},
        {"text", "{\"text\":\"own\",\"meta\":{\"text\":\"inner\"},\"l\":[{\"text\":1}]}", "own"},
        {"doc.body", "{\"body\":\"no\",\"doc\":{\"body\":\"yes\"},\"z\":\"no\"}", "yes"},
        {"doc.body", "{\"doc.body\":\"whole\",\"doc\":{\"body\":\"nested\"}}", "whole"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text;
        json_field field;
        assert_ok(read_exactly(cases[i][1], strlen(cases[i][1]), cases[i][0], &text, &field));
        assert_int_equal(field.text_size, strlen(cases[i][2]));
        assert_memory_equal(text, cases[i][2], field.text_size);
        assert_true(cases[i][1][field.start - 1] == '"' && cases[i][1][field.end] == '"');
        free(text);
    }
}

static void names_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"text\":\"cut", "cut short"},
        {"[\"text\"]", "is an array"},
        {"{\"text\":\"a\"} {}", "more text after it"},
        {"{\"text\":\"\xed\xa0\x80\"}", "not UTF-8"},
        {"{\"text\":\"a\tb\"}", "not valid JSON"},
        {"{\"text\":null}", "it is null"},
        {"{\"text\":\"a\",\"text\":7}", "it is a number"},
        {"{\"Text\":\"a\"}", "no string field \"text\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text;
        assert_fails(
            read_exactly(cases[i][0], strlen(cases[i][0]), "text", &text, &(json_field){0}),
            FWY_BAD_INPUT, cases[i][1]);
        free(text);
    }
    char deep[2 * JSON_RECORD_MAX_DEPTH] = "{\"a\":";
    memset(deep + 5, '[', sizeof deep - 5);
    char *text;
    assert_fails(read_exactly(deep, sizeof deep, "text", &text, &(json_field){0}), FWY_BAD_INPUT,
                 "nests deeper");
    free(text);
}

/* The sample has no surrogate escapes or large numbers, on which Jansson is stricter. */
static void agrees_with_jansson_on_damaged_records(void **state)
{
    (void)state;
    static const char sample[] =
        "{\"id\":-1.5,\"meta\":{\"a\":[true,null,{}]},\"text\":\"A line long enough for a "
        "vector,\\n\\u0416\\u4e2c Жук 中文 😀 \\\"quoted\\\"\",\"z\":\"é, and enough to fill a "
        "block\"}";
    static const char marks[] = "\"\\{}[]:,0-. u\x01\x80\x9f\xa0\xbf\xc0\xc1\xe0\xed\xf4\xff";
    rng random = {1};
    size_t sound = 0;
    for (int round = 0; round < 50000; round++) {
        char record[sizeof sample];
        memcpy(record, sample, sizeof sample);
        for (uint64_t hits = 1 + rng_below(&random, 2); hits > 0; hits--)
            record[rng_below(&random, sizeof sample - 1)] = marks[rng_below(&random, sizeof marks)];
        const size_t size =
            round % 8 ? sizeof sample - 1 : 1 + rng_below(&random, sizeof sample - 1);

        json_t *const tree = json_loadb(record, size, JSON_ALLOW_NUL, NULL);
        const json_t *const expected = json_object_get(tree, "text");
        char *text;
        json_field field;
        assert_status(read_exactly(record, size, "text", &text, &field),
                      json_is_string(expected) ? FWY_OK : FWY_BAD_INPUT);
        if (json_is_string(expected)) {
            assert_int_equal(field.text_size, json_string_length(expected));
            assert_memory_equal(text, json_string_value(expected), field.text_size);
            sound++;
        }
        free(text);
        json_decref(tree);
    }
    assert_in_range(sound, 1000, 40000);
}

/* Each kind of character falls on each place in a block of the vector decoder, beside each other.
 */
static void decodes_any_mixture_of_characters(void **state)
{
    (void)state;
    static const char *const spellings[][2] = {{"a", "a"},
                                               {"u", "u"},
                                               {"\x7f", "\x7f"},
                                               {"0e", "0e"},
                                               {"\\\\", "\\"},
                                               {"\\\"", "\""},
                                               {"\\/", "/"},
                                               {"\\b", "\b"},
                                               {"\\f", "\f"},
                                               {"\\n", "\n"},
                                               {"\\r", "\r"},
                                               {"\\t", "\t"},
                                               {"\\u007F", "\x7f"},
                                               {"\\u0080", "\xc2\x80"},
                                               {"\\u07ff", "\xdf\xbf"},
                                               {"\\u0800", "\xe0\xa0\x80"},
                                               {"\\uD7Fb", "\xed\x9f\xbb"},
                                               {"\\ue9A5", "\xee\xa6\xa5"},
                                               {"\\udbff\\udfff", "\xf4\x8f\xbf\xbf"},
                                               {"\\udc00", "\uFFFD"},
                                               {"я", "я"},
                                               {"क", "क"},
                                               {"한", "한"},
                                               {"😀", "😀"}};
    rng random = {2};
    for (int round = 0; round < 20000; round++) {
        char record[1024] = "{\"t\":\"";
        char expected[512] = "";
        char *record_end = record + strlen(record);
        char *expected_end = expected;
        for (uint64_t count = rng_below(&random, 60); count > 0; count--) {
            const char *const *const chosen = spellings[rng_below(&random, COUNT_OF(spellings))];
            record_end = stpcpy(record_end, chosen[0]);
            expected_end = stpcpy(expected_end, chosen[1]);
        }
        stpcpy(record_end, "\"}");
        char *text;
        json_field field;
        assert_ok(read_exactly(record, strlen(record), "t", &text, &field));
        assert_int_equal(field.text_size, strlen(expected));
        assert_memory_equal(text, expected, field.text_size);
        free(text);
    }
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_records_as_python_writes_them),
        cmocka_unit_test(decodes_any_mixture_of_characters),
        cmocka_unit_test(names_what_is_wrong),
        cmocka_unit_test(agrees_with_jansson_on_damaged_records),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
