/* A corpus has the same bytes whatever befalls the run that writes it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "faults/rig.h"
#include "support/util.h"

#define LARGE_SIZE (5 * MIB) /* several threads' shares */

static fwy_vocab *vocab;
static fwy_rules *rules;
static char *inputs[3];
static char *expected; /* the manifest, which has a checksum of each shard */

/* Makes the allocations that follow fail, from the one with this number on. */
static _Atomic int64_t allocations_left = INT64_MAX;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
    return allocations_left-- > 0 ? __real_calloc(count, size) : (errno = ENOMEM, NULL);
}

void *__wrap_realloc(void *old, size_t size)
{
    return allocations_left-- > 0 ? __real_realloc(old, size) : (errno = ENOMEM, NULL);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* With two threads, the last file is not begun until the bad record has been reported. */
static bool has_skipped;
static ledger *liar;

static void note_skipped(void *context, const char *message)
{
    (void)context, (void)message;
    has_skipped = true;
    if (liar)
        liar->fault = FAULT_WRONG;
}

static fwy_status write_corpus(fwy_engine *engine, const char *folder, const fwy_call *call)
{
    const fwy_corpus_options options = {sizeof options,
                                        FWY_CORPUS_LINES | FWY_CORPUS_HAS_EOD | FWY_CORPUS_SKIP_BAD,
                                        .rules = rules, .skipped = note_skipped};
    const fwy_shard_options shards = {sizeof shards, .shard_size = 200 * KIB};
    return fwy_corpus_write(engine, vocab, (const char *const *)inputs, &options, folder, &shards,
                            NULL, call);
}

/* Returns the manifest. */
static char *finish_corpus(fwy_engine *engine, const char *folder, const fwy_call *call)
{
    assert_ok(write_corpus(engine, folder, call));
    char path[4096];
    snprintf(path, sizeof path, "%s/manifest.json", folder);
    return test_read_file(path, &(size_t){0});
}

static void expect_same_corpus(fwy_engine *engine, const char *name, const fwy_call *call)
{
    char *const folder = test_scratch_path(name);
    char *const manifest = finish_corpus(engine, folder, call);
    assert_string_equal(manifest, expected);
    free(manifest);
    free(folder);
}

static int start(void **state)
{
    (void)state;
    static const char tokens[] = "[\"<end>\", \"a\", \"b\", \" \", \"ab\", \"aab\"]";
    assert_ok(fwy_vocab_open_memory(tokens, strlen(tokens), NULL, &vocab));
    assert_ok(fwy_rules_open_list(&(fwy_rule){"bbb", 3, "a", 1}, 1, NULL, &rules));
    char *const text = malloc(LARGE_SIZE);
    rng random = {1};
    for (size_t i = 0; i < LARGE_SIZE; i++) {
        const uint64_t chance = rng_next(&random);
        text[i] = chance % 200 == 0 ? '\n' : "aab "[chance >> 62];
    }
    text[2 * MIB + 1000] = '?'; /* no token has it */
    inputs[0] = test_write_file("large", text, LARGE_SIZE);
    inputs[1] = test_write_file("small", text, 900 * KIB);
    free(text);

    fwy_engine *const engine = test_engine_on("reference", SETTINGS("fallway.threads=1"));
    char *const folder = test_scratch_path("expected");
    expected = finish_corpus(engine, folder, NULL);
    assert_contains(expected, "\"line\": ");
    free(folder);
    fwy_engine_close(engine);
    return 0;
}

static int finish(void **state)
{
    (void)state;
    free(expected);
    free(inputs[0]);
    free(inputs[1]);
    fwy_rules_close(rules);
    fwy_vocab_close(vocab);
    return 0;
}

static bool keep_last_id(void *context, const fwy_documents *batch)
{
    if (batch->offsets[batch->count] > 0)
        *(uint32_t *)context = batch->ids[batch->offsets[batch->count] - 1];
    return true;
}

static void an_end_id_other_than_0_needs_no_flag(void **state)
{
    (void)state;
    fwy_engine *const engine = test_engine_on("reference", SETTINGS("fallway.threads=1"));
    char *const path = test_write_file("short", "ab", 2);
    const fwy_corpus_options options = {sizeof options, .eod = 77};
    uint32_t last = 0;
    assert_ok(fwy_corpus_tokenize(engine, vocab, (const char *const[]){path, NULL}, &options,
                                  keep_last_id, &last, NULL));
    assert_int_equal(last, 77);
    free(path);
    fwy_engine_close(engine);
}

static void a_backend_that_keeps_crashing_changes_nothing(void **state)
{
    (void)state;
    rig *const self = rig_start(
        SETTINGS("fallway.threads=8", "fallway.slice_size=256K", "faulty.restart_delay=1us"));
    self->ledger->spares_probe = true;
    rig_order(self, FAULT_KILL, 9);
    expect_same_corpus(self->engine, "crashes", &self->call);
    assert_true(self->ledger->faults > 0);
    assert_non_null(rig_entry(self, "faulty", FWY_OUTCOME_FAILED));
}

/* It lies once some shards have been written, and half of its answers go unchecked. */
static void a_caught_lie_withdraws_the_shards(void **state)
{
    (void)state;
    rig *const self =
        rig_start(SETTINGS("fallway.threads=1", "fallway.slice_size=16K", "fallway.verify=50%"));
    self->ledger->spares_probe = true;
    self->ledger->first_call = self->ledger->period = 1;
    liar = self->ledger;
    expect_same_corpus(self->engine, "lies", NULL);
    liar = NULL;
    assert_int_equal(rig_faulty_info(self).state, FWY_BACKEND_RETIRED);
}

static bool is_set(void *flag)
{
    return *(bool *)flag;
}

static void a_cancelled_run_goes_on(void **state)
{
    (void)state;
    const census before = take_census();
    fwy_engine *const engine = test_engine_on("reference", SETTINGS("fallway.threads=1"));
    char *const folder = test_scratch_path("cancelled");
    has_skipped = false;
    const fwy_call call = {sizeof call, is_set, .context = &has_skipped};
    assert_status(write_corpus(engine, folder, &call), FWY_CANCELLED);
    expect_same_corpus(engine, "cancelled", NULL);
    free(folder);
    fwy_engine_close(engine);
    assert_census_returns_to(before);
}

/* Each run goes on from the one before, with a little more memory. */
static void runs_that_lack_memory_say_so(void **state)
{
    (void)state;
    fwy_engine *const engine = test_engine_on("reference", SETTINGS("fallway.threads=1"));
    char *const folder = test_scratch_path("starved");
    const census before = take_census();
    int64_t allowed = 0;
    for (fwy_status status = FWY_NO_MEMORY; status != FWY_OK; allowed += 1 + allowed / 8) {
        allocations_left = allowed;
        status = write_corpus(engine, folder, NULL);
        allocations_left = INT64_MAX;
        if (status != FWY_OK && status != FWY_NO_BACKEND)
            assert_status(status, FWY_NO_MEMORY);
    }
    assert_true(allowed > 20);
    expect_same_corpus(engine, "starved", NULL);
    free(folder);
    fwy_engine_close(engine);
    assert_census_returns_to(before);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_id_other_than_0_needs_no_flag),
        RIG_TEST(a_backend_that_keeps_crashing_changes_nothing),
        RIG_TEST(a_caught_lie_withdraws_the_shards),
        cmocka_unit_test(a_cancelled_run_goes_on),
        cmocka_unit_test(runs_that_lack_memory_say_so),
    };
    return test_finish(cmocka_run_group_tests(tests, start, finish));
}
