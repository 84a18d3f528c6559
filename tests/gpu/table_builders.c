/* The builders of large tables report as they go, and stop at whichever report cancels them. */
#include <stdlib.h>

#include "algorithms/replace/automaton.h"
#include "algorithms/tokenize/tables.h"
#include "support/support.h"

#define RULES 6000
#define PATTERN_SIZE 8

/* The vocabulary has every string of two bytes, and its trie has a slot for each prefix. */
#define BYTES 256
#define SLOTS (1 + BYTES + BYTES * BYTES)

typedef struct many_rules {
    fwy_replace_table table;
    fwy_replace_rule rules[RULES];
    uint64_t patterns[RULES];
} many_rules;

typedef struct pair_vocab {
    fwy_vocab_header header;
    uint32_t base[SLOTS];
    uint32_t check[SLOTS];
    uint32_t values[SLOTS];
    uint16_t char_page;
    uint32_t token_starts[SLOTS];
    uint8_t token_bytes[BYTES + 2 * BYTES * BYTES];
    fwy_bpe_merge merges[BYTES * BYTES];
} pair_vocab;

typedef struct report_count {
    unsigned made;
    unsigned cancel_at; /* 0 for never */
} report_count;

typedef bool table_build_fn(const void *source, build_progress *progress);

static bool count_report(void *context)
{
    report_count *const count = context;
    return ++count->made != count->cancel_at;
}

static void check_cancelling(table_build_fn *build, const void *source, unsigned least_reports)
{
    report_count whole = {0};
    assert_true(build(source, NULL));
    assert_true(build(source, &(build_progress){count_report, &whole}));
    assert_true(whole.made >= least_reports);
    for (unsigned report = 1; report <= whole.made; report++) {
        report_count cut_short = {.cancel_at = report};
        assert_false(build(source, &(build_progress){count_report, &cut_short}));
        assert_int_equal(cut_short.made, report);
    }
}

static bool build_automaton(const void *table, build_progress *progress)
{
    automaton *const built = automaton_build(table, progress);
    if (built)
        automaton_destroy(built);
    return built != NULL;
}

static void an_automaton_can_be_cancelled(void **state)
{
    (void)state;
    static many_rules set = {.table = {RULES, PATTERN_SIZE, 0, 1}};
    for (uint32_t index = 0; index < RULES; index++) {
        set.patterns[index] = index * UINT64_C(0x9e3779b97f4a7c15) & UINT64_C(0x0f0f0f0f0f0f0f0f);
        set.rules[index] =
            (fwy_replace_rule){offsetof(many_rules, patterns) + index * PATTERN_SIZE, PATTERN_SIZE};
    }
    check_cancelling(build_automaton, &set, 20);
}

static bool build_model(const void *vocab, build_progress *progress)
{
    model_tables tables;
    const bool is_built = model_tables_build(&tables, vocab, progress);
    if (is_built)
        model_tables_free(&tables);
    assert_null(tables.data);
    return is_built;
}

#define TABLE_OF(member, count)             \
    {                                       \
        offsetof(pair_vocab, member), count \
    }

static void tokenizer_tables_can_be_cancelled(void **state)
{
    (void)state;
    static pair_vocab vocab = {.header = {
                                   .variant = FWY_TOKENIZE_BPE,
                                   .longest = 2,
                                   .roots = {0, FWY_NO_TOKEN, FWY_NO_TOKEN, FWY_NO_TOKEN},
                                   .base = TABLE_OF(base, SLOTS),
                                   .check = TABLE_OF(check, SLOTS),
                                   .values = TABLE_OF(values, SLOTS),
                                   .char_pages = TABLE_OF(char_page, 1),
                                   .token_starts = TABLE_OF(token_starts, SLOTS),
                                   .token_bytes = TABLE_OF(token_bytes, sizeof vocab.token_bytes),
                                   .merges = TABLE_OF(merges, BYTES * BYTES),
                               }};
    vocab.check[0] = vocab.values[0] = FWY_NO_TOKEN;
    for (uint32_t slot = 0; slot <= BYTES; slot++)
        vocab.base[slot] = 1 + slot * BYTES;
    for (uint32_t id = 0, size = 0; id + 1 < SLOTS; id++) {
        vocab.check[id + 1] = id / BYTES;
        vocab.values[id + 1] = id;
        if (id >= BYTES) {
            vocab.merges[id - BYTES] = (fwy_bpe_merge){id / BYTES - 1, id % BYTES, id, id - BYTES};
            vocab.token_bytes[size++] = (uint8_t)(id / BYTES - 1);
        }
        vocab.token_bytes[size++] = (uint8_t)id;
        vocab.token_starts[id + 1] = size;
    }
    check_cancelling(build_model, &vocab, 20);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_automaton_can_be_cancelled),
        cmocka_unit_test(tokenizer_tables_can_be_cancelled),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
