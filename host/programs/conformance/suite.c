#include "programs/conformance/suite.h"

#include <inttypes.h>
#include <stdlib.h>

#include "os/clock.h"
#include "programs/conformance/alone.h"
#include "programs/conformance/conformance.h"
#include "programs/conformance/coverage.h"

#define TEXT_OF(macro) QUOTED(macro)
#define QUOTED(text) #text

const char *const suite_setup_names[] = {"main", "tiny-slices", "other-isolation", NULL};

static const struct {
    const char *name;
    const conformance_case *cases;
} operations[] = {
    {"replace", replace_cases},  {"tokenize", tokenize_cases}, {"tokenize", large_tokenize_cases},
    {"decompress", tiles_cases}, {"decompress", gzip_cases},   {"align", align_cases},
};

static uint64_t seed_for(uint64_t seed, const char *name, suite_setup setup)
{
    rng mixer = {seed + setup};
    for (; *name; name++)
        mixer.state = rng_next(&mixer) + (uint8_t)*name;
    return mixer.state;
}

void suite_count_failure(const suite_options *options, const inspection *inspected,
                         suite_tally *tally)
{
    tally->failed++;
    if (options->failure_folder)
        inspection_save_job(inspected, options->failure_folder, tally->latest_case, options->seed);
}

static void run_rounds(case_state *t, const conformance_case *one)
{
    const ledger *const book = t->inspection->ledger;
    const uint64_t jobs_before = book->jobs;
    const unsigned rounds = one->rounds ? case_rounds(t, one->rounds) : 1;
    t->parameters = one->parameters;
    /* If the host declines for the backend, that does not claim the case's variant. */
    for (t->round = 0;
         t->round < rounds && !t->failed && !(t->declined && book->jobs == jobs_before); t->round++)
        one->run(t);
    /* The host answers some jobs by itself, such as empty ones, and those prove nothing. */
    if (book->jobs == jobs_before)
        t->compared = 0;
}

static void run_case(const suite_options *options, case_state t, const conformance_case *one,
                     const char *name, suite_tally *tally)
{
    ledger *const book = t.inspection->ledger;
    book->kept_size = 0;
    *book->fault = '\0';
    COPY_TEXT(tally->latest_case, name);
    /* The name goes out first, so that it is there to see if the case crashes. */
    printf("  %-44s ", name);
    fflush(stdout);
    char *findings = NULL;
    size_t findings_size = 0;
    t.findings = open_memstream(&findings, &findings_size);
    if (!t.findings) {
        printf("FAILED: out of memory\n");
        tally->failed++;
        return;
    }
    const uint64_t start = clock_now();
    run_rounds(&t, one);
    if (t.declined && options->is_required && !(one->flags & CASE_MAY_DECLINE))
        case_fail(&t, "%s is required, and declined %u jobs", t.inspection->backend.name,
                  t.declined);
    if (!t.compared && !t.declined)
        case_fail(&t, "the case compared nothing");
    fclose(t.findings);

    if (t.failed) {
        printf("FAILED with seed %" PRIu64 "\n%s", options->seed, findings);
        suite_count_failure(options, t.inspection, tally);
    } else if (!t.compared) {
        printf("skipped: declined\n");
        tally->skipped++;
    } else {
        printf("ok: %u job%s in %.2f s", t.compared, t.compared == 1 ? "" : "s",
               (double)(clock_now() - start) / SECOND);
        printf(t.declined ? ", %u declined\n" : "\n", t.declined);
        tally->passed++;
    }
    fflush(stdout);
    free(findings);
}

static void run_cases(const suite_options *options, suite_setup setup, case_state *blank,
                      suite_tally *tally)
{
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        for (const conformance_case *one = operations[i].cases; one->name; one++) {
            char name[128];
            snprintf(name, sizeof name, "%s/%s", operations[i].name, one->name);
            if (!passes_filter(name, options->filter) ||
                (options->skip && *options->skip && passes_filter(name, options->skip)) ||
                ((one->flags & CASE_LARGE) && setup != SETUP_MAIN))
                continue;
            blank->random.state = seed_for(options->seed, name, setup);
            run_case(options, *blank, one, name, tally);
        }
    }
}

static start_outcome start_backend(inspection *inspected, suite_setup setup, case_state *blank)
{
    const start_outcome outcome = inspection_meet(inspected);
    if (outcome != START_RUNNING)
        return outcome;
    /* The host's known-answer test would retire a wrong backend without saying how it is wrong, so
     * it waits until the main set-up has had its turn. */
    const char *const setting = setup == SETUP_TINY_SLICES
                                    ? "fallway.slice_size=" TEXT_OF(TINY_SLICE_SIZE)
                                    : ".self_test=off";
    const bool is_isolated = inspected->plain.isolated != (setup == SETUP_OTHER_ISOLATION);
    blank->is_due_together = !is_isolated;
    printf("%s on %s, %s%s\n", inspected->backend.name, inspected->plain.device,
           is_isolated ? "in a worker" : "in process", blank->slice_size ? ", tiny slices" : "");
    return inspection_start(inspected, is_isolated, setting, &blank->engine);
}

bool suite_run(const suite_options *options, inspection *inspected, suite_setup setup,
               suite_tally *tally)
{
    case_state blank = {.slice_size = setup == SETUP_TINY_SLICES ? TINY_SLICE_SIZE : 0,
                        .is_main_setup = setup == SETUP_MAIN,
                        .is_exacting = options->is_exacting,
                        .effort = options->effort,
                        .inspection = inspected,
                        .is_due_leak_check = setup == SETUP_MAIN};
    inspected->ledger->orders = (inspector_orders){.keeps_job = options->failure_folder};
    inspected->ledger->kept_size = 0;
    /* For the workers: freed blocks that wait in the caches of a driver's threads count as heap in
     * use, and fill them slowly enough to look like a leak. */
    setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", false);
    start_outcome outcome = START_BROKEN;
    if (engine_open_alone("reference", NULL, NULL, &blank.reference) == FWY_OK &&
        fwy_report_open(&blank.report) == FWY_OK && fwy_buffer_open(&blank.expected) == FWY_OK)
        outcome = start_backend(inspected, setup, &blank);
    else
        printf("%s: %s\n", inspected->backend.name, fwy_error_message());
    if (outcome == START_RUNNING)
        run_cases(options, setup, &blank, tally);
    tally->failed += outcome == START_BROKEN;
    fwy_buffer_close(blank.expected);
    fwy_report_close(blank.report);
    fwy_engine_close(blank.reference);
    fwy_engine_close(blank.engine);
    return outcome == START_RUNNING;
}

void suite_conclude(const inspection *inspected, suite_tally *tally)
{
    if (inspected->ledger->jobs > 0)
        tally->failed += coverage_print(inspected);
    printf("%u passed, %u skipped, %u failed\n", tally->passed, tally->skipped, tally->failed);
    fflush(stdout);
}
