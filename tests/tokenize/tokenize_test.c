/* What tokenize promises, with answers worked out from its rules, on one backend. */
#include <stdlib.h>

#include "samples.h"

static fwy_engine *engine;
static fwy_buffer *ids;

static fwy_status tokenize(const char *vocab_text, const fwy_vocab_options *vocab_options,
                           fwy_special_tokens special, fwy_input text)
{
    fwy_vocab *const vocab = open_sample(vocab_text, vocab_options);
    const fwy_tokenize_options options = {sizeof options, special};
    const fwy_status status = fwy_tokenize(engine, vocab, text, &options, ids, NULL);
    fwy_vocab_close(vocab);
    return status;
}

static char *repeated(char byte, size_t size)
{
    char *const text = malloc(size);
    assert_non_null(text);
    return memset(text, byte, size);
}

static void greedy_backs_up_and_marks_unknown_bytes(void **state)
{
    (void)state;
    assert_ok(tokenize(GREEDY_SAMPLE, NULL, 0, from_string("aab aaaa\u00e9")));
    assert_ids(ids, 0, 4, 3, 2, 0, 1, 1);
    const fwy_vocab_options zero = {sizeof zero, .has_unknown_id = true};
    assert_ok(tokenize(GREEDY_SAMPLE, &zero, 0, from_string("b ")));
    assert_ids(ids, 0, 3);
}

static bool count_bytes(void *total, const void *data, size_t size)
{
    (void)data;
    *(size_t *)total += size;
    return true;
}

/* "b" is covered only after an "a" of the same document. */
static void greedy_with_no_unknown_token_refuses_an_uncovered_byte(void **state)
{
    (void)state;
    static const char cause[] = "byte 0x62 at offset 3";
    fwy_vocab *const vocab = open_sample("[\"a\", \"ab\"]", NULL);
    const fwy_input covered = from_string("abaab");
    const fwy_input uncovered = from_string("aabb");
    uint64_t count;
    uint64_t id_offsets[3];
    assert_int_equal(fwy_vocab_id_count(vocab), 2);
    assert_ok(fwy_tokenize(engine, vocab, covered, NULL, ids, NULL));
    assert_ids(ids, 1, 0, 1);
    assert_ok(fwy_tokenize_count(engine, vocab, covered, NULL, &count, NULL));
    assert_int_equal(count, 3);
    assert_fails(fwy_tokenize(engine, vocab, uncovered, NULL, ids, NULL), FWY_BAD_INPUT, cause);
    assert_int_equal(fwy_buffer_size(ids), 0);
    assert_fails(fwy_tokenize_count(engine, vocab, uncovered, NULL, &count, NULL), FWY_BAD_INPUT,
                 cause);
    assert_fails(fwy_tokenize_batch(engine, vocab, covered, (uint64_t[]){0, 4, 5}, 2, NULL, NULL,
                                    id_offsets, NULL),
                 FWY_BAD_INPUT, "byte 0x62 at offset 4");

    size_t total = 0;
    fwy_buffer *sink;
    fwy_stream *stream;
    assert_ok(fwy_buffer_open_sink(count_bytes, &total, &sink));
    assert_ok(fwy_tokenize(engine, vocab, covered, NULL, sink, NULL));
    assert_int_equal(total, 3 * sizeof(uint32_t));
    assert_ok(fwy_tokenize_stream_open(engine, vocab, NULL, &stream));
    assert_ok(fwy_stream_write(stream, from_string("aab"), sink, NULL));
    const fwy_status status = fwy_stream_write(stream, from_string("b"), sink, NULL);
    assert_fails(status == FWY_OK ? fwy_stream_finish(stream, sink, NULL) : status, FWY_BAD_INPUT,
                 cause);
    fwy_stream_close(stream);
    fwy_buffer_close(sink);

    fwy_buffer *both;
    assert_ok(fwy_buffer_open_resident(engine, &both));
    assert_ok(fwy_buffer_assign(both, uncovered, NULL));
    assert_fails(fwy_tokenize(engine, vocab, fwy_from_buffer(both), NULL, both, NULL),
                 FWY_BAD_INPUT, cause);
    assert_buffer_equal(both, uncovered.data, uncovered.size);
    fwy_buffer_close(both);
    fwy_vocab_close(vocab);
}

