/* policy = fastest. The figures are given, so that no decision depends on this machine's speed. */
#include <stdio.h>
#include <stdlib.h>

#include "dispatch/costs.h"
#include "dispatch/engine.h"

#include "faults/rig.h"
#include "support/clock.h"

enum {
    FAULTY,
    REFERENCE
};

static rig *start_fastest_with(const char *cache, const char *extra_setting)
{
    char *const folder = test_scratch_path(cache);
    char setting[PATH_MAX];
    snprintf(setting, sizeof setting, "fallway.cache_dir=%s", folder);
    free(folder);
    return rig_start(SETTINGS("fallway.policy=fastest", setting, extra_setting));
}

static rig *start_fastest(const char *cache)
{
    return start_fastest_with(cache, NULL);
}

/* The time of a call is `fixed`, plus `text_seconds` for as much work as the scenarios' text. */
static void give_figures(rig *rig, int index, double start, double fixed, double text_seconds)
{
    calibration figures = {.start_seconds = (float)start, .bus_rate = index == FAULTY ? 1e3F : 0};
    const uint64_t text = scenario_text().size;
    for (uint64_t work = 1; work < GIB; work *= 4)
        curve_set(&figures.curves[FWY_OPERATION_REPLACE], work,
                  fixed + text_seconds * (double)work / (double)text);
    assert_ok(costs_save_calibration(lineup_backend_at(rig->engine->lineup, index), &figures));
}

static void start_both(const rig *rig)
{
    assert_ok(fwy_engine_check(rig->engine));
}

static const char *backend_for(rig *rig, size_t size, fwy_buffer *output)
{
    fwy_report_clear(rig->call.report);
    assert_ok(fwy_replace(rig->engine, scenario_rule(), fwy_from_memory(scenario_text().data, size),
                          NULL, output, &rig->call));
    return fwy_report_backend(rig->call.report);
}

static void a_curve_is_straight_between_its_points(void **state)
{
    (void)state;
    curve line = {0};
    assert_true(curve_at(&line, 100) == 0);
    curve_set(&line, 100, 2);
    curve_set(&line, 500, 4);
    assert_true(curve_at(&line, 1) == 2);
    assert_true(curve_at(&line, 300) == 3);
    assert_true(curve_at(&line, 1000) == 8);
    assert_true(curve_throughput(&line) == 125);
    assert_null(curve_near(&line, 5000, 1));
    assert_true(curve_near(&line, 1000, 1)->work == 500);
}

static void without_figures_the_listed_order_holds(void **state)
{
    (void)state;
    rig *const rig = start_fastest("none");
    rig_expect_answer_from(rig, "faulty");
    rig_expect_answer_from(rig, "faulty");
    rig_expect_entry(rig, "reference", FWY_OUTCOME_PASSED_OVER, "fallway calibrate");
}

