/* Loading vocabularies, refusing them, and decoding. */
#include <stdio.h>
#include <stdlib.h>

#include "samples.h"

static fwy_engine *engine;
static fwy_buffer *output;

static void assert_refused(const void *data, size_t size, const char *cause)
{
    fwy_vocab *vocab;
    assert_fails(fwy_vocab_open_memory(data, size, NULL, &vocab), FWY_BAD_INPUT, cause);
    assert_null(vocab);
}

#define STEP(part, type) "\"" part "\": {\"type\": \"" type "\"},"
#define SPLIT_BY(regex) \
    "\"pre_tokenizer\": {\"type\": \"Split\", \"pattern\": {\"Regex\": \"" regex "\"}},"

static void what_is_wrong_or_unsupported_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no tokens"},
        {"[UNK]\ra\r", "CR alone"},
        {"plain\nwords\n", "not a Crayon .dat"},
        {"a\n [UNK]\n", "a vocab.txt with [UNK]"},
        {"\xff\xfe[", "UTF-16"},
        {"{\"[UNK]\": 0, \"##s\": 1}", "tokens of a WordPiece model"},
        {"[\"[UNK]\", \"##s\"]", "tokens of a WordPiece model"},
        {"[\"\u0120the\"]", "tokens of a BPE"},
        {"{\"vocab_size\": 30522, \"n_layer\": 12}", "a model's settings"},
        {"{\"name\": \"bert\", \"do_lower_case\": true}", "a model's settings"},
        {"[\"a\", 3]", "item 1: it is not a string"},
        {"[\"a\",\n\"b\"", "vocabulary:2:"},
        {"{\"a\": -1}", "id -1 is not between"},
        {"1 'a' 1\n2 'bc' 3\n", "vocabulary:2: the token has 2 bytes, not 3"},
        {"1 '\\q' 1\n", "bad escape"},
        {"[UNK]\n\xe9\n", "vocabulary:2: the line is not UTF-8"},
        {"{\"model\": {\"type\": \"Trigram\"}}", "the model Trigram is not supported"},
        {"{\"model\": {\"vocab\": [[\"a\", 0]]}}", "Unigram with no unk_id"},
        {"{\"model\": {\"unk_id\": 0, \"vocab\": [[\"a\"]]}}", "token 0 is not a string and a"},
        {BPE_WITH("", "\"byte_fallback\": true,"), "byte_fallback with ByteLevel is not"},
        {BPE_WITH("", "\"dropout\": 0.1,"), "dropout is not supported"},
        {BPE_WITH("", "\"continuing_subword_prefix\": \"##\","), "continuing_subword_prefix in"},
        {BPE_WITH("", "\"unk_token\": \"b\","), "the unk_token \"b\" is not in"},
        {BPE_WITH("", "\"unk_token\": \"aa\","), "stands for no text of its own"},
        {BPE_WITH("", "\"merges\": [\"a b\"],"), "merge 0: "},
        {BPE_WITH(STEP("normalizer", "ByteLevel"), ""), "the normalizer ByteLevel is not"},
        {BPE_WITH(STEP("pre_tokenizer", "UnicodeScripts"), ""), "pre-tokenizer UnicodeScripts is"},
        {BPE_WITH(STEP("post_processor", "Other"), ""), "the post-processor Other is not"},
        {BPE_WITH(STEP("decoder", "CTC"), ""), "the decoder CTC"},
        {BPE_WITH("\"normalizer\": {\"type\": \"Precompiled\", \"precompiled_charsmap\": "
                  "\"/////wAA\"},",
                  ""),
         "rules of normalisation are damaged"},
        {BPE_WITH(SPLIT_BY("(?<=a)b"), ""), "the pattern \"(?<=a)b\": looking behind"},
        {BPE_WITH(SPLIT_BY("a(?=bc)"), ""), "looking ahead by more than one character is not"},
        {BPE_WITH(SPLIT_BY("\\\\p{Klingon}"), ""), "the property \\p{Klingon} is not"},
        {BPE_WITH(SPLIT_BY("a*"), ""), "a pattern that can match no text is not"},
        {BPE_WITH(SPLIT_BY("[ab]*a[ab]{20}"), ""), "over 2048 states"},
        {BPE_WITH(SPLIT_BY("(a"), ""), "a \")\" is missing"},
        {"\n\x08\n\x01"
         "a\x15\1\1\1\1\n\x7f",
         "SentencePiece model is damaged or cut short"},
        {"#version: 0.2\na b\n", "the merges of a BPE model, without its tokens"},
        {"#version: 0.2\na b</w>\n", "it has 1 of CLIP's 48894 merges"},
        {"{\"config\": {\"pattern\": \"a\"}, \"vocab\": []}", "does not say how many tokens"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    assert_refused("[\0\"\0", 4, "UTF-16");
}