static void wordpiece_follows_the_case_option(void **state)
{
    (void)state;
    const fwy_input text = from_string("Caf\u00e9s,i\vs[CLS]cafex");
    assert_ok(tokenize(BERT_SAMPLE, NULL, 0, text));
    assert_ids(ids, 6, 4, 5, 7, 2, 1);
    const fwy_vocab_options uncased = {sizeof uncased, .lowercase = true};
    assert_ok(tokenize(BERT_SAMPLE, &uncased, FWY_SPECIAL_AS_TEXT, text));
    assert_ids(ids, 3, 4, 5, 7, 1, 1, 1, 1);
}

static void special_tokens_are_the_callers_choice(void **state)
{
    (void)state;
    assert_ok(tokenize(BPE_SAMPLE, NULL, 0, from_string("aaa<a>")));
    assert_ids(ids, 1, 0, 11);
    assert_ok(tokenize(BPE_SAMPLE, NULL, FWY_SPECIAL_AS_TEXT, from_string("aaa<a>")));
    assert_ids(ids, 1, 0, 8, 0, 9);
    assert_ok(
        tokenize(BPE_WITH(ADDED("<a>", "\"lstrip\": true"), ""), NULL, 0, from_string("a  <a> ")));
    assert_ids(ids, 0, 11, 3);

    const char *const strips = BPE_WITH(ADDED("<a>", "\"special\": true, \"rstrip\": true"), "");
    assert_ok(tokenize(strips, NULL, 0, from_string("<a> \n a")));
    assert_ids(ids, 11, 0);
    assert_ok(tokenize(strips, NULL, FWY_SPECIAL_AS_TEXT, from_string("<a> a")));
    assert_ids(ids, 8, 0, 9, 3, 0);
}

/* The ids are those of tokenizers 0.23, for a file that was edited by hand. */
static void added_tokens_are_numbered_in_order(void **state)
{
    (void)state;
    const char *const vocab = BPE_WITH("\"added_tokens\": [{\"id\": 20, \"content\": \"x\"},"
                                       "{\"id\": 21, \"content\": \"\"},"
                                       "{\"id\": 22, \"content\": \"1\"},"
                                       "{\"id\": 23, \"content\": \"x\"},"
                                       "{\"id\": 11, \"content\": \"y\"}],",
                                       "");
    assert_ok(tokenize(vocab, NULL, 0, from_string("x1y")));
    assert_ids(ids, 11, 10, 12);
}

static void nfc_leaves_added_tokens_alone(void **state)
{
    (void)state;
    assert_ok(tokenize(BPE_WITH(NFC_MEMBER ADDED("<a>", "\"special\": true"), ""), NULL, 0,
                       from_string("e\u0301<a>\u0338")));
    assert_ids(ids, 7, 11);
    assert_fails(tokenize(BPE_WITH(NFC_MEMBER ADDED("<K>", "\"special\": true"), ""), NULL, 0,
                          from_string("<\u212a>")),
                 FWY_BAD_INPUT, "only NFC turns into an added token");
}

static size_t take_ids(uint32_t *gathered, size_t count)
{
    const void *data;
    assert_ok(fwy_buffer_view(ids, &data, NULL));
    if (fwy_buffer_size(ids) > 0)
        memcpy(gathered + count, data, fwy_buffer_size(ids));
    return count + fwy_buffer_size(ids) / sizeof *gathered;
}

