/* Every fault, in the Nth call into the backend, for every N of every scenario. The caller must get
 * the reference's answer and keep its input, and nothing may leak. */
#include <stdio.h>

#include "faults/rig.h"

/* Returns how many calls the backend got, and adds its faults to *faults. */
static uint64_t play_with_fault(const scenario *played, fault ordered, uint64_t call,
                                const char *isolation, uint64_t *faults)
{
    /* Only where the backend is about to hang may the timeout be short. */
    const bool hangs_starting = ordered == FAULT_HANG && call <= 2;
    const census before = take_census();
    rig rig;
    rig_open(&rig, SETTINGS(scenario_few_slices(played), isolation,
                            ordered == FAULT_WRONG ? "fallway.verify=100%" : "fallway.verify=off",
                            ordered == FAULT_HANG ? "faulty.timeout=30ms" : "faulty.timeout=1min",
                            hangs_starting ? "faulty.startup_timeout=100ms"
                                           : "faulty.startup_timeout=1min"));
    rig.ledger->fault = ordered;
    rig.ledger->first_call = call;
    const fwy_status status = played->play(rig.engine, rig.answer, &rig.call);
    if (status != FWY_OK || !scenario_is_right(played, rig.answer))
        fail_msg("%s, with %s in call %u: %s", played->name, fault_names[ordered], (unsigned)call,
                 status == FWY_OK ? "a wrong answer" : fwy_error_message());
    if (ordered == FAULT_NONE) {
        assert_string_equal(fwy_report_backend(rig.call.report), "faulty");
        assert_int_equal(rig.warnings, 0);
    }
    assert_in_range(rig.warnings, 0, 1);

    rig_close_engine(&rig);
    const uint64_t calls = rig.ledger->calls;
    *faults += rig.ledger->faults;
    rig_close(&rig);
    assert_true(scenario_inputs_are_intact());
    assert_census_returns_to(before);
    return calls;
}

/* Under a sanitizer a play costs three times as much, so there the kinds of fault share the calls
 * between them: each call still meets a third of the kinds. */
#ifdef __SANITIZE_ADDRESS__
static const uint64_t usual_stride = 3;
#else
static const uint64_t usual_stride = 1;
#endif

static void walk(fault ordered, const char *isolation)
{
    const uint64_t stride = ordered == FAULT_WRONG ? 1 : usual_stride;
    uint64_t all_faults = 0;
    for (const scenario *played = scenarios; played < scenarios + scenario_count; played++) {
        uint64_t faults = 0;
        const uint64_t calls = play_with_fault(played, FAULT_NONE, 0, isolation, &faults);
        for (uint64_t call = 1 + ordered % stride; call <= calls; call += stride)
            play_with_fault(played, ordered, call, isolation, &faults);
        /* At least the known-answer test and two slices. On a loaded machine, the short timeout for
         * hangs may strike first. A stride can step over all the jobs of one scenario. */
        if (stride == 1)
            assert_in_range(faults, ordered == FAULT_HANG ? 1 : 3, calls);
        all_faults += faults;
    }
    assert_true(all_faults >= scenario_count / 2);
}

static void survives_in_a_worker(void **state)
{
    walk(*(fault *)*state, "faulty.isolation=process");
}

static void survives_in_process(void **state)
{
    walk(*(fault *)*state, "faulty.isolation=none");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();

    static fault faults[FAULT_COUNT];
    static char names[FAULT_COUNT][2][32];
    struct CMUnitTest tests[2 * FAULT_COUNT];
    size_t count = 0;
    for (fault each = FAULT_SEGFAULT; each <= FAULT_STALL; each++) {
        faults[each] = each;
        snprintf(names[each][0], sizeof names[each][0], "%s_in_a_worker", fault_names[each]);
        snprintf(names[each][1], sizeof names[each][1], "%s_in_process", fault_names[each]);
        tests[count++] = (struct CMUnitTest){names[each][0], survives_in_a_worker,
                                             .initial_state = &faults[each]};
        if (each >= FAULT_ERROR && each != FAULT_SCRIBBLE)
            tests[count++] = (struct CMUnitTest){names[each][1], survives_in_process,
                                                 .initial_state = &faults[each]};
    }
    faults[FAULT_WRONG] = FAULT_WRONG;
    tests[count++] = (struct CMUnitTest){"wrong_under_verify", survives_in_a_worker,
                                         .initial_state = &faults[FAULT_WRONG]};
    const int failures = _cmocka_run_group_tests("matrix", tests, count, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
