/* Tokenize at its limits, and when a backend or a call fails. */
#include <stdio.h>
#include <stdlib.h>

#include "faults/rig.h"
#include "samples.h"

/* A megabyte of `pattern`, for free(). */
static char *make_chunk(const char *pattern)
{
    char *const chunk = malloc(MIB);
    assert_non_null(chunk);
    for (size_t i = 0; i < MIB; i++)
        chunk[i] = pattern[i % strlen(pattern)];
    return chunk;
}

static fwy_stream *open_stream(fwy_engine *engine)
{
    fwy_vocab *const vocab = open_sample(BPE_SAMPLE, NULL);
    fwy_stream *stream;
    assert_ok(fwy_tokenize_stream_open(engine, vocab, NULL, &stream));
    fwy_vocab_close(vocab);
    return stream;
}

static void a_stream_refuses_text_that_never_breaks(void **state)
{
    (void)state;
    fwy_engine *const engine = test_engine(NULL);
    fwy_stream *const stream = open_stream(engine);
    fwy_buffer *ids;
    assert_ok(fwy_buffer_open(&ids));
    char *const chunk = make_chunk("a");
    size_t sent = 0;
    fwy_status status = FWY_OK;
    for (; status == FWY_OK && sent < 2 * FWY_TOKENIZE_MAX_UNBROKEN; sent += MIB)
        status = fwy_stream_write(stream, fwy_from_memory(chunk, MIB), ids, NULL);
    assert_fails(status, FWY_BAD_INPUT, "32 MiB with no place to cut");
    assert_true(sent > FWY_TOKENIZE_MAX_UNBROKEN);
    free(chunk);
    fwy_buffer_close(ids);
    fwy_stream_close(stream);
    fwy_engine_close(engine);
}

static void a_stream_is_not_cut_in_the_spaces_that_a_token_takes(void **state)
{
    (void)state;
    fwy_engine *const engine = test_engine(NULL);
    fwy_vocab *const vocab = open_sample(
        "{\"added_tokens\": [{\"content\": \"<m>\", \"normalized\": true, \"rstrip\": true}],"
        " \"model\": {\"unk_id\": 0, \"vocab\": [[\"?\", 0], [\"a\", -1], [\" \", -1]]}}",
        NULL);
    char text[1000];
    snprintf(text, sizeof text, "<m>%*s", 900, "");
    fwy_stream *stream;
    fwy_buffer *ids;
    assert_ok(fwy_tokenize_stream_open(engine, vocab, NULL, &stream));
    assert_ok(fwy_buffer_open(&ids));
    memset(text + 903, 'a', 96);
    assert_ok(fwy_stream_write(stream, fwy_from_memory(text, 999), ids, NULL));
    const size_t size = fwy_buffer_size(ids);
    assert_ok(fwy_stream_finish(stream, ids, NULL));
    assert_int_equal(size + fwy_buffer_size(ids), (1 + 96) * sizeof(uint32_t));
    fwy_buffer_close(ids);
    fwy_stream_close(stream);
    fwy_vocab_close(vocab);
    fwy_engine_close(engine);
}

static void a_backend_that_never_finds_a_cut_has_failed(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    fwy_stream *const stream = open_stream(rig->engine);
    char *const chunk = make_chunk("aaaa ");
    assert_ok(fwy_stream_write(stream, from_string("a"), rig->answer, &rig->call));
    rig_order(rig, FAULT_STALL, 1);
    assert_ok(fwy_stream_write(stream, fwy_from_memory(chunk, MIB), rig->answer, &rig->call));
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_FAILED, "no progress");
    assert_true(fwy_buffer_size(rig->answer) > MIB);
    free(chunk);
    fwy_stream_close(stream);
}

static void a_failure_in_place_spares_text_that_needs_nfc(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("fallway.backends=faulty"));
    fwy_vocab *const vocab = open_sample(BPE_WITH(NFC_MEMBER, ""), NULL);
    const fwy_input text = from_string("e\u0301");
    const fwy_input in_place = fwy_from_buffer(rig->answer);
    assert_ok(fwy_buffer_assign(rig->answer, text, NULL));
    assert_ok(fwy_tokenize(rig->engine, vocab, in_place, NULL, rig->answer, NULL));
    assert_ids(rig->answer, 7);

    assert_ok(fwy_buffer_assign(rig->answer, text, NULL));
    rig_order(rig, FAULT_DECLINE, 1);
    assert_status(fwy_tokenize(rig->engine, vocab, in_place, NULL, rig->answer, NULL),
                  FWY_NO_BACKEND);
    assert_buffer_equal(rig->answer, text.data, text.size);
    fwy_vocab_close(vocab);
}

static void input_and_output_cannot_share_the_callers_memory(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_vocab *const vocab = open_sample(BPE_SAMPLE, NULL);
    uint32_t memory[4] = {0};
    const fwy_input input = fwy_from_memory(memory + 1, sizeof *memory);
    fwy_buffer *output;
    assert_ok(fwy_buffer_open_memory(memory, sizeof memory, &output));
    assert_fails(fwy_tokenize(rig->engine, vocab, input, NULL, output, NULL), FWY_BAD_ARGUMENT,
                 "overlap");
    assert_fails(fwy_detokenize(rig->engine, vocab, input, NULL, output, NULL), FWY_BAD_ARGUMENT,
                 "overlap");
    fwy_buffer_close(output);
    fwy_vocab_close(vocab);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_refuses_text_that_never_breaks),
        cmocka_unit_test(a_stream_is_not_cut_in_the_spaces_that_a_token_takes),
        RIG_TEST(a_backend_that_never_finds_a_cut_has_failed),
        RIG_TEST(a_failure_in_place_spares_text_that_needs_nfc),
        RIG_TEST(input_and_output_cannot_share_the_callers_memory),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
