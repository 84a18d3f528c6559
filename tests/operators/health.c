/* Backends that may not be done without: `required = on`, and fwy_engine_health. */
#include "faults/rig.h"

#define REQUIRED "faulty.required=on"
#define THREE_DEVICES "faulty.device=all", "faulty.option.devices=3"

static fwy_status play(rig *rig, const scenario *played)
{
    fwy_report_clear(rig->call.report);
    return played->play(rig->engine, rig->answer, &rig->call);
}

static void expect_refusal(rig *rig, const char *reason)
{
    assert_fails(play(rig, &scenarios[0]), FWY_NO_BACKEND, "faulty is required");
    assert_contains(fwy_error_message(), reason);
    assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    assert_int_equal(fwy_buffer_size(rig->answer), 0);
}

static fwy_status check_health(rig *rig, const char *require)
{
    fwy_report_clear(rig->call.report);
    const fwy_health_options options = {sizeof options, require};
    return fwy_engine_health(rig->engine, &options, &rig->call);
}

/* ---- required = on -------------------------------------------------------------------------- */

static void no_scenario_falls_back_from_a_required_backend(void **state)
{
    (void)state;
    for (const scenario *each = scenarios; each < scenarios + scenario_count; each++) {
        rig *rig = rig_start(SETTINGS(REQUIRED, "faulty.isolation=none"));
        rig_expect_right_answer(rig, each);
        rig = rig_start(SETTINGS(REQUIRED, "faulty.isolation=none", "faulty.min_vram=1T"));
        if (play(rig, each) != FWY_NO_BACKEND)
            fail_msg("%s fell back", each->name);
        assert_contains(fwy_error_message(), "too little VRAM");
    }
}

static void a_failure_in_a_call_ends_it_and_those_during_the_rest(void **state)
{
    (void)state;
    static const fault faults[] = {FAULT_SEGFAULT, FAULT_ERROR, FAULT_OVERCLAIM};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        rig *const rig = rig_start_warm(SETTINGS(REQUIRED));
        rig_order(rig, faults[i], 0);
        expect_refusal(rig, "(failed: ");
        expect_refusal(rig, "(resting: ");
    }
    rig *const rig = rig_start_warm(SETTINGS(REQUIRED));
    rig_order(rig, FAULT_NO_MEMORY, 1);
    expect_refusal(rig, "out of memory");
}

static void a_job_below_the_floor_needs_the_backend_too(void **state)
{
    (void)state;
    rig *rig = rig_start(SETTINGS(REQUIRED, "faulty.min_work=1G"));
    rig_order(rig, FAULT_DECLINE, 0);
    expect_refusal(rig, "ordered: decline");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_UNAVAILABLE, "ordered: decline");

    rig = rig_start(SETTINGS(REQUIRED, "faulty.min_work=1G", "faulty.idle_timeout=20ms"));
    rig_expect_answer_from(rig, "reference");
    assert_eventually(rig_faulty_info(rig).state == FWY_BACKEND_IDLE);
    rig_expect_answer_from(rig, "reference");
    assert_int_equal(rig->ledger->probes, 1);
}

/* The next backend could finish the job before the required one has taken its first test. */
static void a_required_backend_is_awaited_though_others_could_work_meanwhile(void **state)
{
    (void)state;
    static const char *const ways[] = {"faulty.min_work=1", "fallway.policy=together"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        rig *const rig = rig_start(SETTINGS(REQUIRED, ways[i], "faulty.timeout=200ms"));
        assert_ok(fwy_engine_check(rig->engine));
        rig_order(rig, FAULT_HANG, 1);
        expect_refusal(rig, "it hung");
    }
}

static void calls_work_again_once_it_is_back(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS(REQUIRED, "faulty.restart_delay=0"));
    rig_order(rig, FAULT_ERROR, 0);
    expect_refusal(rig, "ordered: error");
    rig_expect_answer_from(rig, "faulty");
}

static void a_declined_job_and_an_operation_that_does_not_list_it_go_on(void **state)
{
    (void)state;
    rig *rig = rig_start_warm(SETTINGS(REQUIRED));
    rig_order(rig, FAULT_DECLINE, 0);
    rig_expect_answer_from(rig, "reference");
    rig = rig_start(SETTINGS(REQUIRED, "faulty.min_vram=1T", "replace.backends=reference"));
    rig_expect_answer_from(rig, "reference");
}

