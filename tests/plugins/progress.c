/* How the CPU plugins report progress and notice cancelling. The test plays the host's part in
 * that, so it sees every report and can cancel at an exact one, with no clock. */
#include <dlfcn.h>
#include <fallway/plugin.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

#define NEVER UINT_MAX
#define LETTERS 26

/* It is what host_context points to in the jobs that the plugin gets. */
typedef struct job_record {
    unsigned cancel_at; /* the first ask that is answered with yes */
    unsigned asks;
    unsigned repeats; /* of the report before */
    uint64_t done;
    uint64_t total;
    bool has_rival; /* which is run when the job first asks */
} job_record;

static struct {
    char plugin_file[PATH_MAX];
    ComputeBackend *backend;
    ComputeBackend real; /* its slots, before ours took their place */
    fwy_operation_fn *slot;
    const fwy_job *job;
    unsigned rival_patience; /* in asks; 0 for no rival */
    bool cancels_first;

    /* What happened. */
    unsigned cancelled_runs;
    unsigned late_asks; /* after a job was told to stop */
    unsigned repeats;
    unsigned asks; /* in the run that finished */
    fwy_job_status rival_status;
} spy;

static fwy_job_status run_watched(job_record *record, fwy_job_result *result)
{
    fwy_job job = *spy.job;
    job.host_context = record;
    *result = (fwy_job_result){.struct_size = sizeof *result};
    const fwy_job_status status = spy.slot(spy.backend, &job, result);
    spy.repeats += record->repeats;
    spy.late_asks += record->asks - min_u64(record->asks, record->cancel_at);
    return status;
}

static void note_progress(const fwy_job *job, uint64_t done, uint64_t total)
{
    job_record *const record = job->host_context;
    record->repeats += done == record->done && total == record->total;
    record->done = done;
    record->total = total;
}

static bool is_cancelled(const fwy_job *job)
{
    job_record *const record = job->host_context;
    if (record->has_rival && record->asks == 0)
        spy.rival_status =
            run_watched(&(job_record){.cancel_at = spy.rival_patience}, &(fwy_job_result){0});
    return ++record->asks >= record->cancel_at;
}

static void run_in_turn(const fwy_host *host, uint64_t count, fwy_loop_body *body, void *context)
{
    (void)host;
    for (uint64_t index = 0; index < count; index++)
        body(context, index, 0);
}

/* Under `cancels_first` the job is cancelled at its first ask, then at its second, and so on until
 * it finishes. */
static fwy_job_status run_job(fwy_operation_fn *slot, const fwy_job *job, fwy_job_result *result)
{
    spy.slot = slot;
    spy.job = job;
    for (;; spy.cancelled_runs++) {
        job_record record = {.cancel_at = spy.cancels_first ? spy.cancelled_runs + 1 : NEVER,
                             .has_rival = spy.rival_patience > 0};
        const fwy_job_status status = run_watched(&record, result);
        spy.asks = record.asks;
        if (status != FWY_JOB_CANCELLED)
            return status;
    }
}

#define DEFINE_SLOT(name)                                                                        \
    static fwy_job_status name(ComputeBackend *self, const fwy_job *job, fwy_job_result *result) \
    {                                                                                            \
        (void)self;                                                                              \
        return run_job(spy.real.name, job, result);                                              \
    }

DEFINE_SLOT(replace)
DEFINE_SLOT(tokenize)
DEFINE_SLOT(align)

static const char *no_setting(const fwy_host *host, const char *key)
{
    (void)host, (void)key;
    return NULL;
}

