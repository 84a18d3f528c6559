/* Fails each of the host's requests to the system in turn, once and from then on. A call may then
 * fail for lack of memory, but may not be wrong, leak, or spoil the engine for the next. */
#include <stdlib.h>

#include "faults/rig.h"
#include "support/refusals.h"

static bool is_played_on_first_choice(rig *rig, const scenario *played)
{
    rig_expect_right_answer(rig, played);
    return strcmp(fwy_report_backend(rig->call.report), "faulty") == 0;
}

/* Returns whether that request was ever made. */
static bool play_with_failure(const scenario *played, int64_t request, bool lasts)
{
    const census before = take_census();
    rig rig;
    rig_open(&rig, SETTINGS(scenario_few_slices(played), "faulty.restart_delay=1us",
                            "fallway.threads=2", "reference.restart_delay=1us"));
    refusals_plan(request, lasts);
    const fwy_status status = played->play(rig.engine, rig.answer, &rig.call);
    const bool has_failed = refusals_end();

    /* A scenario's sink allocates too, and a backend that cannot start is no backend. */
    const bool is_fair = status == FWY_OK
                             ? scenario_is_right(played, rig.answer)
                             : has_failed && (status == FWY_NO_MEMORY || status == FWY_IO_ERROR ||
                                              (status == FWY_NO_BACKEND && lasts));
    if (!is_fair)
        fail_msg("%s, with request %d refused: %s", played->name, (int)request,
                 status == FWY_OK ? "a wrong answer" : fwy_error_message());
    /* A worker that is still busy with a slice of the failed call is passed over meanwhile. */
    assert_eventually(is_played_on_first_choice(&rig, played));
    rig_close(&rig);
    assert_census_returns_to(before);
    return has_failed;
}

/* Only AddressSanitizer sees a leak of memory, so the whole walk is left to its build. */
#ifdef __SANITIZE_ADDRESS__
#define STRIDE 1
#else
#define STRIDE 5
#endif

static void walk(bool lasts)
{
    for (const scenario *played = scenarios; played < scenarios + scenario_count; played++) {
        int64_t request = 1;
        while (play_with_failure(played, request, lasts))
            request += STRIDE;
        assert_true(request > 10);
    }
}

static void one_refusal_is_survived(void **state)
{
    (void)state;
    walk(false);
}

static void lasting_refusal_is_survived(void **state)
{
    (void)state;
    walk(true);
}

static void opening_an_engine_fails_cleanly(void **state)
{
    (void)state;
    static const char ini[] =
        "[fallway]\nplugin_path = /usr/lib\n[cuda]\ndevice = 1\noption.x = y\n";
    char *const path = test_write_file("fallway.ini", ini, sizeof ini - 1);
    const fwy_engine_options options = {.struct_size = sizeof options,
                                        .config_file = path,
                                        .settings = SETTINGS("align.backends=reference")};
    int64_t request = 0;
    bool has_failed;
    do {
        fwy_engine *engine;
        refusals_plan(++request, false);
        const fwy_status status = fwy_engine_open(&options, &engine);
        has_failed = refusals_end();
        assert_true(status == FWY_OK || (status == FWY_NO_MEMORY && has_failed));
        assert_int_equal(engine != NULL, status == FWY_OK);
        fwy_engine_close(engine);
    } while (has_failed);
    assert_true(request > 5);
    free(path);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_refusal_is_survived),
        cmocka_unit_test(lasting_refusal_is_survived),
        cmocka_unit_test(opening_an_engine_fails_cleanly),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
