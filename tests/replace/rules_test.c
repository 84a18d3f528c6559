/* Reading rules, and planning a sequential list's passes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "model.h"
#include "ops/replace/rules.h"
#include "support/support.h"

#define NAME_SIZE 16

static fwy_engine *engine;

static void check_applied(fwy_rules *rules, const char *text, const void *expected, size_t size)
{
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    assert_ok(fwy_replace(engine, rules, fwy_from_memory(text, strlen(text)), NULL, output, NULL));
    assert_buffer_equal(output, expected, size);
    fwy_buffer_close(output);
    fwy_rules_close(rules);
}

static fwy_status parse(const char *file, fwy_rules **rules)
{
    return fwy_rules_open_memory(file, strlen(file), NULL, rules);
}

static void files_read_alike_however_they_were_saved(void **state)
{
    (void)state;
    static const char *const files[] = {
        "cat\tdog\n s\t\n",
        "cat\tdog\n s\t",
        "cat\tdog\t\n\t\t\n s\t\t\n",
        "cat\tdog\r\n s\t\r\n",
        "cat\tdog\r s\t\r",
        "\357\273\277cat\tdog\n\357\273\277 s\t\n",
        "\n\r\n  \ncat\tdog\n\t\n\n s\t\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        fwy_rules *rules;
        assert_ok(parse(files[i], &rules));
        assert_int_equal(fwy_rules_count(rules), 2);
        check_applied(rules, "cat sat", "dogat", 5);
    }
}

/* Looking for the first tab anew for each column would take minutes. */
static void empty_columns_are_dropped_in_linear_time(void **state)
{
    (void)state;
    static char file[16 * MIB];
    memset(file, '\t', sizeof file - 1);
    memset(file, 'a', MIB);
    file[MIB + 1] = 'b';
    fwy_rules *rules;
    assert_ok(parse(file, &rules));
    file[MIB] = '\0';
    check_applied(rules, file, "b", 1);
}

static void escapes_and_spaces_are_kept_exactly(void **state)
{
    (void)state;
    fwy_rules *rules;
    assert_ok(parse("\\r\\n\t\\t\\0\\\\\\xfF\\x411\n \t_\n", &rules));
    check_applied(rules, "a \r\n", "a_\t\0\\\xff\x41\x31", 8);

    const fwy_rule rule = RULE("\\n", "\\t");
    assert_ok(fwy_rules_open_list(&rule, 1, NULL, &rules));
    check_applied(rules, "\n\\n", "\n\\t", 3);
    const fwy_rules_options options = {sizeof options, .escapes = true};
    assert_ok(fwy_rules_open_list(&rule, 1, &options, &rules));
    check_applied(rules, "\n\\n", "\t\\n", 3);
}

static void a_bad_line_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\tb\r\n\r\nc d\r\n", "rules:3: no tab"},
        {"a\tb\tc", "rules:1: more than one tab"},
        {"a\tb\n\tc", "rules:2: the pattern is empty"},
        {"C:\\dir\tx", "rules:1: the pattern: unknown escape \\d"},
        {"a\tb\\", "rules:1: the replacement: ends with a backslash"},
        {"\\x4\tb", "rules:1: the pattern: \\x needs two"},
        {"\\xg0\tb", "rules:1: the pattern: \\x needs two"},
        {"\xff\xfe\x61", "UTF-16"},
        {"", "rules: the file holds no rules"},
        {"\357\273\277\r\n\t\n", "rules: the file holds no rules"},
        {"a\tb\n\"c\"\td", "rules:2: a field is in quotes"},
        {"a\t\"b, c\"\r\n", "rules:1: a field is in quotes"},
        {"red\tblue\n\nred\tgreen", "lines 1 and 3 give \"red\" two replacements"},
        {"York\tY\nNew York\tNY", "pattern on line 2 contains \"York\", the pattern on line 1"},
        {"\ncat\tdogs\ndog\tfox", "replacement on line 2 contains \"dog\", the pattern on line 3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fwy_rules *rules;
        assert_fails(parse(cases[i][0], &rules), FWY_BAD_INPUT, cases[i][1]);
        assert_null(rules);
    }
}

static void a_chosen_mode_settles_what_a_file_means(void **state)
{
    (void)state;
    static const char chain[] = "cat\tdog\ndog\tfox\n";
    static const char repeat[] = "a\tb\nc\ta\na\td\n";
    fwy_rules_options options = {sizeof options, .flags = FWY_RULES_SEQUENTIAL};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_memory(chain, strlen(chain), &options, &rules));
    check_applied(rules, "cat dog", "fox fox", 7);
    assert_ok(fwy_rules_open_memory(repeat, strlen(repeat), &options, &rules));
    check_applied(rules, "ac", "bd", 2);
    options.simultaneous = true;
    assert_fails(fwy_rules_open_list(NULL, 0, &options, &rules), FWY_BAD_ARGUMENT, "both");
    options.flags = UINT32_C(1) << 31;
    assert_status(fwy_rules_open_list(NULL, 0, &options, &rules), FWY_BAD_ARGUMENT);
    options.flags = 0;
    assert_ok(fwy_rules_open_memory(chain, strlen(chain), &options, &rules));
    check_applied(rules, "cat dog", "dog fox", 7);
    assert_fails(fwy_rules_open_memory(repeat, strlen(repeat), &options, &rules), FWY_BAD_INPUT,
                 "two replacements");
}