/* The one token "\x01", as Crayon's Python builder writes it. */
typedef struct small_dat {
    char magic[4];
    uint32_t version;
    uint32_t slots;
    int32_t base[3];
    int32_t check[3];
    int32_t values[3];
} small_dat;

static const small_dat good_dat = {{'C', 'R', 'A', 'Y'}, 2, 3, {1, 1, 1}, {0, -1, 0}, {-1, -1, 7}};

#define ASSERT_DAMAGE_REFUSED(member, value, cause) \
    do {                                            \
        small_dat dat = good_dat;                   \
        dat.member = (value);                       \
        assert_refused(&dat, sizeof dat, cause);    \
    } while (0)

static void a_damaged_dat_is_refused(void **state)
{
    (void)state;
    fwy_vocab *vocab;
    assert_ok(fwy_vocab_open_memory(&good_dat, sizeof good_dat, NULL, &vocab));
    assert_ok(fwy_tokenize(engine, vocab, from_string("\x01\x02\xff"), NULL, output, NULL));
    assert_ids(output, 7, 1, 1);
    fwy_vocab_close(vocab);

    assert_refused(&good_dat, sizeof good_dat - 1, "3 slots take 48 bytes, but it has 47");
    ASSERT_DAMAGE_REFUSED(slots, 3 + (UINT32_C(1) << 30), "but it has 48");
    assert_refused("CRYN\1\0\0", 8, "CRYN");
    ASSERT_DAMAGE_REFUSED(version, 3, "version 3");
    ASSERT_DAMAGE_REFUSED(base[2], -5, "slot 2: its base is negative");
    ASSERT_DAMAGE_REFUSED(base[0], 0, "slot 0: the root has a parent");
    ASSERT_DAMAGE_REFUSED(base[0], 3, "slot 2: no byte leads to it");
    ASSERT_DAMAGE_REFUSED(check[2], 3, "slot 2: its parent is not in the file");
    ASSERT_DAMAGE_REFUSED(check[2], 1, "slot 2: its parent is a free slot");
    ASSERT_DAMAGE_REFUSED(check[2], 2, "slot 2: it lies on a loop");
    ASSERT_DAMAGE_REFUSED(values[2], -2, "slot 2: its id is negative");
}

static void options_must_suit_the_file(void **state)
{
    (void)state;
    fwy_vocab *vocab;
    const fwy_vocab_options uncased = {sizeof uncased, .lowercase = true};
    assert_fails(fwy_vocab_open_memory(BPE_SAMPLE, strlen(BPE_SAMPLE), &uncased, &vocab),
                 FWY_BAD_ARGUMENT, "lowercase is for a vocab.txt");
    const fwy_vocab_options cased = {sizeof cased, .flags = FWY_VOCAB_NO_LOWERCASE};
    assert_fails(fwy_vocab_open_memory("[\"a\"]", 5, &cased, &vocab), FWY_BAD_ARGUMENT,
                 "lowercase is for a vocab.txt");
    const fwy_vocab_options newer = {sizeof newer, .flags = UINT64_C(1) << 63};
    assert_status(fwy_vocab_open_memory("[\"a\"]", 5, &newer, &vocab), FWY_BAD_ARGUMENT);
    assert_fails(fwy_vocab_open_memory("YQ== 0", 6, NULL, &vocab), FWY_BAD_ARGUMENT, "encoding");
    const fwy_vocab_options named = {sizeof named, "CL100K_base"};
    assert_fails(fwy_vocab_open_memory("YQ== 0", 6, &named, &vocab), FWY_BAD_INPUT,
                 "byte 0x00 has no token");
    assert_fails(fwy_vocab_open_memory("\n", 1, &named, &vocab), FWY_BAD_INPUT, "no tokens");
    assert_fails(fwy_vocab_open_memory("YQ== 50255", 10, &named, &vocab), FWY_BAD_ARGUMENT,
                 "are those of r50k");
}

