/* What the top of fallway.h promises of every operation and every prepared thing alike. */
#include "support/support.h"
#include "support/util.h"

#define TEXT(literal) literal, sizeof(literal) - 1

static fwy_engine *engine;
static fwy_rules *one_rule;
static fwy_rules *two_rules;
static fwy_vocab *vocab;

/* ---- Operations from an input to an output -------------------------------------------------- */

typedef fwy_status operation_fn(fwy_input input, const void *options, fwy_buffer *output);

static fwy_status replace_once(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_replace(engine, one_rule, input, options, output, NULL);
}

static fwy_status replace_twice(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_replace(engine, two_rules, input, options, output, NULL);
}

static fwy_status replace_batch(fwy_input input, const void *options, fwy_buffer *output)
{
    uint64_t output_offsets[3];
    return fwy_replace_batch(engine, two_rules, input, (const uint64_t[]){0, 1, 2}, 2, options,
                             output, output_offsets, NULL);
}

static fwy_status tokenize(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_tokenize(engine, vocab, input, options, output, NULL);
}

static fwy_status tokenize_batch(fwy_input input, const void *options, fwy_buffer *output)
{
    uint64_t id_offsets[3];
    return fwy_tokenize_batch(engine, vocab, input, (const uint64_t[]){0, 1, 2}, 2, options, output,
                              id_offsets, NULL);
}

static fwy_status detokenize(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_detokenize(engine, vocab, input, options, output, NULL);
}

static fwy_status decompress(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_decompress(engine, input, options, output, NULL);
}

static fwy_status decompress_tiles(fwy_input input, const void *options, fwy_buffer *output)
{
    const fwy_tile tile = {.size = 7, .plain_size = 2};
    return fwy_decompress_tiles(engine, FWY_TILE_FORMAT_DEFLATE, input, &tile, 1, options, output,
                                NULL);
}

static fwy_status compress(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_compress(engine, input, options, output, NULL);
}

static fwy_status align_pairs(fwy_input input, const void *options, fwy_buffer *output)
{
    return fwy_align_pairs(engine, input, (const uint64_t[]){0, 2, 4}, 1, options, output, NULL);
}

#define BGZF_END "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0"
#define BGZF_HI \
    "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x20\0\1\2\0\xfd\xffhi\xac\x2a\x93\xd8\2\0\0\0"

static const struct example {
    operation_fn *run;
    const char *input;
    size_t input_size;
    const char *output;
    size_t output_size;
} examples[] = {
    {replace_once, TEXT("cat"), TEXT("cbbt")},
    {replace_twice, TEXT("cat"), TEXT("cdt")},
    {replace_batch, TEXT("ca"), TEXT("cd")},
    {tokenize, TEXT("ab"), TEXT("\4\0\0\0")},
    {tokenize_batch, TEXT("ab"), TEXT("\2\0\0\0\3\0\0\0")},
    {detokenize, TEXT("\4\0\0\0\2\0\0\0"), TEXT("aba")},
    {decompress, TEXT(BGZF_HI BGZF_END), TEXT("hi")},
    {decompress_tiles, TEXT("\1\2\0\xfd\xffhi"), TEXT("hi")},
    {compress, TEXT("hi"), TEXT(BGZF_HI BGZF_END)},
    {align_pairs, TEXT("WWWW"), TEXT("\x16\0\0\0")},
};

static fwy_input input_of(const struct example *given)
{
    return fwy_from_memory(given->input, given->input_size);
}

/* Options as a later header might have them: all at their defaults, but perhaps the last. */
typedef struct later_options {
    size_t struct_size;
    uint8_t members[255];
    uint8_t last;
} later_options;

static const later_options later_defaults = {sizeof later_defaults};
static const later_options later_choice = {sizeof later_choice, .last = 1};

static void a_later_option_is_refused_unless_it_is_zero(void **state)
{
    (void)state;
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        assert_ok(each->run(input_of(each), &later_defaults, output));
        assert_buffer_equal(output, each->output, each->output_size);
        assert_fails(each->run(input_of(each), &later_choice, output), FWY_BAD_ARGUMENT, "newer");
        assert_int_equal(fwy_buffer_size(output), 0);
        assert_fails(each->run(input_of(each), &(size_t){0}, output), FWY_BAD_ARGUMENT, "not set");
        assert_fails(each->run(input_of(each), &(size_t){SIZE_MAX}, output), FWY_BAD_ARGUMENT,
                     "not set");
    }
    fwy_buffer_close(output);
}