static void harmless_files_need_no_mode(void **state)
{
    (void)state;
    fwy_rules *rules;
    assert_ok(parse("New York\tNY\nYork\tYorkshire\nNew York\tNY\n\\x22a\"\t\"\n", &rules));
    check_applied(rules, "New York, York, \"a\"", "NY, Yorkshire, \"", 16);
}

static void interference_is_found_exactly(void **state)
{
    (void)state;
    enum {
        COUNT = 5,
        LONGEST = 7
    };
    rng random = {1};
    unsigned refused = 0;
    for (unsigned round = 0; round < 5000; round++) {
        char strings[COUNT][2][LONGEST + 1] = {0};
        char file[sizeof strings + 1];
        char *end = file;
        bool interferes = false;
        for (size_t i = 0; i < COUNT; i++) {
            rng_fill(&random, strings[i][0], rng_between(&random, 3, LONGEST), "ab");
            rng_fill(&random, strings[i][1], rng_between(&random, 1, LONGEST), "abc");
            end = stpcpy(stpcpy(stpcpy(stpcpy(end, strings[i][0]), "\t"), strings[i][1]), "\n");
            for (size_t j = 0; j < i; j++) {
                const bool is_copy = memcmp(strings[i], strings[j], sizeof strings[i]) == 0;
                interferes |= (!is_copy && strstr(strings[i][0], strings[j][0])) ||
                              strstr(strings[j][1], strings[i][0]);
            }
        }
        fwy_rules *rules;
        assert_status(parse(file, &rules), interferes ? FWY_BAD_INPUT : FWY_OK);
        fwy_rules_close(rules);
        refused += interferes;
    }
    assert_in_range(refused, 1000, 4000);
}

static void lists_past_the_limits_are_refused(void **state)
{
    (void)state;
    fwy_rules *rules;
    fwy_rule list[61] = {RULE("a", "b"), RULE("", "b")};
    assert_fails(fwy_rules_open_list(list, 2, NULL, &rules), FWY_BAD_ARGUMENT,
                 "rule 2: the pattern is empty");
    assert_status(fwy_rules_open_list(&(fwy_rule){NULL, 1}, 1, NULL, &rules), FWY_BAD_ARGUMENT);

    char *const text = calloc(MIB + 1, 1);
    assert_fails(fwy_rules_open_list(&(fwy_rule){text, MIB + 1}, 1, NULL, &rules), FWY_BAD_ARGUMENT,
                 "longer than the limit of 1048576");
    for (size_t i = 0; i < COUNT_OF(list); i++)
        list[i] = (fwy_rule){text, MIB};
    assert_fails(fwy_rules_open_list(list, COUNT_OF(list), NULL, &rules), FWY_BAD_INPUT,
                 "the patterns add up");
    free(text);
}

static void unrelated_rules_share_a_pass(void **state)
{
    (void)state;
    enum {
        COUNT = 100000
    };
    static char names[COUNT][2][NAME_SIZE];
    static fwy_rule list[COUNT + 1];
    for (size_t i = 0; i < COUNT; i++)
        list[i] = (fwy_rule){names[i][0], snprintf(names[i][0], NAME_SIZE, "user%zu;", i),
                             names[i][1], snprintf(names[i][1], NAME_SIZE, "<%zx>", i)};
    list[COUNT] = (fwy_rule)RULE("><", "+");
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, COUNT + 1, NULL, &rules));
    assert_int_equal(rules->pass_count, 2);
    check_applied(rules, "user255;user99999; user7", "<ff+1869f> user7", 16);
}

static void patterns_that_begin_alike_share_a_pass(void **state)
{
    (void)state;
    enum {
        COUNT = 1000
    };
    static char names[COUNT][NAME_SIZE];
    static fwy_rule list[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        list[i] = (fwy_rule){names[i], snprintf(names[i], NAME_SIZE, "{%03zu}", i), "-", 1};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, COUNT, NULL, &rules));
    assert_int_equal(rules->pass_count, 1);
    check_applied(rules, "{000}{999}{1000}", "--{1000}", 8);
}

static uint64_t peak_memory(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return (uint64_t)usage.ru_maxrss * KIB;
}

/* The replacements have ten million substrings that are as long as some pattern. */
static void planning_takes_memory_in_step_with_the_rules(void **state)
{
    (void)state;
    enum {
        COUNT = 1500,
        LONGEST = 128
    };
    static char strings[COUNT][2][LONGEST + 1];
    static fwy_rule list[COUNT + 1];
    rng random = {1};
    for (size_t i = 0; i < COUNT; i++) {
        const int size = snprintf(strings[i][0], LONGEST, "{%*zu}", (int)(i % (LONGEST - 2)), i);
        rng_fill(&random, strings[i][1], LONGEST, "abcdefghijklmnopqrstuvwxyz");
        list[i] = (fwy_rule){strings[i][0], size, strings[i][1], LONGEST};
    }
    list[COUNT] = (fwy_rule){strings[0][1] + 1, LONGEST - 2, "", 0};
    const uint64_t before = peak_memory();
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, COUNT + 1, NULL, &rules));
    assert_in_range(peak_memory() - before, 0, 200 * MIB);
    assert_int_equal(rules->pass_count, 2);
    check_applied(rules, "{0}", (char[]){strings[0][1][0], strings[0][1][LONGEST - 1]}, 2);
}