static void one_device_of_several_is_enough(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(REQUIRED, THREE_DEVICES, SCENARIO_SLICES));
    assert_ok(check_health(rig, NULL));
    /* The next call may be one that only drops memory, and cannot fail. */
    while (rig->ledger->faults == 0) {
        rig_order(rig, FAULT_ERROR, 0);
        rig_expect_right_answer(rig, &scenarios[0]);
    }
    assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    assert_fails(check_health(rig, NULL), FWY_NO_BACKEND, "ordered: error");
    rig_order(rig, FAULT_ERROR, 1);
    expect_refusal(rig, "ordered: error");
}

/* ---- Health --------------------------------------------------------------------------------- */

static void each_check_runs_every_operation_afresh(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    for (int round = 0; round < 2; round++) {
        const uint64_t jobs = rig->ledger->jobs;
        assert_ok(check_health(rig, "Faulty"));
        assert_true(rig->ledger->jobs >= jobs + 4);
        for (fwy_operation operation = 0; fwy_operation_name(operation); operation++) {
            const fwy_report_entry *const entry = fwy_report_get(rig->call.report, operation);
            assert_true(entry->outcome == FWY_OUTCOME_RAN && entry->operation == operation);
        }
        assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    }
    assert_int_equal(test_counters(rig->engine, 0).calls, 0);
}

static void a_backend_that_starts_but_cannot_work_is_unhealthy(void **state)
{
    (void)state;
    static const struct {
        fault fault;
        const char *reason;
    } faults[] = {{FAULT_SEGFAULT, "signal 11"},
                  {FAULT_DECLINE, "declined"},
                  {FAULT_NO_MEMORY, "out of memory"},
                  {FAULT_WRONG, "wrong answer"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        rig *const rig = rig_start_warm(SETTINGS("faulty.self_test=off"));
        rig_order(rig, faults[i].fault, 1);
        assert_fails(check_health(rig, "reference,faulty"), FWY_NO_BACKEND, faults[i].reason);
        assert_non_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
        assert_ok(check_health(rig, NULL));
    }
}

static void every_operation_needs_some_backend(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("align.backends=faulty", "faulty.min_vram=1T"));
    assert_fails(check_health(rig, NULL), FWY_NO_BACKEND, "no listed backend can align");
    assert_ok(check_health(rig, "reference"));
}

static void a_name_must_be_listed(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    assert_fails(check_health(rig, "cuda"), FWY_NO_BACKEND, "not among the listed");
    assert_fails(check_health(rig, "fualty"), FWY_BAD_ARGUMENT, "did you mean \"faulty\"");
    assert_status(check_health(rig, ""), FWY_BAD_ARGUMENT);
}

static void only_a_probe_makes_a_backend_available(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.idle_timeout=20ms"));
    fwy_backend_info info = rig_faulty_info(rig);
    assert_false(info.probed || info.available);
    assert_contains(info.reason, "not been probed");
    rig_expect_answer_from(rig, "faulty");
    assert_eventually((info = rig_faulty_info(rig)).state == FWY_BACKEND_IDLE);
    assert_true(info.probed && info.available && !*info.reason);
    rig_order(rig, FAULT_ERROR, 1);
    rig_expect_answer_from(rig, "reference");
    assert_false(rig_faulty_info(rig).available);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(no_scenario_falls_back_from_a_required_backend),
        RIG_TEST(a_failure_in_a_call_ends_it_and_those_during_the_rest),
        RIG_TEST(a_job_below_the_floor_needs_the_backend_too),
        RIG_TEST(a_required_backend_is_awaited_though_others_could_work_meanwhile),
        RIG_TEST(calls_work_again_once_it_is_back),
        RIG_TEST(a_declined_job_and_an_operation_that_does_not_list_it_go_on),
        RIG_TEST(one_device_of_several_is_enough),
        RIG_TEST(each_check_runs_every_operation_afresh),
        RIG_TEST(a_backend_that_starts_but_cannot_work_is_unhealthy),
        RIG_TEST(every_operation_needs_some_backend),
        RIG_TEST(a_name_must_be_listed),
        RIG_TEST(only_a_probe_makes_a_backend_available),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
