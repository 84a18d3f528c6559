/* 64 threads on one engine. This also runs under ThreadSanitizer. */
#include "faults/crowd.h"

#define PLAYS 64

static void run_crowd(const rig *rig, unsigned cancel_one_in, uint64_t faults)
{
    crowd players = {.engine = rig->engine, .cancel_one_in = cancel_one_in};
    crowd_start(&players, CROWD_MOST_THREADS);
    while (!players.wrong && (players.right < PLAYS || rig->ledger->faults < faults)) {
        rig_faulty_info(rig);
        pause_between_polls();
    }
    crowd_stop(&players);
    assert_int_equal(players.wrong, 0);
}

static void threads_share_a_worker(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES, "fallway.backends=faulty"));
    run_crowd(rig, 0, 0);
    assert_int_equal(rig->ledger->probes, 1);
}

static void threads_share_the_cpu_backend_and_its_pool(void **state)
{
    (void)state;
    run_crowd(rig_start(SETTINGS("fallway.backends=cpu-avx2,reference", "fallway.threads=4")), 4,
              0);
}

static void one_threads_cancelling_costs_the_others_nothing(void **state)
{
    (void)state;
    run_crowd(rig_start(SETTINGS(SCENARIO_SLICES, "fallway.backends=faulty")), 3, 0);
}

static void run_with_faults(fault ordered, const char *isolation)
{
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES, isolation, "faulty.restart_delay=1us",
                                        "faulty.idle_timeout=1ms", "fallway.verify=5%"));
    rig_order(rig, ordered, 23);
    run_crowd(rig, 8, 5);
}

static void threads_ride_out_crashes(void **state)
{
    (void)state;
    run_with_faults(FAULT_KILL, "faulty.isolation=process");
}

static void threads_ride_out_errors_in_process(void **state)
{
    (void)state;
    run_with_faults(FAULT_ERROR, "faulty.isolation=none");
}

static void *read_resident(void *argument)
{
    void **const shared = argument;
    const rig *const rig = shared[0];
    fwy_buffer *answer;
    const bool is_right = fwy_buffer_open(&answer) == FWY_OK &&
                          fwy_replace(rig->engine, scenario_rule(), fwy_from_buffer(shared[1]),
                                      NULL, answer, NULL) == FWY_OK &&
                          scenario_is_right(&scenarios[0], answer);
    fwy_buffer_close(answer);
    return is_right ? argument : NULL;
}

static void threads_read_one_resident_buffer_as_its_device_dies(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    const fwy_rule same = {"a", 1, "a", 1};
    fwy_rules *rules;
    fwy_buffer *text;
    assert_ok(fwy_rules_open_list(&same, 1, NULL, &rules));
    assert_ok(fwy_buffer_open_resident(rig->engine, &text));
    assert_ok(fwy_replace(rig->engine, rules, scenario_text(), NULL, text, NULL));
    rig_order(rig, FAULT_KILL, 0);
    rig->ledger->first_call += 5;

    pthread_t threads[16];
    void *shared[] = {rig, text};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, read_resident, shared), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(rig->ledger->faults, 1);
    fwy_buffer_close(text);
    fwy_rules_close(rules);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(threads_share_a_worker),
        RIG_TEST(threads_share_the_cpu_backend_and_its_pool),
        RIG_TEST(one_threads_cancelling_costs_the_others_nothing),
        RIG_TEST(threads_ride_out_crashes),
        RIG_TEST(threads_ride_out_errors_in_process),
        RIG_TEST(threads_read_one_resident_buffer_as_its_device_dies),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