/* Two random rules, with enough that never match between them for a shared pass to pay. */
static void sharing_a_pass_never_changes_the_result(void **state)
{
    (void)state;
    enum {
        COUNT = 20,
        LONGEST = 4
    };
    static const char idle[COUNT] = "ABCDEFGHIJKLMNOPQRS";
    rng random = {1};
    unsigned shared = 0;
    for (unsigned round = 0; round < 20000; round++) {
        fwy_rule list[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            list[i] = (fwy_rule){&idle[i], 1, "-", 1};
        char strings[4][LONGEST];
        rng_fill(&random, strings, sizeof strings, "abc");
        for (size_t i = 0; i < 2; i++)
            list[i * (COUNT - 1)] = (fwy_rule){strings[2 * i], rng_between(&random, 1, LONGEST),
                                               strings[2 * i + 1], rng_below(&random, LONGEST + 1)};
        fwy_rules *rules;
        assert_ok(fwy_rules_open_list(list, COUNT, NULL, &rules));
        if (rules->pass_count > 1) {
            fwy_rules_close(rules);
            continue;
        }
        shared++;
        char text[2000] = "";
        rng_fill(&random, text, sizeof text - 1, "abc");
        model_result expected = model_replace(list, COUNT, false, 0, text, strlen(text));
        check_applied(rules, text, expected.text, expected.size);
        model_free(&expected);
    }
    assert_in_range(shared, 500, 10000);
}

static bool count_bytes(void *total, const void *data, size_t size)
{
    (void)data;
    *(size_t *)total += size;
    return true;
}

static _Atomic uint64_t bytes_copied;

/* The linker sends the library's calls here. */
#define COUNT_COPIES(name)                                              \
    void *__real_##name(void *target, const void *source, size_t size); \
    void *__wrap_##name(void *target, const void *source, size_t size); \
    void *__wrap_##name(void *target, const void *source, size_t size)  \
    {                                                                   \
        bytes_copied += size;                                           \
        return __real_##name(target, source, size);                     \
    }

COUNT_COPIES(memcpy)
COUNT_COPIES(memmove)

/* The bytes that the host has copied, and those that it has given the backend to search. */
static uint64_t bytes_handled(void)
{
    return bytes_copied + test_counters(engine, 0).bytes_in;
}

/* Streams zeros in small chunks, through a second pass whose pattern is `length` of them. */
static void check_trickle_is_linear(size_t length)
{
    enum {
        CHUNK = 64,
        MOST_HANDLINGS = 16 /* of each byte */
    };
    static char zeros[MIB];
    const fwy_rule list[] = {RULE("x", "y"), {zeros, length, "z", 1}};
    size_t total = 0;
    fwy_rules *rules;
    fwy_stream *stream;
    fwy_buffer *sink;
    assert_ok(fwy_rules_open_list(list, COUNT_OF(list), NULL, &rules));
    assert_ok(fwy_replace_stream_open(engine, rules, NULL, &stream));
    assert_ok(fwy_buffer_open_sink(count_bytes, &total, &sink));
    const uint64_t before = bytes_handled();
    for (size_t done = 0; done < 3 * MIB; done += CHUNK) {
        assert_ok(fwy_stream_write(stream, fwy_from_memory(zeros, CHUNK), sink, NULL));
        assert_in_range(bytes_handled() - before, done, MOST_HANDLINGS * 3 * MIB);
    }
    assert_ok(fwy_stream_write(stream, fwy_from_memory("\0\n", 2), sink, NULL));
    assert_int_equal(total, 3 * MIB / length + 2);
    fwy_buffer_close(sink);
    fwy_stream_close(stream);
    fwy_rules_close(rules);
}

static void a_long_tail_is_not_copied_for_every_chunk(void **state)
{
    (void)state;
    check_trickle_is_linear(4);
    check_trickle_is_linear(MIB);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_read_alike_however_they_were_saved),
        cmocka_unit_test(empty_columns_are_dropped_in_linear_time),
        cmocka_unit_test(escapes_and_spaces_are_kept_exactly),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(a_chosen_mode_settles_what_a_file_means),
        cmocka_unit_test(harmless_files_need_no_mode),
        cmocka_unit_test(interference_is_found_exactly),
        cmocka_unit_test(lists_past_the_limits_are_refused),
        cmocka_unit_test(planning_takes_memory_in_step_with_the_rules),
        cmocka_unit_test(unrelated_rules_share_a_pass),
        cmocka_unit_test(patterns_that_begin_alike_share_a_pass),
        cmocka_unit_test(sharing_a_pass_never_changes_the_result),
        cmocka_unit_test(a_long_tail_is_not_copied_for_every_chunk),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
