#include "programs/conformance/suite.h"

#include <inttypes.h>
#include <stdlib.h>

#include "os/clock.h"
#include "programs/conformance/alone.h"
#include "programs/conformance/conformance.h"

#define TEXT_OF(macro) QUOTED(macro)
#define QUOTED(text) #text

const char *const suite_setup_names[] = {"main", "tiny-slices", "other-isolation", NULL};

static const struct {
    const char *name;
    const conformance_case *cases;
} operations[] = {
    {"replace", replace_cases}, {"tokenize", tokenize_cases}, {"decompress", tiles_cases},
    {"decompress", gzip_cases}, {"align", align_cases},
};

static uint64_t seed_for(uint64_t seed, const char *name, suite_setup setup)
{
    rng mixer = {seed + setup};
    for (; *name; name++)
        mixer.state = rng_next(&mixer) + (uint8_t)*name;
    return mixer.state;
}

static uint64_t calls_served(const case_state *t)
{
    fwy_backend_counters counters = {.struct_size = sizeof counters};
    return fwy_engine_backend_counters(t->engine, 0, &counters) == FWY_OK ? counters.calls : 0;
}

static void run_case(const suite_options *options, case_state t, const conformance_case *one,
                     const char *name, suite_tally *tally)
{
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
    const uint64_t calls_before = calls_served(&t);
    const unsigned rounds = one->rounds ? case_rounds(&t, one->rounds) : 1;
    t.parameters = one->parameters;
    for (t.round = 0; t.round < rounds && !t.failed; t.round++)
        one->run(&t);
    /* The host answers some jobs by itself, such as empty ones, and those prove nothing. */
    if (calls_served(&t) == calls_before)
        t.compared = 0;
    if (t.declined && options->is_required && !(one->flags & CASE_MAY_DECLINE))
        case_fail(&t, "%s is required, and declined %u jobs", options->backend, t.declined);
    if (!t.compared && !t.declined)
        case_fail(&t, "the case compared nothing");
    fclose(t.findings);

    if (t.failed) {
        printf("FAILED with seed %" PRIu64 "\n%s", options->seed, findings);
        tally->failed++;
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
                ((one->flags & CASE_LARGE) && setup != SETUP_MAIN))
                continue;
            blank->random.state = seed_for(options->seed, name, setup);
            run_case(options, *blank, one, name, tally);
        }
    }
}

fwy_status suite_open_engine(const suite_options *options, suite_setup setup, fwy_engine **engine)
{
    const char *const file = options->reads_config ? options->config_file : "";
    /* The host's known-answer test would retire a wrong backend without saying how it is wrong, so
     * it waits until the main set-up has had its turn. */
    const char *const extra = setup == SETUP_TINY_SLICES
                                  ? "fallway.slice_size=" TEXT_OF(TINY_SLICE_SIZE)
                                  : ".self_test=off";
    fwy_status status =
        engine_open_alone_over(file, options->backend, options->settings, SETTINGS(extra), engine);
    if (status != FWY_OK || setup != SETUP_OTHER_ISOLATION)
        return status;
    fwy_backend_info info = {.struct_size = sizeof info};
    status = fwy_engine_backend_info(*engine, 0, false, &info);
    fwy_engine_close(*engine);
    *engine = NULL;
    const char *const other = info.isolated ? ".isolation=none" : ".isolation=process";
    return status != FWY_OK ? status
                            : engine_open_alone_over(file, options->backend, options->settings,
                                                     SETTINGS(other), engine);
}

bool suite_run(const suite_options *options, suite_setup setup, suite_tally *tally)
{
    case_state blank = {.slice_size = setup == SETUP_TINY_SLICES ? TINY_SLICE_SIZE : 0,
                        .is_main_setup = setup == SETUP_MAIN,
                        .effort = options->effort};
    fwy_backend_info info;
    bool has_started = false;
    if (suite_open_engine(options, setup, &blank.engine) != FWY_OK ||
        engine_open_alone("reference", NULL, NULL, &blank.reference) != FWY_OK ||
        fwy_report_open(&blank.report) != FWY_OK || fwy_buffer_open(&blank.expected) != FWY_OK) {
        printf("%s: %s\n", options->backend, fwy_error_message());
        tally->failed++;
    } else if (!backend_starts(blank.engine, &info)) {
        printf("%s is not available: %s\n", options->backend, info.reason);
        /* Only a backend that finds nothing to run on is absent. One that breaks has failed. */
        tally->failed += info.state != FWY_BACKEND_UNAVAILABLE;
    } else {
        has_started = true;
        blank.is_due_together = !info.isolated;
        printf("%s on %s, %s%s\n", options->backend, info.device,
               info.isolated ? "in a worker" : "in process",
               blank.slice_size ? ", tiny slices" : "");
        run_cases(options, setup, &blank, tally);
    }
    fwy_buffer_close(blank.expected);
    fwy_report_close(blank.report);
    fwy_engine_close(blank.reference);
    fwy_engine_close(blank.engine);
    return has_started;
}
