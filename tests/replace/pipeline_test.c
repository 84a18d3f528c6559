/* Decompress, replace and tokenize over one resident buffer: the text must not cross the bus. */
#include <stdlib.h>

#include "model.h"
#include "support/support.h"

#define TEXT_SIZE (300 * KIB)

static void only_compressed_bytes_go_up_and_ids_come_down(void **state)
{
    (void)state;
    static const fwy_rule list[] = {RULE("ab", "c"), RULE("c ", "b  a")};
    static const char tokens[] = "[\"a\", \"b\", \"c\", \" \", \"bb\", \"  a\", \"cca\"]";
    static char plain[TEXT_SIZE];
    rng_fill(&(rng){1}, plain, sizeof plain, "abc ");
    fwy_engine *const engine = test_engine(NULL);
    fwy_engine *const reference = test_engine_on("reference", NULL);
    fwy_rules *rules;
    fwy_vocab *vocab;
    fwy_buffer *packed;
    fwy_buffer *text;
    fwy_buffer *ids;
    assert_ok(fwy_rules_open_list(list, COUNT_OF(list), NULL, &rules));
    assert_ok(fwy_vocab_open_memory(tokens, strlen(tokens), NULL, &vocab));
    assert_ok(fwy_buffer_open(&packed));
    assert_ok(fwy_buffer_open_resident(engine, &text));
    assert_ok(fwy_buffer_open(&ids));
    assert_ok(fwy_compress(reference, fwy_from_memory(plain, sizeof plain), NULL, packed, NULL));

    assert_ok(fwy_decompress(engine, fwy_from_buffer(packed), NULL, text, NULL));
    assert_ok(fwy_replace(engine, rules, fwy_from_buffer(text), NULL, text, NULL));
    assert_ok(fwy_tokenize(engine, vocab, fwy_from_buffer(text), NULL, ids, NULL));
    const fwy_backend_counters moved = test_counters(engine, 0);
    assert_in_range(moved.bytes_uploaded, fwy_buffer_size(packed) * 9 / 10,
                    fwy_buffer_size(packed));
    assert_int_equal(moved.bytes_downloaded, fwy_buffer_size(ids));

    model_result rewritten = model_replace(list, COUNT_OF(list), false, 0, plain, sizeof plain);
    const void *expected;
    assert_ok(fwy_tokenize(reference, vocab, fwy_from_memory(rewritten.text, rewritten.size), NULL,
                           packed, NULL));
    assert_ok(fwy_buffer_view(packed, &expected, NULL));
    assert_buffer_equal(ids, expected, fwy_buffer_size(packed));

    model_free(&rewritten);
    fwy_buffer_close(ids);
    fwy_buffer_close(text);
    fwy_buffer_close(packed);
    fwy_vocab_close(vocab);
    fwy_rules_close(rules);
    fwy_engine_close(reference);
    fwy_engine_close(engine);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_compressed_bytes_go_up_and_ids_come_down),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
