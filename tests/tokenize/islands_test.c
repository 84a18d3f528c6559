/* Resident text is normalised on its device. The faulty plugin stands in for one. */

#include "faults/rig.h"
#include "samples.h"

/* Its words are "a", "ab" and "<m>", which takes the spaces before it. */
#define UNIGRAM_WITH(normalizer)                                                                   \
    "{\"normalizer\": " normalizer ", \"pre_tokenizer\": {\"type\": \"Sequence\","                 \
    " \"pretokenizers\": [{\"type\": \"WhitespaceSplit\"}, {\"type\": \"Metaspace\"}]},"           \
    " \"added_tokens\": [{\"content\": \"<m>\", \"special\": true, \"lstrip\": true}], \"model\":" \
    " {\"unk_id\": 0, \"vocab\": [[\"?\", 0], [\"\u2581a\", -1], [\"\u2581ab\", -1], "             \
    "[\"\u2581\", -1]]}}"
#define LOWERING_UNIGRAM UNIGRAM_WITH("{\"type\": \"Lowercase\"}")

#define COPIES 3000
#define SENTENCE "ab a\n\t aB  <m>Ab "

/* Returns a resident buffer that holds the ids of `copies` of the text. */
static fwy_buffer *tokenize_resident(rig *rig, const char *model, const char *text, size_t copies)
{
    fwy_vocab *const vocab = open_sample(model, NULL);
    fwy_buffer *buffer;
    fwy_buffer *ids;
    char *data;
    assert_ok(fwy_buffer_open_resident(rig->engine, &buffer));
    assert_ok(fwy_buffer_open_resident(rig->engine, &ids));
    assert_ok(fwy_buffer_resize(buffer, copies * strlen(text), (void **)&data));
    for (size_t at = 0; at < copies * strlen(text); at++)
        data[at] = text[at % strlen(text)];
    assert_ok(fwy_tokenize(rig->engine, vocab, fwy_from_buffer(buffer), NULL, ids, &rig->call));
    fwy_buffer_close(buffer);
    fwy_vocab_close(vocab);
    return ids;
}

static void expect_sentences(fwy_buffer *ids)
{
    static const uint32_t sentence[] = {2, 1, 2, 4, 2};
    uint32_t expected[COPIES * COUNT_OF(sentence)];
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        expected[i] = sentence[i % COUNT_OF(sentence)];
    assert_buffer_equal(ids, expected, sizeof expected);
    fwy_buffer_close(ids);
}

static void the_text_stays_on_the_device(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.slice_size=4096", "fallway.verify=1"));
    fwy_buffer *const ids = tokenize_resident(rig, LOWERING_UNIGRAM, SENTENCE, COPIES);
    assert_null(rig_entry(rig, "host", FWY_OUTCOME_NOTE));
    assert_string_equal(fwy_report_backend(rig->call.report), "faulty");
    assert_int_equal(test_counters(rig->engine, 0).bytes_uploaded, COPIES * strlen(SENTENCE));
    expect_sentences(ids);
}

static void the_next_backend_redoes_an_edit(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.backends=faulty,cpu-avx2"));
    fwy_buffer *const ids = tokenize_resident(rig, LOWERING_UNIGRAM, SENTENCE, COPIES);
    test_kill_child(rig_faulty_info(rig).worker_pid);
    expect_sentences(ids);
    assert_int_equal(test_counters(rig->engine, 1).calls, 2);
}

static void an_edit_may_multiply_the_text(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const ids = tokenize_resident(
        rig,
        UNIGRAM_WITH("{\"type\": \"Replace\", \"pattern\": {\"String\": \"x\"}, \"content\":"
                     " \"          a  ab \"}"),
        "abx<m>ab ", COPIES);
    assert_null(rig_entry(rig, "host", FWY_OUTCOME_NOTE));
    expect_sentences(ids);
}

static void the_host_takes_an_island_that_is_too_long(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const ids = tokenize_resident(rig, LOWERING_UNIGRAM, "B", 70000);
    rig_expect_entry(rig, "host", FWY_OUTCOME_NOTE, "normalised on the host");
    assert_ids(ids, 3, 0);
    fwy_buffer_close(ids);
}

/* Once the control character is dropped, the accent joins the letter that was taken for an anchor.
 */
static void the_host_takes_a_text_whose_anchor_changes(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const ids = tokenize_resident(
        rig,
        UNIGRAM_WITH("{\"type\": \"Sequence\", \"normalizers\": [{\"type\": \"Nmt\"},"
                     " {\"type\": \"NFC\"}]}"),
        "ab a\x01\u0301 a", 1);
    rig_expect_entry(rig, "host", FWY_OUTCOME_NOTE, "normalised on the host");
    assert_ids(ids, 2, 3, 0, 1);
    fwy_buffer_close(ids);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_text_stays_on_the_device),
        RIG_TEST(the_next_backend_redoes_an_edit),
        RIG_TEST(an_edit_may_multiply_the_text),
        RIG_TEST(the_host_takes_an_island_that_is_too_long),
        RIG_TEST(the_host_takes_a_text_whose_anchor_changes),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