static fwy_job_status probe(const fwy_host *host, ComputeBackend **backend, fwy_reason *reason)
{
    static const fwy_host ours = {.struct_size = sizeof ours,
                                  .threads = 1,
                                  .setting = no_setting,
                                  .parallel_for = run_in_turn,
                                  .progress = note_progress,
                                  .cancelled = is_cancelled};
    (void)host;
    void *const library = dlopen(spy.plugin_file, RTLD_NOW);
    const fwy_plugin *const entry = library ? dlsym(library, FWY_PLUGIN_SYMBOL) : NULL;
    if (!entry || entry->probe(&ours, backend, reason) != FWY_JOB_OK)
        return FWY_JOB_FAILED;
    spy.backend = *backend;
    spy.real = **backend;
    spy.backend->replace = replace;
    spy.backend->tokenize = tokenize;
    spy.backend->align = align;
    return FWY_JOB_OK;
}

/* relay.c looks for it. */
__attribute__((visibility("default"))) extern const fwy_plugin relayed_plugin;
const fwy_plugin relayed_plugin = {FWY_ABI_MAJOR, FWY_ABI_MINOR, probe};

static fwy_engine *engine;
static fwy_buffer *output;

static int start(void **state)
{
    (void)state;
    memset(&spy, 0, sizeof spy);
    fwy_engine *const real = test_engine(NULL);
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(real, 0, true, &info));
    fwy_engine_close(real);
    COPY_TEXT(spy.plugin_file, info.plugin_file);

    char plugin[sizeof info.plugin_file + 64];
    *strrchr(info.plugin_file, '/') = '\0';
    snprintf(plugin, sizeof plugin, "relay.plugin=%s-test/relay.so", info.plugin_file);
    const fwy_engine_options options = {
        sizeof options, "", "relay",
        SETTINGS(plugin, "relay.isolation=none", "relay.self_test=off", "fallway.verify=off")};
    assert_ok(fwy_engine_open(&options, &engine));
    assert_ok(fwy_buffer_open(&output));
    return 0;
}

static int stop(void **state)
{
    (void)state;
    fwy_buffer_close(output);
    fwy_engine_close(engine);
    return 0;
}

/* ---- Building tables ------------------------------------------------------------------------ */

/* These jobs are of a few bytes, so all their asks come while tables are being built. */

static void replace_with_many_rules(void)
{
    static char patterns[10000][12];
    static fwy_rule list[COUNT_OF(patterns)];
    /* A fast builder does more between two reports. */
    const size_t count = strcmp(test_backend(), "reference") == 0 ? 1000 : COUNT_OF(list);
    for (size_t i = 0; i < count; i++) {
        snprintf(patterns[i], sizeof patterns[i], "%05zu-abc", i);
        list[i] = (fwy_rule){patterns[i], strlen(patterns[i]), patterns[i], 5};
    }
    const fwy_rules_options at_once = {.struct_size = sizeof at_once, .simultaneous = true};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, count, &at_once, &rules));
    static const char text[] = "00000-abc 100999-abc";
    assert_ok(
        fwy_replace(engine, rules, fwy_from_memory(text, sizeof text - 1), NULL, output, NULL));
    assert_buffer_equal(output, "00000 100999", 12);
    fwy_rules_close(rules);
}

/* It has each letter, and then each pair of letters from "zz" down to "aa". */
static fwy_vocab *open_pairs_vocab(void)
{
    char *json;
    size_t size;
    FILE *const file = open_memstream(&json, &size);
    assert_non_null(file);
    fputs("{\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"add_prefix_space\": false},"
          " \"model\": {\"merges\": [",
          file);
    for (int i = 0; i < LETTERS * LETTERS; i++)
        fprintf(file, "%s\"%c %c\"", i ? "," : "", 'z' - i / LETTERS, 'z' - i % LETTERS);
    fputs("], \"vocab\": {", file);
    for (int i = 0; i < LETTERS; i++)
        fprintf(file, "%s\"%c\": %d", i ? "," : "", 'a' + i, i);
    for (int i = 0; i < LETTERS * LETTERS; i++)
        fprintf(file, ",\"%c%c\": %d", 'z' - i / LETTERS, 'z' - i % LETTERS, LETTERS + i);
    fputs("}}}", file);
    assert_int_equal(fclose(file), 0);
    fwy_vocab *vocab;
    assert_ok(fwy_vocab_open_memory(json, size, NULL, &vocab));
    free(json);
    return vocab;
}

