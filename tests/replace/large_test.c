/* Offsets past 32 bits, and inputs on which anything worse than linear time would never end. The
 * texts are runs of zero bytes, which take no memory until they are written. */
#include <stdlib.h>
#include <sys/mman.h>

#include "support/support.h"

#define HUGE_SIZE (4 * GIB + 64 * MIB)
#define RUN_SIZE (24 * MIB)
#define LONG_PATTERN (256 * KIB)
#define ROOMY_DEVICE (32 * GIB)

static fwy_engine *engine;

static char *map_zeros(size_t size)
{
    char *const zeros = mmap(NULL, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(zeros != MAP_FAILED);
    madvise(zeros, size, MADV_HUGEPAGE);
    return zeros;
}

/* A sink that notes where the bytes are that are not zero. */
typedef struct marks {
    uint64_t size;
    uint64_t count;
    uint64_t last;
} marks;

static bool note_marks(void *context, const void *data, size_t size)
{
    static const char zeros[4 * KIB];
    marks *const self = context;
    for (size_t at = 0; at < size; at += sizeof zeros) {
        const char *const page = (const char *)data + at;
        const size_t length = min_u64(sizeof zeros, size - at);
        const bool has_marks = memcmp(page, zeros, length) != 0;
        for (size_t i = 0; has_marks && i < length; i++) {
            self->count += page[i] != 0;
            self->last = page[i] != 0 ? self->size + at + i : self->last;
        }
    }
    self->size += size;
    return true;
}

/* With `between`, the text goes through that buffer and is rewritten there. */
static marks rewrite(const fwy_rule *list, size_t count, fwy_input input, fwy_buffer *between,
                     fwy_matches *matches)
{
    const fwy_rules_options together = {sizeof together, .simultaneous = true};
    const fwy_replace_options options = {sizeof options, .matches = matches};
    marks seen = {0};
    fwy_rules *rules;
    fwy_buffer *sink;
    assert_ok(fwy_rules_open_list(list, count, &together, &rules));
    assert_ok(fwy_buffer_open_sink(note_marks, &seen, &sink));
    if (between) {
        assert_ok(fwy_buffer_assign(between, input, NULL));
        assert_ok(fwy_replace(engine, rules, fwy_from_buffer(between), &options, between, NULL));
        assert_ok(fwy_buffer_assign(sink, fwy_from_buffer(between), NULL));
    } else {
        assert_ok(fwy_replace(engine, rules, input, &options, sink, NULL));
    }
    fwy_buffer_close(sink);
    fwy_rules_close(rules);
    return seen;
}

static void check_huge(size_t rule_count, fwy_buffer *between)
{
    static const fwy_rule list[] = {{"needle", 6, "haystack", 8}, {"need", 4, "", 0}};
    static const uint64_t places[] = {5, 2 * GIB - 3, 4 * GIB - 3, HUGE_SIZE - 6};
    char *const text = map_zeros(HUGE_SIZE);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        memcpy(text + places[i], list->pattern, list->pattern_size);
    fwy_matches matches;
    const marks seen =
        rewrite(list, rule_count, fwy_from_memory(text, HUGE_SIZE), between, &matches);
    assert_int_equal(matches.count, 4);
    assert_int_equal(matches.last, HUGE_SIZE - 6);
    assert_int_equal(seen.size, HUGE_SIZE + 8);
    assert_int_equal(seen.count, 32);
    assert_int_equal(seen.last, HUGE_SIZE + 7);
    munmap(text, HUGE_SIZE);
}

static void an_input_past_4_gib(void **state)
{
    (void)state;
    check_huge(1, NULL);
}

static void a_resident_set_past_4_gib(void **state)
{
    (void)state;
    fwy_backend_info info = {.struct_size = sizeof info};
    if (!backend_starts(engine, &info) || info.free_memory < ROOMY_DEVICE)
        skip();
    fwy_buffer *resident;
    assert_ok(fwy_buffer_open_resident(engine, &resident));
    check_huge(2, resident);
    fwy_buffer_close(resident);
}

static void an_output_past_4_gib_from_a_small_input(void **state)
{
    (void)state;
    char *const zeros = map_zeros(RUN_SIZE);
    const size_t size = HUGE_SIZE / MIB;
    zeros[MIB - 1] = 1;
    const marks seen =
        rewrite(&(fwy_rule){"", 1, zeros, MIB}, 1, fwy_from_memory(zeros, size), NULL, NULL);
    assert_int_equal(seen.size, HUGE_SIZE);
    assert_int_equal(seen.count, size);
    assert_int_equal(seen.last, HUGE_SIZE - 1);
    munmap(zeros, RUN_SIZE);
}

static void check_run(const fwy_rule *list, size_t count, const char *text, uint64_t matches,
                      uint64_t size)
{
    fwy_matches found;
    assert_int_equal(rewrite(list, count, fwy_from_memory(text, RUN_SIZE), NULL, &found).size,
                     size);
    assert_int_equal(found.count, matches);
}

static void hard_patterns_take_linear_time(void **state)
{
    (void)state;
    char *const text = map_zeros(RUN_SIZE);
    char *const pattern = map_zeros(LONG_PATTERN);
    const fwy_rule list[] = {{pattern, LONG_PATTERN, "X", 1}, {text, 3, "X", 1}};
    check_run(list, 1, text, RUN_SIZE / LONG_PATTERN, RUN_SIZE / LONG_PATTERN);
    pattern[LONG_PATTERN / 3] = 1;
    check_run(list, 1, text, 0, RUN_SIZE);
    check_run(list, 2, text, RUN_SIZE / 3, RUN_SIZE / 3);

    /* Every other offset now looks right until nearly the pattern's end. */
    for (size_t at = 0; at < RUN_SIZE; at++)
        text[at] = (char)(at % 2);
    memcpy(pattern, text, LONG_PATTERN);
    pattern[LONG_PATTERN - 3] = 0;
    check_run(list, 1, text, 0, RUN_SIZE);
    munmap(pattern, LONG_PATTERN);
    munmap(text, RUN_SIZE);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_patterns_take_linear_time),
        cmocka_unit_test(an_input_past_4_gib),
        cmocka_unit_test(a_resident_set_past_4_gib),
        cmocka_unit_test(an_output_past_4_gib_from_a_small_input),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