static void rwkv_literals_are_pythons(void **state)
{
    (void)state;
    fwy_vocab *const vocab =
        open_sample("\xef\xbb\xbf"
                    "2 b'\\x80' 1\r\n3 '\\x80' 2\r\n\r\n4 \"' \\n\" 3\r\n5 '\\u4e2d\\\\' 4\r\n",
                    NULL);
    assert_ok(
        fwy_tokenize(engine, vocab, from_string("\x80\xc2\x80' \n\u4e2d\\"), NULL, output, NULL));
    assert_ids(output, 2, 3, 4, 5);
    fwy_vocab_close(vocab);
}

static fwy_status decode(const char *contents, const uint32_t *ids, size_t size)
{
    fwy_vocab *const vocab = open_sample(contents, NULL);
    const fwy_status status =
        fwy_detokenize(engine, vocab, fwy_from_memory(ids, size), NULL, output, NULL);
    fwy_vocab_close(vocab);
    return status;
}

static void ids_decode(void **state)
{
    (void)state;
    const uint32_t ids[] = {3, 4, 5, 7, 8};
    assert_ok(decode(BERT_SAMPLE, ids, 4 * sizeof *ids));
    assert_buffer_equal(output, "cafes, is", 9);
    assert_fails(decode("{\"vocab\": {\"x\": 3, \"y\": 5}}", ids, 3 * sizeof *ids), FWY_BAD_INPUT,
                 "number 2: the vocabulary has no token 4");
    assert_fails(decode(BERT_SAMPLE, ids, sizeof ids), FWY_BAD_INPUT,
                 "number 5: the vocabulary has no token 8");
    assert_int_equal(fwy_buffer_size(output), 0);
    assert_fails(decode(BERT_SAMPLE, ids, 3), FWY_BAD_INPUT, "cut short");
}

/* The walk here is that of Crayon's engine, on the bytes of the file. */
static void a_built_dat_holds_every_token(void **state)
{
    (void)state;
    enum {
        TOKENS = 250000,
        LINE = 9
    };
    char *const list = malloc((size_t)TOKENS * LINE + 1);
    assert_non_null(list);
    for (uint32_t id = 0; id < TOKENS; id++)
        snprintf(list + (size_t)id * LINE, LINE + 1, "%08x\n", id * UINT32_C(2654435761));
    const fwy_vocab_options as_list = {sizeof as_list, .token_list = true};
    fwy_vocab *const vocab = open_sample(list, &as_list);
    assert_ok(fwy_vocab_write_dat(engine, vocab, output, NULL));
    fwy_vocab_close(vocab);

    const void *data;
    assert_ok(fwy_buffer_view(output, &data, NULL));
    const int32_t slots = ((const int32_t *)data)[2];
    const int32_t *const base = (const int32_t *)data + 3;
    assert_memory_equal(data, "CRAY\2\0\0", 8);
    assert_int_equal(fwy_buffer_size(output), 12 + 12 * (size_t)slots);
    for (int32_t id = 0; id < TOKENS; id++) {
        int32_t slot = 0;
        for (const char *next = list + (size_t)id * LINE; *next != '\n'; next++) {
            const int32_t child = base[slot] + *next;
            assert_true(child >= 0 && child < slots && base[slots + child] == slot);
            slot = child;
        }
        assert_int_equal(base[2 * slots + slot], id);
    }
    free(list);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    assert_ok(fwy_buffer_open(&output));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_wrong_or_unsupported_is_named),
        cmocka_unit_test(a_damaged_dat_is_refused),
        cmocka_unit_test(options_must_suit_the_file),
        cmocka_unit_test(rwkv_literals_are_pythons),
        cmocka_unit_test(ids_decode),
        cmocka_unit_test(a_built_dat_holds_every_token),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_buffer_close(output);
    fwy_engine_close(engine);
    return test_finish(failures);
}
