/* What a program sees of rewriting files, beyond what files_test.sh does with the command. */
#include <stdio.h>
#include <stdlib.h>

#include "support/scoped.h"
#include "support/support.h"

#define FILE_COUNT 40
#define RECORD_COUNT 60000

DEFINE_SCOPED_HANDLE(fwy_rewrite)

static fwy_engine *engine;
static fwy_rules *rules;
static char *paths[FILE_COUNT + 1];

static void write_files(const char *contents, size_t size)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "%zu", i);
        free(paths[i]);
        paths[i] = test_write_file(name, contents, i % 20 == 0 ? size : strcspn(contents, "\n"));
    }
}

static void check_file(size_t index, const char *expected)
{
    size_t size;
    char *const contents = test_read_file(paths[index], &size);
    assert_string_equal(contents, expected);
    free(contents);
}

static fwy_status open_all(const fwy_rewrite_options *options, fwy_rewrite **rewrite,
                           const fwy_call *call)
{
    return fwy_rewrite_open(engine, rules, (const char *const *)paths, options, rewrite, call);
}

static void nothing_changes_before_the_commit(void **state)
{
    (void)state;
    write_files("a cat", 5);
    SCOPED_HANDLE(fwy_rewrite) rewrite = NULL;
    assert_ok(open_all(NULL, &rewrite, NULL));
    check_file(0, "a cat");
    assert_ok(fwy_rewrite_commit(rewrite, NULL));
    for (size_t i = 0; i < FILE_COUNT; i++)
        check_file(i, "a tiger");
    assert_status(fwy_rewrite_commit(rewrite, NULL), FWY_BAD_ARGUMENT);
}

static void an_edit_made_meanwhile_is_not_lost(void **state)
{
    (void)state;
    write_files("a cat", 5);
    SCOPED_HANDLE(fwy_rewrite) rewrite = NULL;
    assert_ok(open_all(NULL, &rewrite, NULL));
    free(test_write_file("39", "a newer cat", 11));
    assert_fails(fwy_rewrite_commit(rewrite, NULL), FWY_IO_ERROR, "39 has changed");
    check_file(0, "a cat");
    check_file(39, "a newer cat");
}

static void note_progress(void *context, uint64_t done, uint64_t total)
{
    uint64_t *const latest = context;
    assert_true(latest[0] <= done && done <= total);
    latest[0] = done;
    latest[1] = total;
}

static bool cancel_at_once(void *context)
{
    (void)context;
    return true;
}

/* The large files are cut into parcels, so there is a parallel loop within each of two threads. */
static void threads_add_up_their_counts_progress_and_reports(void **state)
{
    (void)state;
    static const char record[] = "{\"t\": \"cat\"}\n";
    static char records[RECORD_COUNT][sizeof record - 1];
    for (size_t i = 0; i < RECORD_COUNT; i++)
        memcpy(records[i], record, sizeof *records);
    write_files((const char *)records, sizeof records);
    uint64_t latest[2] = {0};
    fwy_call call = {sizeof call, .progress = note_progress, .context = latest};
    assert_ok(fwy_report_open(&call.report));
    uint64_t count;
    const fwy_rewrite_options options = {sizeof options, .field = "t", .counts = &count};
    SCOPED_HANDLE(fwy_rewrite) rewrite = NULL;
    assert_ok(open_all(&options, &rewrite, &call));
    assert_int_equal(count, 2 * RECORD_COUNT + FILE_COUNT - 2);
    assert_int_equal(fwy_rewrite_get(rewrite, 20)->match_count, RECORD_COUNT);
    assert_null(fwy_rewrite_get(rewrite, FILE_COUNT));
    assert_true(latest[0] == latest[1] && latest[0] > 2 * sizeof records);
    assert_string_equal(fwy_report_get(call.report, 0)->backend, test_backend());
    fwy_report_close(call.report);

    fwy_rewrite *cancelled;
    assert_status(open_all(&options, &cancelled, &(fwy_call){sizeof call, cancel_at_once}),
                  FWY_CANCELLED);
    assert_null(cancelled);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    engine = test_engine(SETTINGS("fallway.threads=4"));
    assert_ok(fwy_rules_open_list(&(fwy_rule){"cat", 3, "tiger", 5}, 1, NULL, &rules));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_changes_before_the_commit),
        cmocka_unit_test(an_edit_made_meanwhile_is_not_lost),
        cmocka_unit_test(threads_add_up_their_counts_progress_and_reports),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t i = 0; i < FILE_COUNT; i++)
        free(paths[i]);
    fwy_rules_close(rules);
    fwy_engine_close(engine);
    return test_finish(failures);
}
