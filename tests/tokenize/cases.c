/* Every row of the outside cases: real vocabularies, and the ids that their own libraries give. */
#include <stdlib.h>

#include "support/support.h"

#define MOST_VOCABS 16

static fwy_engine *engine;

/* They all stay open, and the rows take them in turn. */
static struct {
    const char *path;
    fwy_vocab *vocab;
} vocabs[MOST_VOCABS];

static fwy_vocab *vocab_for(manifest *rows)
{
    const char *const path = manifest_path(rows, "vocabulary");
    size_t i = 0;
    while (vocabs[i].path && strcmp(vocabs[i].path, path) != 0)
        assert_true(++i < MOST_VOCABS);
    if (!vocabs[i].path) {
        const char *const kind = manifest_field(rows, "kind");
        const char *const prefix = "tiktoken-";
        const fwy_vocab_options options = {.struct_size = sizeof options,
                                           .encoding =
                                               strstr(kind, prefix) ? kind + strlen(prefix) : NULL};
        assert_ok(fwy_vocab_open(path, &options, &vocabs[i].vocab));
        vocabs[i].path = path;
    }
    return vocabs[i].vocab;
}

static bool row_passes(manifest *rows, fwy_buffer *ids)
{
    size_t size;
    char *const text = test_read_file(manifest_path(rows, "input"), &size);
    assert_ok(fwy_tokenize(engine, vocab_for(rows), fwy_from_memory(text, size), NULL, ids, NULL));
    free(text);
    const void *data;
    assert_ok(fwy_buffer_view(ids, &data, NULL));
    const uint32_t *const got = data;
    const size_t count = fwy_buffer_size(ids) / sizeof *got;

    char *const expected = test_read_file(manifest_path(rows, "expected_ids"), &size);
    char *next = expected;
    size_t same = 0;
    while (same < count && next[strspn(next, "\n")] && strtoul(next, &next, 10) == got[same])
        same++;
    const bool passes = same == count && !next[strspn(next, "\n")];
    if (!passes)
        print_error("%s on %s: the ids differ from number %zu on\n",
                    manifest_field(rows, "vocabulary"), manifest_field(rows, "input"), same);
    free(expected);
    return passes;
}

static void every_row_gives_its_ids(void **state)
{
    (void)state;
    manifest *const rows = manifest_open("tokenize");
    fwy_buffer *ids;
    assert_ok(fwy_buffer_open(&ids));
    unsigned passed = 0;
    unsigned failed = 0;
    while (manifest_next(rows))
        ++*(row_passes(rows, ids) ? &passed : &failed);
    print_message("%u rows passed\n", passed);
    for (size_t i = 0; i < MOST_VOCABS; i++)
        fwy_vocab_close(vocabs[i].vocab);
    fwy_buffer_close(ids);
    manifest_close(rows);
    assert_true(passed > 0);
    assert_int_equal(failed, 0);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(NULL);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_row_gives_its_ids)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_engine_close(engine);
    return test_finish(failures);
}