/* ">" and U+0338 make a character that has no tokens, wherever the stream is cut. */
static void nfc_joins_a_mark_to_a_special_token_taken_as_text(void **state)
{
    (void)state;
    fwy_vocab *const vocab =
        open_sample(BPE_WITH(NFC_MEMBER ADDED("<a>", "\"special\": true"), ""), NULL);
    const fwy_tokenize_options options = {sizeof options, FWY_SPECIAL_AS_TEXT};
    const char text[] = "1<a>\u0338aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
    const uint32_t expected[] = {10, 8, 0, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};
    for (size_t cut = 0; cut < sizeof text; cut++) {
        uint32_t found[sizeof text];
        fwy_stream *stream;
        assert_ok(fwy_tokenize_stream_open(engine, vocab, &options, &stream));
        assert_ok(fwy_stream_write(stream, fwy_from_memory(text, cut), ids, NULL));
        size_t count = take_ids(found, 0);
        assert_ok(fwy_stream_write(stream, from_string(text + cut), ids, NULL));
        count = take_ids(found, count);
        assert_ok(fwy_stream_finish(stream, ids, NULL));
        assert_int_equal(take_ids(found, count), COUNT_OF(expected));
        assert_memory_equal(found, expected, sizeof expected);
        fwy_stream_close(stream);
    }
    fwy_vocab_close(vocab);
}

static void a_stream_refuses_an_added_token_made_by_nfc_wherever_it_is_cut(void **state)
{
    (void)state;
    fwy_vocab *const vocab =
        open_sample(BPE_WITH(NFC_MEMBER ADDED("<K>", "\"special\": true"), ""), NULL);
    const char text[] =
        "a a a a a a a a a a a a a a<\u212a>a a a a a a a a a a a a a a a a a a a a";
    for (size_t cut = 0; cut < sizeof text; cut++) {
        fwy_stream *stream;
        assert_ok(fwy_tokenize_stream_open(engine, vocab, NULL, &stream));
        fwy_status status = fwy_stream_write(stream, fwy_from_memory(text, cut), ids, NULL);
        if (status == FWY_OK)
            status = fwy_stream_write(stream, from_string(text + cut), ids, NULL);
        if (status == FWY_OK)
            status = fwy_stream_finish(stream, ids, NULL);
        assert_fails(status, FWY_BAD_INPUT, "only NFC turns into an added token");
        fwy_stream_close(stream);
    }
    fwy_vocab_close(vocab);
}

/* U+1DF6 is newer than Hugging Face's NFC, so the dot below does not move before it. */
static void nfc_knows_no_newer_marks(void **state)
{
    (void)state;
    const char *const vocab =
        BPE_WITH(NFC_MEMBER, "\"merges\": [], \"vocab\": {\"\u00e1\": 0, \"\u00cc\": 1},");
    assert_ok(tokenize(vocab, NULL, 0, from_string("\u1df6\u0323")));
    assert_ids(ids, 0, 1);
}

static void assert_run(const char *vocab, char byte, size_t size, uint32_t id, size_t token_size)
{
    char *const text = repeated(byte, size);
    assert_ok(tokenize(vocab, NULL, 0, fwy_from_memory(text, size)));
    free(text);
    const void *data;
    assert_ok(fwy_buffer_view(ids, &data, NULL));
    assert_int_equal(fwy_buffer_size(ids), size / token_size * sizeof id);
    for (size_t i = 0; i < size / token_size; i++)
        assert_int_equal(((const uint32_t *)data)[i], id);
}

/* Quadratic time would not end within the test's limit. */
static void a_megabyte_of_one_byte_is_exact(void **state)
{
    (void)state;
    const size_t size = 1200000;
    assert_run(GREEDY_SAMPLE, 'a', size, 2, 3);
    assert_run(BERT_SAMPLE, 'a', size, 1, size);
    assert_run(BPE_SAMPLE, 'a', size, 2, 4);
    assert_run(BPE_SAMPLE, ' ', size, 4, 2);
}