static void the_size_decides_and_the_report_shows_why(void **state)
{
    (void)state;
    rig *const rig = start_fastest("sizes");
    start_both(rig);
    give_figures(rig, FAULTY, 0.1, 100, 100);
    give_figures(rig, REFERENCE, 0.1, 1, 1000);
    assert_string_equal(backend_for(rig, 1, rig->answer), "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_PASSED_OVER, "predicted 100.0 s");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_PASSED_OVER, "against 1.0 s on reference");
    rig_expect_answer_from(rig, "faulty");

    rig_order(rig, FAULT_ABORT, 1);
    rig_expect_answer_from(rig, "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_FAILED, "signal 6");
}

static void resident_data_saves_the_bus(void **state)
{
    (void)state;
    rig *const rig = start_fastest("resident");
    start_both(rig);
    give_figures(rig, FAULTY, 0.1, 1, 300);
    give_figures(rig, REFERENCE, 0.1, 1, 100);
    fwy_buffer *resident;
    assert_ok(fwy_buffer_open_resident(rig->engine, &resident));
    rig_expect_answer_from(rig, "reference");
    assert_string_equal(backend_for(rig, scenario_text().size, resident), "faulty");

    /* Fetching it would cost more than the reference could save. */
    assert_ok(fwy_replace(rig->engine, scenario_rule(), fwy_from_buffer(resident), NULL,
                          rig->answer, &rig->call));
    assert_string_equal(fwy_report_backend(rig->call.report), "faulty");
    fwy_buffer_close(resident);
}

static void a_cold_backend_starts_once_small_jobs_have_paid_for_it(void **state)
{
    (void)state;
    rig *const rig = start_fastest("cold");
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(rig->engine, REFERENCE, true, &info));
    give_figures(rig, FAULTY, 45, 0, 1);
    const job_shape job = {FWY_OPERATION_REPLACE, 0, scenario_text().size};
    int jobs = 0;
    for (; rig->ledger->probes == 0 && jobs < 100; jobs++) {
        /* Given afresh each time, or the real calls would correct them. */
        give_figures(rig, REFERENCE, 1e-6, 0, 11);
        rig_expect_right_answer(rig, &scenarios[0]);
    }
    /* Each job on the reference loses 10 s, and the fifth finds only 5 s of the start unpaid. */
    assert_int_equal(jobs, 5);
    assert_true(costs_predict(lineup_backend_at(rig->engine->lineup, FAULTY), &job).start_seconds ==
                0);
}

static void take_twenty_seconds(void)
{
    test_clock_advance(20 * SECOND);
}

static void real_calls_correct_the_figures(void **state)
{
    (void)state;
    rig *const rig = start_fastest_with("refined", "faulty.isolation=none");
    start_both(rig);
    give_figures(rig, FAULTY, 0.1, 0, 2);
    give_figures(rig, REFERENCE, 0.1, 0, 10);
    rig->ledger->during_job = take_twenty_seconds;
    rig_expect_answer_from(rig, "faulty");
    rig_expect_answer_from(rig, "faulty");
    for (int calls = 0; strcmp(fwy_report_backend(rig->call.report), "faulty") == 0; calls++) {
        assert_true(calls < 9);
        rig_expect_right_answer(rig, &scenarios[0]);
    }
}

static void stored_figures_serve_a_later_engine_with_no_probe(void **state)
{
    (void)state;
    rig *rig = start_fastest("stored");
    start_both(rig);
    give_figures(rig, FAULTY, 50, 100, 100);
    give_figures(rig, REFERENCE, 0.1, 0, 1100);
    rig_close_engine(rig);

    assert_ok(fwy_engine_open(&rig->options, &rig->engine));
    fwy_backend_cost cost = {.struct_size = sizeof cost};
    assert_ok(fwy_engine_backend_cost(rig->engine, FAULTY, FWY_OPERATION_REPLACE, &cost));
    assert_true(cost.start_seconds == 50);
    const uint64_t text = scenario_text().size;
    assert_in_range(cost.overtakes_warm, text * 10 / 100, text * 11 / 100);
    assert_in_range(cost.overtakes_cold, text * 15 / 100, text * 16 / 100);
    assert_string_equal(backend_for(rig, text / 8, rig->answer), "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_PASSED_OVER, "(50.0 s to start)");
    assert_int_equal(rig->ledger->probes, 1);

    /* They are that device's figures, and not the next one's. */
    rig->ledger->model = 2;
    start_both(rig);
    assert_ok(fwy_engine_backend_cost(rig->engine, FAULTY, FWY_OPERATION_REPLACE, &cost));
    assert_true(cost.throughput == 0);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_curve_is_straight_between_its_points),
        RIG_TEST(without_figures_the_listed_order_holds),
        RIG_TEST(the_size_decides_and_the_report_shows_why),
        RIG_TEST(resident_data_saves_the_bus),
        RIG_TEST(a_cold_backend_starts_once_small_jobs_have_paid_for_it),
        RIG_TEST(real_calls_correct_the_figures),
        RIG_TEST(stored_figures_serve_a_later_engine_with_no_probe),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