static void tokenize_with_many_merges(void)
{
    fwy_vocab *const vocab = open_pairs_vocab();
    const uint32_t ids[] = {LETTERS, LETTERS + LETTERS * LETTERS - 1, 0};
    assert_ok(fwy_tokenize(engine, vocab, fwy_from_memory("zzaaa", 5), NULL, output, NULL));
    assert_buffer_equal(output, ids, sizeof ids);
    fwy_vocab_close(vocab);
}

static void expect_build_to_be_interrupted(void (*make_call)(void))
{
    spy.cancels_first = true;
    make_call();
    assert_true(spy.cancelled_runs >= 8);
    assert_int_equal(spy.asks, spy.cancelled_runs); /* So the last run built them all again. */
    assert_int_equal(spy.late_asks, 0);
    assert_int_equal(spy.repeats, 0);
}

static void a_trie_can_be_cancelled_at_any_point(void **state)
{
    (void)state;
    expect_build_to_be_interrupted(replace_with_many_rules);
}

static void a_vocabulary_can_be_cancelled_at_any_point(void **state)
{
    (void)state;
    expect_build_to_be_interrupted(tokenize_with_many_merges);
}

static void a_job_that_waits_for_anothers_tables_can_be_cancelled(void **state)
{
    (void)state;
    spy.rival_patience = 200;
    replace_with_many_rules();
    assert_true(spy.asks < spy.rival_patience); /* So a rival that built its own would finish. */
    assert_int_equal(spy.rival_status, FWY_JOB_CANCELLED);
    assert_int_equal(spy.repeats, 0);
}

/* ---- Long steps ----------------------------------------------------------------------------- */

static void a_long_piece_never_repeats_its_progress(void **state)
{
    (void)state;
    static char text[256 * KIB];
    memset(text, 'a', sizeof text);
    fwy_vocab *const vocab = open_pairs_vocab();
    assert_ok(fwy_tokenize(engine, vocab, fwy_from_memory(text, sizeof text), NULL, output, NULL));
    assert_int_equal(fwy_buffer_size(output), sizeof text / 2 * sizeof(uint32_t));
    assert_int_equal(spy.repeats, 0);
    fwy_vocab_close(vocab);
}

static void a_long_traceback_never_repeats_its_progress(void **state)
{
    (void)state;
    static char letters[2 * 8000];
    rng_fill(&(rng){1}, letters, sizeof letters, "ARNDCQEGHILKMFPSTWYV");
    memcpy(letters + sizeof letters / 2, letters, sizeof letters / 2);
    const uint64_t offsets[] = {0, sizeof letters / 2, sizeof letters};
    const fwy_align_options options = {sizeof options, .traceback = true};
    assert_ok(fwy_align_pairs(engine, fwy_from_memory(letters, sizeof letters), offsets, 1,
                              &options, output, NULL));
    assert_true(spy.asks >= 8);
    assert_int_equal(spy.repeats, 0);
}

#define SPY_TEST(function) cmocka_unit_test_setup_teardown(function, start, stop)

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest of_all[] = {
        SPY_TEST(a_long_traceback_never_repeats_its_progress),
        SPY_TEST(a_trie_can_be_cancelled_at_any_point),
        SPY_TEST(a_job_that_waits_for_anothers_tables_can_be_cancelled),
    };
    const struct CMUnitTest of_the_reference[] = {
        SPY_TEST(a_vocabulary_can_be_cancelled_at_any_point),
        SPY_TEST(a_long_piece_never_repeats_its_progress),
    };
    int failures = cmocka_run_group_tests(of_all, NULL, NULL);
    if (strcmp(test_backend(), "reference") == 0)
        failures += cmocka_run_group_tests(of_the_reference, NULL, NULL);
    return test_finish(failures);
}