static void a_batch_keeps_its_documents_apart(void **state)
{
    (void)state;
    fwy_vocab *const vocab = open_sample(GREEDY_SAMPLE, NULL);
    const fwy_input text = from_string(" aaaaab ");
    const uint64_t offsets[] = {1, 1, 3, 3, 6, 7, 7};
    const uint64_t expected[] = {0, 0, 2, 2, 3, 4, 4};
    uint64_t id_offsets[COUNT_OF(offsets)];
    const size_t count = COUNT_OF(offsets) - 1;
    for (int only_counts = 0; only_counts < 2; only_counts++) {
        memset(id_offsets, 1, sizeof id_offsets);
        assert_ok(fwy_tokenize_batch(engine, vocab, text, offsets, count, NULL,
                                     only_counts ? NULL : ids, id_offsets, NULL));
        assert_memory_equal(id_offsets, expected, sizeof expected);
    }
    assert_ids(ids, 0, 0, 2, 1);
    assert_fails(
        fwy_tokenize_batch(engine, vocab, text, (uint64_t[]){2, 1}, 1, NULL, ids, id_offsets, NULL),
        FWY_BAD_ARGUMENT, "document 0 ends before it starts");
    assert_fails(
        fwy_tokenize_batch(engine, vocab, text, (uint64_t[]){0, 9}, 1, NULL, ids, id_offsets, NULL),
        FWY_BAD_ARGUMENT, "ends after the text");
    fwy_vocab_close(vocab);
}

static void a_batch_may_have_millions_of_documents(void **state)
{
    (void)state;
    const size_t count = 2000000;
    char *const text = repeated('a', 2 * count);
    uint64_t *const offsets = malloc(2 * (count + 1) * sizeof *offsets);
    assert_non_null(offsets);
    uint64_t *const id_offsets = offsets + count + 1;
    /* Documents of 1 and 3 bytes by turns, each one token. */
    for (size_t i = 0; i <= count; i++)
        offsets[i] = 2 * i - i % 2;
    fwy_vocab *const vocab = open_sample(GREEDY_SAMPLE, NULL);
    assert_ok(fwy_tokenize_batch(engine, vocab, fwy_from_memory(text, 2 * count), offsets, count,
                                 NULL, ids, id_offsets, NULL));
    for (size_t i = 0; i <= count; i++)
        assert_true(id_offsets[i] == i);
    fwy_vocab_close(vocab);
    free(offsets);
    free(text);
}

static void a_resident_buffer_can_be_text_then_ids_then_text(void **state)
{
    (void)state;
    fwy_vocab *const vocab = open_sample(BPE_SAMPLE, NULL);
    const char text[] = "aaaaa  \u00e9<a>\xc3";
    fwy_buffer *buffer;
    assert_ok(fwy_buffer_open_resident(engine, &buffer));
    assert_ok(fwy_buffer_assign(buffer, from_string(text), NULL));
    assert_ok(fwy_tokenize(engine, vocab, fwy_from_buffer(buffer), NULL, buffer, NULL));
    assert_ids(buffer, 2, 0, 3, 3, 7, 11, 5);
    assert_ok(fwy_detokenize(engine, vocab, fwy_from_buffer(buffer), NULL, buffer, NULL));
    assert_buffer_equal(buffer, text, strlen(text));
    fwy_buffer_close(buffer);
    fwy_vocab_close(vocab);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    assert_ok(fwy_buffer_open(&ids));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(greedy_backs_up_and_marks_unknown_bytes),
        cmocka_unit_test(greedy_with_no_unknown_token_refuses_an_uncovered_byte),
        cmocka_unit_test(wordpiece_follows_the_case_option),
        cmocka_unit_test(special_tokens_are_the_callers_choice),
        cmocka_unit_test(added_tokens_are_numbered_in_order),
        cmocka_unit_test(nfc_leaves_added_tokens_alone),
        cmocka_unit_test(nfc_joins_a_mark_to_a_special_token_taken_as_text),
        cmocka_unit_test(a_stream_refuses_an_added_token_made_by_nfc_wherever_it_is_cut),
        cmocka_unit_test(nfc_knows_no_newer_marks),
        cmocka_unit_test(a_batch_keeps_its_documents_apart),
        cmocka_unit_test(a_batch_may_have_millions_of_documents),
        cmocka_unit_test(a_resident_buffer_can_be_text_then_ids_then_text),
        cmocka_unit_test(a_megabyte_of_one_byte_is_exact),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_buffer_close(ids);
    fwy_engine_close(engine);
    return test_finish(failures);
}