static void an_engine_needs_no_options(void **state)
{
    (void)state;
    fwy_engine *plain;
    assert_ok(fwy_engine_open(NULL, &plain));
    assert_ok(fwy_engine_reload(plain, NULL, NULL));
    fwy_engine_close(plain);
    assert_ok(fwy_engine_open((const void *)&later_defaults, &plain));
    fwy_engine_close(plain);
}

static void a_null_buffer_is_no_input(void **state)
{
    (void)state;
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        assert_ok(each->run(input_of(each), NULL, output));
        assert_status(each->run(fwy_from_buffer(NULL), NULL, output), FWY_BAD_ARGUMENT);
        assert_int_equal(fwy_buffer_size(output), 0);
    }
    assert_fails(fwy_buffer_assign(output, fwy_from_buffer(NULL), NULL), FWY_BAD_ARGUMENT, "NULL");
    fwy_buffer_close(output);
}

static void expect_in_place(const struct example *given, fwy_buffer *both)
{
    assert_ok(fwy_buffer_assign(both, input_of(given), NULL));
    assert_status(given->run(fwy_from_buffer(both), &later_choice, both), FWY_BAD_ARGUMENT);
    assert_buffer_equal(both, given->input, given->input_size);
    assert_ok(given->run(fwy_from_buffer(both), NULL, both));
    assert_buffer_equal(both, given->output, given->output_size);

    const void *view;
    assert_ok(fwy_buffer_assign(both, input_of(given), NULL));
    assert_ok(fwy_buffer_view(both, &view, NULL));
    assert_ok(given->run(fwy_from_memory(view, given->input_size), NULL, both));
    assert_buffer_equal(both, given->output, given->output_size);
    fwy_buffer_close(both);
}

static void a_library_or_resident_buffer_may_be_input_and_output(void **state)
{
    (void)state;
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        fwy_buffer *both;
        assert_ok(fwy_buffer_open(&both));
        expect_in_place(each, both);
        assert_ok(fwy_buffer_open_resident(engine, &both));
        expect_in_place(each, both);
    }
}

static void the_callers_memory_may_not(void **state)
{
    (void)state;
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        char memory[256];
        memcpy(memory, each->input, each->input_size);
        fwy_buffer *output;
        assert_ok(fwy_buffer_open_memory(memory, sizeof memory, &output));
        assert_fails(each->run(fwy_from_memory(memory, each->input_size), NULL, output),
                     FWY_BAD_ARGUMENT, "the input overlaps the output");
        assert_memory_equal(memory, each->input, each->input_size);
        fwy_buffer_close(output);
    }
}

/* ---- Prepared things ------------------------------------------------------------------------ */

