/* What each counter counts, under which backend and operation, and how Prometheus gets it. */
#include <stdio.h>

#include "faults/rig.h"

enum {
    FAULTY,
    REFERENCE
};

static fwy_backend_counters counted(const rig *rig, size_t backend, fwy_operation operation)
{
    fwy_backend_counters counters = {.struct_size = sizeof counters};
    assert_ok(fwy_engine_operation_counters(rig->engine, backend, operation, &counters));
    return counters;
}

static fwy_backend_counters replaced(const rig *rig)
{
    return counted(rig, FAULTY, FWY_OPERATION_REPLACE);
}

static bool exposes(rig *rig, const char *text)
{
    assert_ok(fwy_engine_status_prometheus(rig->engine, false, rig->answer));
    const void *data;
    assert_ok(fwy_buffer_view(rig->answer, &data, NULL));
    return memmem(data, fwy_buffer_size(rig->answer), text, strlen(text));
}

static void expect_sample(rig *rig, const char *metric, const char *labels, uint64_t value)
{
    char line[256];
    snprintf(line, sizeof line, "\nfallway_%s{backend=\"faulty\"%s} %ju\n", metric, labels,
             (uintmax_t)value);
    if (!exposes(rig, line))
        fail_msg("no line is%s", line);
}

#define REPLACE ",operation=\"replace\""

static void jobs_bytes_and_time_go_by_operation(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    rig_expect_answer_from(rig, "faulty");
    const size_t output_size = fwy_buffer_size(rig->answer);
    const fwy_backend_counters one = replaced(rig);
    assert_int_equal(one.calls, 1);
    assert_int_equal(one.bytes_in, scenario_text().size);
    assert_true(one.bytes_out > 0 && one.bytes_out <= output_size && one.nanoseconds > 0);
    assert_int_equal(counted(rig, FAULTY, FWY_OPERATION_ALIGN).calls, 0);
    expect_sample(rig, "jobs_total", REPLACE, 1);
    expect_sample(rig, "input_bytes_total", REPLACE, one.bytes_in);
    expect_sample(rig, "output_bytes_total", REPLACE, one.bytes_out);
    char seconds[64];
    snprintf(seconds, sizeof seconds, REPLACE "} %.9f\n", (double)one.nanoseconds / 1e9);
    assert_true(exposes(rig, seconds));

    for (size_t i = 0; i < scenario_count; i++)
        rig_expect_right_answer(rig, &scenarios[i]);
    uint64_t calls = 0;
    for (fwy_operation operation = 0; fwy_operation_name(operation); operation++) {
        assert_true(counted(rig, FAULTY, operation).calls > 0);
        calls += counted(rig, FAULTY, operation).calls;
    }
    assert_int_equal(test_counters(rig->engine, FAULTY).calls, calls);
}

static void a_failure_is_a_fallback_and_then_a_restart(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.restart_delay=0"));
    assert_false(exposes(rig, "\nfallway_backend_available"));
    rig_expect_answer_from(rig, "faulty");
    expect_sample(rig, "backend_available", "", 1);
    rig_order(rig, FAULT_ERROR, 0);
    rig_expect_answer_from(rig, "reference");
    assert_int_equal(replaced(rig).fallbacks[FWY_OUTCOME_FAILED], 1);
    assert_int_equal(counted(rig, REFERENCE, FWY_OPERATION_REPLACE).calls, 1);
    expect_sample(rig, "fallbacks_total", REPLACE ",reason=\"failed\"", 1);
    expect_sample(rig, "fallbacks_total", ",operation=\"align\",reason=\"failed\"", 0);
    expect_sample(rig, "backend_available", "", 0);
    expect_sample(rig, "backend_state", ",state=\"resting\"", 1);
    rig_expect_answer_from(rig, "faulty");
    expect_sample(rig, "restarts_total", "", 1);
}

static void a_cancel_is_no_fallback(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    rig->ledger->slow_milliseconds = 60000;
    rig_order(rig, FAULT_SLOW, 1);
    const fwy_call impatient = rig_impatient_call(rig);
    assert_status(scenarios[0].play(rig->engine, rig->answer, &impatient), FWY_CANCELLED);
    assert_int_equal(replaced(rig).cancels, 1);
    assert_int_equal(replaced(rig).fallbacks[FWY_OUTCOME_FAILED], 0);
    expect_sample(rig, "cancels_total", REPLACE, 1);
}

static void rechecks_and_wrong_answers(void **state)
{
    (void)state;
    rig *rig = rig_start_warm(SETTINGS("faulty.verify=100%"));
    assert_int_equal(replaced(rig).rechecks, 2);
    assert_int_equal(replaced(rig).wrong_answers, 0);
    rig_order(rig, FAULT_WRONG, 1);
    rig_expect_answer_from(rig, "reference");
    expect_sample(rig, "rechecks_total", REPLACE, 3);
    expect_sample(rig, "wrong_answers_total", REPLACE, 1);

    rig = rig_start(NULL);
    rig_order(rig, FAULT_WRONG, 1);
    rig_expect_answer_from(rig, "reference");
    assert_int_equal(replaced(rig).rechecks, 0);
    assert_int_equal(replaced(rig).wrong_answers, 1);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(jobs_bytes_and_time_go_by_operation),
        RIG_TEST(a_failure_is_a_fallback_and_then_a_restart),
        RIG_TEST(a_cancel_is_no_fallback),
        RIG_TEST(rechecks_and_wrong_answers),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
