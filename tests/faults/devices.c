/* Several backends on one job, with real workers: `device = all`, `policy = together`, and the
 * hand-over from the CPU to a backend that was starting. */
#include <sys/types.h>

#include "faults/rig.h"

#define THREE_DEVICES "faulty.device=all", "faulty.option.devices=3"

static void warm(const rig *rig)
{
    assert_ok(fwy_engine_warm(rig->engine, NULL, NULL));
}

static void every_device_is_found_and_named(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(THREE_DEVICES));
    assert_int_equal(fwy_engine_backend_count(rig->engine), 2);
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(rig->engine, 0, true, &info));
    assert_int_equal(fwy_engine_backend_count(rig->engine), 4);
    const pid_t first = info.worker_pid;
    assert_ok(fwy_engine_backend_info(rig->engine, 3, false, &info));
    assert_string_equal(info.name, "faulty.2");
    assert_int_equal(info.state, FWY_BACKEND_RUNNING);
    assert_int_not_equal(info.worker_pid, first);
    assert_int_equal(rig->warnings, 0);
}

static void every_scenario_is_right_on_several_devices(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(THREE_DEVICES, SCENARIO_SLICES));
    warm(rig); /* A late probe would reset the ledger that the devices share. */
    for (size_t i = 0; i < scenario_count; i++) {
        rig_expect_right_answer(rig, &scenarios[i]);
        assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    }
    assert_int_equal(rig->warnings, 0);
}

static void one_job_spreads_over_the_devices(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(THREE_DEVICES, SCENARIO_SLICES));
    warm(rig);
    rig_expect_right_answer(rig, &scenarios[0]);
    uint64_t work = 0;
    for (const char *const *name = SETTINGS("faulty", "faulty.1", "faulty.2"); *name; name++) {
        const fwy_report_entry *const share = rig_entry(rig, *name, FWY_OUTCOME_RAN);
        assert_non_null(share);
        work += share->work;
    }
    assert_int_equal(work, scenario_text().size);
}

static void a_lost_devices_slices_go_to_the_others_and_then_to_the_next_backend(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(THREE_DEVICES, SCENARIO_SLICES));
    warm(rig);
    rig_expect_right_answer(rig, &scenarios[0]);
    rig_order(rig, FAULT_SEGFAULT, 0);
    assert_eventually((rig_expect_right_answer(rig, &scenarios[0]), rig->warnings == 1));
    assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));

    rig_order(rig, FAULT_SEGFAULT, 1);
    rig_expect_answer_from(rig, "reference");
    assert_int_equal(rig->warnings, 3);
}

static void unlike_backends_work_together(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.backends=faulty,cpu-avx2,reference",
                                        "fallway.policy=together", SCENARIO_SLICES));
    warm(rig);
    for (size_t i = 0; i < scenario_count; i++) {
        rig_expect_right_answer(rig, &scenarios[i]);
        assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    }
    assert_true(test_counters(rig->engine, 0).bytes_in > 0);
    assert_true(test_counters(rig->engine, 1).bytes_in > 0);
    assert_int_equal(rig->warnings, 0);
}

/* Lets the start finish once the CPU has delivered something, and waits until it has. */
static bool release_probe(void *context, const void *data, size_t size)
{
    rig *const rig = context;
    rig->ledger->holds_probe = false;
    fwy_buffer *const answer = rig->answer;
    const size_t before = fwy_buffer_size(answer);
    void *memory;
    assert_ok(fwy_buffer_resize(answer, before + size, &memory));
    memcpy((char *)memory + before, data, size);
    warm(rig);
    return true;
}

static void the_cpu_works_while_a_backend_with_a_floor_starts(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.min_work=1K", "fallway.slice_size=4K"));
    rig->ledger->holds_probe = true;
    rig_expect_answer_from(rig, "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_PASSED_OVER, "while it was starting");

    fwy_buffer *sink;
    assert_ok(fwy_buffer_open_sink(release_probe, rig, &sink));
    assert_ok(fwy_buffer_assign(rig->answer, fwy_from_memory("", 0), NULL));
    fwy_report_clear(rig->call.report);
    assert_ok(fwy_replace(rig->engine, scenario_rule(), scenario_text(), NULL, sink, &rig->call));
    assert_true(scenario_is_right(&scenarios[0], rig->answer));
    assert_non_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    assert_string_equal(fwy_report_backend(rig->call.report), "faulty");
    assert_int_equal(rig->ledger->probes, 1);
    fwy_buffer_close(sink);
}

static void a_floor_is_held_against_the_whole_job(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.min_work=1G"));
    warm(rig);
    rig_expect_answer_from(rig, "reference");
    rig->call.job_size = GIB;
    rig_expect_answer_from(rig, "faulty");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_device_is_found_and_named),
        RIG_TEST(every_scenario_is_right_on_several_devices),
        RIG_TEST(one_job_spreads_over_the_devices),
        RIG_TEST(a_lost_devices_slices_go_to_the_others_and_then_to_the_next_backend),
        RIG_TEST(unlike_backends_work_together),
        RIG_TEST(the_cpu_works_while_a_backend_with_a_floor_starts),
        RIG_TEST(a_floor_is_held_against_the_whole_job),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