#define EXPECT_CONVENTIONS(kind)                                                              \
    do {                                                                                      \
        fwy_##kind *handle = (void *)&handle;                                                 \
        assert_status(fwy_##kind##_open(NULL, NULL, &handle), FWY_BAD_ARGUMENT);              \
        assert_null(handle);                                                                  \
        handle = (void *)&handle;                                                             \
        assert_fails(fwy_##kind##_open("/no/such", NULL, &handle), FWY_IO_ERROR, "/no/such"); \
        assert_null(handle);                                                                  \
        handle = (void *)&handle;                                                             \
        assert_fails(fwy_##kind##_open_memory("", 0, (const void *)&later_choice, &handle),   \
                     FWY_BAD_ARGUMENT, "newer");                                              \
        assert_null(handle);                                                                  \
        fwy_##kind##_close(NULL);                                                             \
    } while (0)

static void a_handle_is_null_after_a_failure(void **state)
{
    (void)state;
    EXPECT_CONVENTIONS(rules);
    EXPECT_CONVENTIONS(vocab);
    EXPECT_CONVENTIONS(archive);
    EXPECT_CONVENTIONS(sequences);
    EXPECT_CONVENTIONS(matrix);
    EXPECT_CONVENTIONS(profiles);
}

static void handles_may_be_closed_in_any_order(void **state)
{
    (void)state;
    fwy_engine *const own = test_engine(NULL);
    fwy_rules *rules;
    fwy_vocab *tokens;
    enum {
        STREAM_COUNT = 3
    };
    fwy_stream *streams[STREAM_COUNT];
    fwy_buffer *text;
    fwy_buffer *result;
    assert_ok(fwy_rules_open_memory(TEXT("c\ta"), NULL, &rules));
    assert_ok(fwy_vocab_open_memory(TEXT("[\"a\"]"), NULL, &tokens));
    assert_ok(fwy_replace_stream_open(own, rules, NULL, &streams[0]));
    assert_ok(fwy_tokenize_stream_open(own, tokens, NULL, &streams[1]));
    assert_ok(fwy_detokenize_stream_open(own, tokens, NULL, &streams[2]));
    assert_ok(fwy_buffer_open_resident(own, &text));
    assert_ok(fwy_buffer_open(&result));
    fwy_engine_close(own);
    fwy_rules_close(rules);
    fwy_vocab_close(tokens);

    assert_ok(fwy_buffer_assign(text, fwy_from_memory(TEXT("cc")), NULL));
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        assert_ok(fwy_stream_write(streams[i], fwy_from_buffer(text), result, NULL));
        assert_ok(fwy_buffer_assign(text, fwy_from_buffer(result), NULL));
        fwy_stream_close(streams[i]);
    }
    assert_true(fwy_buffer_size(text) > 0);
    assert_buffer_equal(text, "aa", fwy_buffer_size(text));
    fwy_buffer_close(result);
    fwy_buffer_close(text);
}

/* ---- Options and results -------------------------------------------------------------------- */

static void a_value_needs_its_flag_only_to_be_zero(void **state)
{
    (void)state;
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    fwy_vocab *tokens;
    const fwy_vocab_options reading = {sizeof reading, .unknown_id = 7};
    assert_ok(fwy_vocab_open_memory(TEXT("[\"a\"]"), &reading, &tokens));
    assert_ok(fwy_tokenize(engine, tokens, fwy_from_memory(TEXT("?")), NULL, output, NULL));
    assert_buffer_equal(output, &(uint32_t){7}, sizeof(uint32_t));
    fwy_vocab_close(tokens);

    fwy_sequences *proteins;
    assert_ok(fwy_sequences_open_memory(TEXT(">a\nWW\n>b\nPP\n"), NULL, &proteins));
    const fwy_align_options search = {sizeof search, .min_score = 20};
    assert_ok(fwy_align(engine, proteins, proteins, &search, output, NULL));
    assert_buffer_equal(output, &(fwy_hit){.score = 22}, sizeof(fwy_hit));
    const fwy_align_options one_cost = {sizeof one_cost, .gap_open = 5};
    assert_fails(fwy_align(engine, proteins, proteins, &one_cost, output, NULL), FWY_BAD_ARGUMENT,
                 "has_gap_costs");
    fwy_sequences_close(proteins);
    fwy_buffer_close(output);
}

static void two_results_cannot_share_a_buffer(void **state)
{
    (void)state;
    fwy_buffer *both;
    assert_ok(fwy_buffer_open(&both));
    assert_ok(fwy_buffer_assign(both, fwy_from_memory(TEXT("hi")), NULL));
    const fwy_compress_options options = {sizeof options, .index = both};
    assert_fails(compress(fwy_from_buffer(both), &options, both), FWY_BAD_ARGUMENT, "of its own");
    fwy_stream *stream;
    assert_ok(fwy_compress_stream_open(engine, &options, &stream));
    assert_fails(fwy_stream_finish(stream, both, NULL), FWY_BAD_ARGUMENT, "of its own");
    fwy_stream_close(stream);
    fwy_buffer_close(both);
}

static void a_result_is_as_long_as_the_caller_says(void **state)
{
    (void)state;
    struct {
        fwy_backend_counters known;
        uint64_t later;
    } longer = {{sizeof longer}, 1};
    assert_ok(fwy_engine_backend_counters(engine, 0, &longer.known));
    assert_int_equal(longer.known.struct_size, sizeof longer);
    assert_int_equal(longer.later, 0);

    fwy_backend_info shorter = {offsetof(fwy_backend_info, reason), .reason = "kept"};
    assert_ok(fwy_engine_backend_info(engine, 0, false, &shorter));
    assert_string_equal(shorter.name, test_backend());
    assert_string_equal(shorter.reason, "kept");
}

static void operators_calls_follow_the_same_rules(void **state)
{
    (void)state;
    assert_ok(fwy_engine_health(engine, NULL, NULL));
    assert_ok(fwy_engine_health(engine, (const void *)&later_defaults, NULL));
    assert_fails(fwy_engine_health(engine, (const void *)&later_choice, NULL), FWY_BAD_ARGUMENT,
                 "newer");
    assert_status(fwy_engine_health(engine, NULL, &(fwy_call){sizeof(fwy_call), .deadline = 1}),
                  FWY_TIMED_OUT);
    fwy_future *future;
    assert_ok(fwy_engine_health(engine, NULL, &(fwy_call){sizeof(fwy_call), .future = &future}));
    assert_ok(fwy_future_result(future));
    fwy_future_close(future);

    assert_ok(fwy_engine_reload(engine, (const void *)&later_defaults, NULL));
    assert_fails(fwy_engine_reload(engine, (const void *)&later_choice, NULL), FWY_BAD_ARGUMENT,
                 "newer");
    assert_status(fwy_engine_reload(NULL, NULL, NULL), FWY_BAD_ARGUMENT);
    assert_ok(fwy_engine_reload(engine, NULL, &(fwy_call){sizeof(fwy_call), .future = &future}));
    assert_ok(fwy_future_result(future));
    fwy_future_close(future);

    fwy_backend_counters counters = {sizeof counters};
    assert_status(fwy_engine_operation_counters(engine, 1, 0, &counters), FWY_BAD_ARGUMENT);
    assert_status(fwy_engine_operation_counters(engine, 0, 99, &counters), FWY_BAD_ARGUMENT);
    assert_status(fwy_engine_operation_counters(NULL, 0, 0, &counters), FWY_BAD_ARGUMENT);
    assert_status(fwy_engine_list_settings(engine, NULL, NULL), FWY_BAD_ARGUMENT);

    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    assert_ok(fwy_engine_status_prometheus(engine, false, output));
    assert_status(fwy_engine_status_prometheus(NULL, false, output), FWY_BAD_ARGUMENT);
    assert_int_equal(fwy_buffer_size(output), 0);
    fwy_buffer_close(output);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    assert_ok(fwy_rules_open_memory(TEXT("a\tbb"), NULL, &one_rule));
    const fwy_rules_options in_order = {sizeof in_order, .flags = FWY_RULES_SEQUENTIAL};
    assert_ok(fwy_rules_open_memory(TEXT("a\tbb\nbb\td"), &in_order, &two_rules));
    assert_ok(
        fwy_vocab_open_memory(TEXT("[\"<pad>\", \"<unk>\", \"a\", \"b\", \"ab\"]"), NULL, &vocab));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_option_is_refused_unless_it_is_zero),
        cmocka_unit_test(an_engine_needs_no_options),
        cmocka_unit_test(a_null_buffer_is_no_input),
        cmocka_unit_test(a_library_or_resident_buffer_may_be_input_and_output),
        cmocka_unit_test(the_callers_memory_may_not),
        cmocka_unit_test(a_handle_is_null_after_a_failure),
        cmocka_unit_test(handles_may_be_closed_in_any_order),
        cmocka_unit_test(a_value_needs_its_flag_only_to_be_zero),
        cmocka_unit_test(two_results_cannot_share_a_buffer),
        cmocka_unit_test(a_result_is_as_long_as_the_caller_says),
        cmocka_unit_test(operators_calls_follow_the_same_rules),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_vocab_close(vocab);
    fwy_rules_close(two_rules);
    fwy_rules_close(one_rule);
    fwy_engine_close(engine);
    return test_finish(failures);
}
