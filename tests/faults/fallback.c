/* Each cause of fallback: what the caller, the report and the log then see. */

#include "faults/rig.h"
#include "support/clock.h"

/* ---- A failed probe ------------------------------------------------------------------------- */

static void unfit_plugins_are_skipped_with_the_reason(void **state)
{
    (void)state;
    static const struct {
        const char *setting;
        fwy_outcome outcome;
        const char *reason;
    } plugins[] = {
        {"faulty.plugin=absent", FWY_OUTCOME_UNAVAILABLE, "absent.so"},
        {"faulty.plugin=no-entry", FWY_OUTCOME_UNAVAILABLE, "not a Fallway plugin"},
        {"faulty.plugin=newer-abi", FWY_OUTCOME_UNAVAILABLE,
         "ABI 2.3, and this library has ABI 1."},
        {"faulty.plugin=hollow", FWY_OUTCOME_UNAVAILABLE, "lacks name, info or release"},
        {"faulty.plugin=crashes-loading", FWY_OUTCOME_FAILED, "signal 11"},
    };
    for (size_t i = 0; i < COUNT_OF(plugins); i++) {
        rig *const rig = rig_start(SETTINGS(plugins[i].setting));
        rig_expect_answer_from(rig, "reference");
        rig_expect_entry(rig, "faulty", plugins[i].outcome, plugins[i].reason);
        assert_contains(rig_faulty_info(rig).reason, plugins[i].reason);
    }
}

static void a_machine_with_no_device_stays_quiet_and_is_probed_once(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.restart_delay=1us"));
    rig_order(rig, FAULT_DECLINE, 0);
    rig_expect_answer_from(rig, "reference");
    rig_expect_answer_from(rig, "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_UNAVAILABLE, "ordered: decline");
    assert_int_equal(rig->warnings, 0);
    assert_int_equal(rig->ledger->probes, 1);
    assert_int_equal(rig_faulty_info(rig).state, FWY_BACKEND_UNAVAILABLE);
}

static void a_misspelt_option_is_named(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.option.falt=none"));
    rig_expect_answer_from(rig, "reference");
    assert_contains(rig->log, "no option.falt; the nearest is option.fault");
    assert_fails(fwy_engine_check(rig->engine), FWY_BAD_CONFIG, "option.falt");
}

static void a_plugin_refuses_a_bad_value(void **state)
{
    (void)state;
    assert_fails(fwy_engine_check(rig_start(SETTINGS("faulty.option.fault=meteor"))->engine),
                 FWY_BAD_CONFIG, "[faulty]: there is no fault called meteor");
}

/* ---- A panic -------------------------------------------------------------------------------- */

static void a_panic_is_named_and_logged_once(void **state)
{
    (void)state;
    static const struct {
        fault fault;
        const char *reason;
    } panics[] = {
        {FAULT_SEGFAULT, "died of signal 11"},
        {FAULT_ABORT, "died of signal 6"},
        {FAULT_EXIT, "exited with status 0"},
        {FAULT_ERROR, "ordered: error"},
        {FAULT_REJECT, "rejected input that the reference accepts"},
        {FAULT_GIVE_UP, "nobody had cancelled"},
        {FAULT_NONSENSE, "unknown status -7"},
        {FAULT_OVERCLAIM, "more output than the buffer holds"},
        {FAULT_SCRIBBLE, "died of signal 11"},
        {FAULT_HANG, "no progress for 1 s"},
        {FAULT_BUSY_HANG, "no progress for 1 s"},
    };
    for (size_t i = 0; i < COUNT_OF(panics); i++) {
        const bool hangs = panics[i].fault == FAULT_HANG || panics[i].fault == FAULT_BUSY_HANG;
        rig *const rig = rig_start_warm(hangs ? SETTINGS("faulty.timeout=1s") : NULL);
        rig_order(rig, panics[i].fault, 1);
        rig_expect_answer_from(rig, "reference");
        rig_expect_entry(rig, "faulty", FWY_OUTCOME_FAILED, panics[i].reason);
        rig_expect_answer_from(rig, "reference");
        rig_expect_entry(rig, "faulty", FWY_OUTCOME_RESTING, panics[i].reason);
        assert_int_equal(rig->warnings, 1);
        assert_contains(rig->log, panics[i].reason);
        assert_int_equal(test_counters(rig->engine, 0).fallbacks[FWY_OUTCOME_FAILED], 1);
    }
}

static void a_byte_past_the_output_is_caught(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    rig_order(rig, FAULT_OVERRUN, 1);
    fwy_buffer *small;
    assert_ok(fwy_buffer_open(&small));
    assert_ok(fwy_replace(rig->engine, scenario_rule(), fwy_from_memory("cab", 3), NULL, small,
                          &rig->call));
    assert_buffer_equal(small, "c<ab>", 5);
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_FAILED, "past the end of its output");
    fwy_buffer_close(small);
}

static void only_unfinished_slices_are_redone(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS(SCENARIO_SLICES));
    rig_order(rig, FAULT_SEGFAULT, 0);
    rig->ledger->first_call++;
    rig_expect_answer_from(rig, "reference");
    const fwy_report_entry *const first = rig_entry(rig, "faulty", FWY_OUTCOME_RAN);
    assert_non_null(first);
    assert_true(first->work > 0);
    assert_int_equal(first->work + rig_entry(rig, "reference", FWY_OUTCOME_RAN)->work,
                     scenario_text().size);
}

static void a_killed_worker_is_replaced_after_its_rest(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("faulty.restart_delay=1h"));
    const pid_t first = rig_faulty_info(rig).worker_pid;
    assert_int_equal(first, rig->ledger->pid);
    test_kill_child(first);
    rig_expect_answer_from(rig, "reference");
    test_clock_advance(HOUR / 2);
    rig_expect_answer_from(rig, "reference");
    test_clock_advance(HOUR / 2);
    rig_expect_answer_from(rig, "faulty");
    assert_int_not_equal(rig_faulty_info(rig).worker_pid, first);
    assert_int_equal(test_counters(rig->engine, 0).restarts, 1);
}

static void rests_double_until_a_call_succeeds(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("faulty.restart_delay=1min"));
    rig_order(rig, FAULT_ERROR, 1);
    for (int failures = 0; failures < 3; failures++) {
        rig_expect_answer_from(rig, "reference");
        test_clock_advance(MINUTE << failures);
    }
    assert_contains(rig->log, "rests for 60 s");
    assert_contains(rig->log, "rests for 120 s");
    assert_contains(rig->log, "rests for 240 s");

    rig_order(rig, FAULT_NONE, 0);
    rig_expect_answer_from(rig, "faulty");
    rig->log_size = 0;
    rig_order(rig, FAULT_ERROR, 1);
    rig_expect_answer_from(rig, "reference");
    static const char warning[] = "faulty failed, and rests for 60 s";
    assert_memory_equal(rig->log, warning, sizeof warning - 1);
}

static void a_slow_job_that_shows_progress_never_times_out(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("faulty.timeout=500ms"));
    rig->ledger->slow_milliseconds = 1500;
    rig_order(rig, FAULT_SLOW, 0);
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig->ledger->faults, 1);
}

static void with_nothing_left_every_reason_is_given(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.backends=faulty,hollow"));
    rig_order(rig, FAULT_ABORT, 1);
    assert_fails(scenarios[0].play(rig->engine, rig->answer, NULL), FWY_NO_BACKEND,
                 "faulty: failed: its worker died of signal 6 (Aborted); hollow: unavailable: its");
    assert_int_equal(fwy_buffer_size(rig->answer), 0);
}

/* ---- Too little VRAM ------------------------------------------------------------------------ */

static void a_device_below_min_vram_is_skipped(void **state)
{
    (void)state;
    rig *rig = rig_start(NULL);
    rig->ledger->total_memory = 2 * GIB - MIB;
    rig_expect_answer_from(rig, "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_LOW_VRAM, "2047 MiB, and min_vram is 2048 MiB");
    assert_contains(rig_faulty_info(rig).remedy, "min_vram");
    assert_int_equal(rig->ledger->jobs, 0);
    assert_int_equal(rig->ledger->releases, 1);

    rig = rig_start(SETTINGS("faulty.min_vram=1G"));
    rig->ledger->total_memory = GIB;
    rig_expect_answer_from(rig, "faulty");
}

static void a_job_larger_than_free_memory_is_streamed(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    rig->ledger->free_memory = 300 * KIB;
    for (size_t i = 0; i < scenario_count; i++) {
        rig_expect_right_answer(rig, &scenarios[i]);
        assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    }
}

static void max_vram_bounds_the_slices(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("faulty.max_vram=256K"));
    const uint64_t jobs = rig->ledger->jobs;
    rig_expect_answer_from(rig, "faulty");
    assert_true(rig->ledger->jobs - jobs >= scenario_text().size / (64 * KIB));
}

static void a_full_device_passes_the_job_on_and_is_not_blamed(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    rig->ledger->free_memory = KIB;
    rig_expect_answer_from(rig, "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_OUT_OF_MEMORY, "the device is full");
    rig->ledger->free_memory = RIG_DEVICE_MEMORY;
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig->warnings, 0);
}

/* ---- Wrong answers -------------------------------------------------------------------------- */

static void a_backend_that_fails_its_known_answer_gets_no_work(void **state)
{
    (void)state;
    for (size_t i = 0; i < scenario_count; i++) {
        rig *const rig = rig_start(SETTINGS("faulty.restart_delay=1us"));
        rig_order(rig, FAULT_WRONG, 1);
        rig_expect_right_answer(rig, &scenarios[i]);
        rig_expect_entry(rig, "faulty", FWY_OUTCOME_FAILED, "");
        assert_null(rig_entry(rig, "faulty", FWY_OUTCOME_RAN));
    }
}

static void verify_retires_a_backend_that_turns_wrong(void **state)
{
    (void)state;
    for (size_t i = 0; i < scenario_count; i++) {
        rig *const rig = rig_start(SETTINGS("fallway.verify=100%", SCENARIO_SLICES));
        rig_expect_right_answer(rig, &scenarios[i]);
        assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
        assert_int_equal(rig->warnings, 0);

        rig_order(rig, FAULT_WRONG, 1);
        rig_expect_right_answer(rig, &scenarios[i]);
        assert_null(rig_entry(rig, "faulty", FWY_OUTCOME_RAN));
        assert_true(scenarios[i].has_library || rig_entry(rig, "reference", FWY_OUTCOME_RAN));
        assert_int_equal(rig->warnings, 1);
        if (i == 0) {
            assert_contains(rig->log, "faulty is retired: it gave a wrong answer to a sample");
            assert_int_equal(rig_faulty_info(rig).state, FWY_BACKEND_RETIRED);
        }
    }
}

static void by_default_a_liar_is_found_and_its_whole_call_redone(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS(SCENARIO_SLICES));
    rig_order(rig, FAULT_WRONG, 1);
    assert_eventually(scenarios[0].play(rig->engine, rig->answer, NULL) == FWY_OK &&
                      rig_faulty_info(rig).state == FWY_BACKEND_RETIRED);
    assert_true(scenario_is_right(&scenarios[0], rig->answer));
}

/* A rule set is a new kind of job for the backend, so its known-answer test exposes a liar. */
static bool expose_liar(void *engine, const void *data, size_t size)
{
    (void)data, (void)size;
    const fwy_rule list[] = {{"a", 1, "b", 1}, {"b", 1, "a", 1}};
    const fwy_rules_options options = {sizeof options, .simultaneous = true};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(list, COUNT_OF(list), &options, &rules));
    assert_ok(fwy_replace_find(engine, rules, fwy_from_memory("ab", 2), 2, NULL, NULL));
    fwy_rules_close(rules);
    return true;
}

static void a_sink_that_was_fed_by_a_liar_fails_its_call(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("fallway.verify=off", SCENARIO_SLICES));
    rig_order(rig, FAULT_WRONG, 1);
    fwy_buffer *sink;
    assert_ok(fwy_buffer_open_sink(expose_liar, rig->engine, &sink));
    assert_fails(fwy_replace(rig->engine, scenario_rule(), scenario_text(), NULL, sink, NULL),
                 FWY_WRONG_ANSWER, "faulty gave a wrong answer");
    assert_ok(fwy_replace(rig->engine, scenario_rule(), scenario_text(), NULL, sink, NULL));
    fwy_buffer_close(sink);
}

static void a_stream_that_was_served_by_a_liar_fails(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("fallway.verify=off"));
    rig_order(rig, FAULT_WRONG, 1);
    fwy_stream *stream;
    assert_ok(fwy_replace_stream_open(rig->engine, scenario_rule(), NULL, &stream));
    assert_ok(fwy_stream_write(stream, scenario_text(), rig->answer, NULL));
    assert_ok(fwy_engine_confirm(rig->engine, 0));
    expose_liar(rig->engine, NULL, 0);
    assert_fails(fwy_engine_confirm(rig->engine, 0), FWY_WRONG_ANSWER, "faulty");
    assert_fails(fwy_engine_confirm(rig->engine, 0), FWY_WRONG_ANSWER, "faulty");
    assert_ok(fwy_engine_confirm(rig->engine, fwy_now()));
    assert_fails(fwy_stream_finish(stream, rig->answer, NULL), FWY_WRONG_ANSWER, "faulty");
    assert_int_equal(fwy_buffer_size(rig->answer), 0);
    fwy_stream_close(stream);
}

/* ---- The order of backends ------------------------------------------------------------------ */

static void a_small_job_does_not_start_a_backend(void **state)
{
    (void)state;
    rig *rig = rig_start(SETTINGS("faulty.min_work=1M"));
    rig_expect_answer_from(rig, "reference");
    rig_expect_entry(rig, "faulty", FWY_OUTCOME_PASSED_OVER, "min_work of 1.05 MB");
    assert_int_equal(rig->ledger->probes, 0);

    rig = rig_start(SETTINGS("faulty.min_work=1M", "fallway.backends=faulty,hollow"));
    rig_expect_answer_from(rig, "faulty");

    rig = rig_start(SETTINGS("faulty.min_work=1M", "fallway.backends=faulty"));
    rig_expect_answer_from(rig, "faulty");
    assert_null(fwy_report_get(rig->call.report, 1));
}

static void an_operation_has_its_own_list(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("replace.backends=reference"));
    rig_expect_answer_from(rig, "reference");
    assert_null(fwy_report_get(rig->call.report, 1));
    assert_int_equal(rig->ledger->probes, 0);
}

static void an_idle_backend_gives_its_device_back(void **state)
{
    (void)state;
    /* The shorter the timeout, the more often the backend's supervisor looks at the clock. */
    rig *const rig = rig_start(SETTINGS("faulty.idle_timeout=40ms"));
    rig_expect_answer_from(rig, "faulty");
    test_clock_advance(HOUR);
    assert_eventually(rig->ledger->releases == 1);
    assert_int_equal(rig_faulty_info(rig).state, FWY_BACKEND_IDLE);

    fwy_buffer *resident;
    assert_ok(fwy_buffer_open_resident(rig->engine, &resident));
    assert_ok(scenarios[0].play(rig->engine, resident, NULL));
    test_clock_advance(HOUR);
    const uint64_t readings = test_clock_readings();
    assert_eventually(test_clock_readings() > readings + 20);
    assert_int_equal(rig_faulty_info(rig).state, FWY_BACKEND_RUNNING);
    fwy_buffer_close(resident);
    assert_eventually(rig->ledger->releases == 2);
    assert_int_equal(rig->warnings, 0);
}

static void counters_and_plugin_logs_reach_the_operator(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.log=info"));
    rig_expect_answer_from(rig, "faulty");
    const fwy_backend_info info = rig_faulty_info(rig);
    const fwy_backend_counters counters = test_counters(rig->engine, 0);
    assert_int_equal(counters.calls, 1);
    assert_int_equal(counters.bytes_in, scenario_text().size);
    assert_int_equal(counters.bytes_out, fwy_buffer_size(rig->answer));
    assert_int_equal(counters.bytes_uploaded, scenario_text().size);
    assert_true(counters.nanoseconds > 0);
    assert_int_equal(info.total_memory, RIG_DEVICE_MEMORY);
    assert_contains(info.abilities, "replace:literal");
    assert_contains(info.abilities, "resident");
    assert_contains(rig->log, "faulty: hello from the plugin");
}

/* They come after the session is over, whether the worker then exits or crashes. */
static void a_workers_last_lines_reach_the_log(void **state)
{
    (void)state;
    const fault endings[] = {FAULT_NONE, FAULT_SEGFAULT};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        rig *const rig = rig_start_warm(SETTINGS("fallway.log=debug"));
        rig_order(rig, endings[i], 1);
        rig_close_engine(rig);
        assert_contains(rig->log, "faulty: releasing the device\nfaulty: goodbye from the plugin");
    }
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(unfit_plugins_are_skipped_with_the_reason),
        RIG_TEST(a_machine_with_no_device_stays_quiet_and_is_probed_once),
        RIG_TEST(a_misspelt_option_is_named),
        RIG_TEST(a_plugin_refuses_a_bad_value),
        RIG_TEST(a_panic_is_named_and_logged_once),
        RIG_TEST(a_byte_past_the_output_is_caught),
        RIG_TEST(only_unfinished_slices_are_redone),
        RIG_TEST(a_killed_worker_is_replaced_after_its_rest),
        RIG_TEST(rests_double_until_a_call_succeeds),
        RIG_TEST(a_slow_job_that_shows_progress_never_times_out),
        RIG_TEST(with_nothing_left_every_reason_is_given),
        RIG_TEST(a_device_below_min_vram_is_skipped),
        RIG_TEST(a_job_larger_than_free_memory_is_streamed),
        RIG_TEST(max_vram_bounds_the_slices),
        RIG_TEST(a_full_device_passes_the_job_on_and_is_not_blamed),
        RIG_TEST(a_backend_that_fails_its_known_answer_gets_no_work),
        RIG_TEST(verify_retires_a_backend_that_turns_wrong),
        RIG_TEST(by_default_a_liar_is_found_and_its_whole_call_redone),
        RIG_TEST(a_sink_that_was_fed_by_a_liar_fails_its_call),
        RIG_TEST(a_stream_that_was_served_by_a_liar_fails),
        RIG_TEST(a_small_job_does_not_start_a_backend),
        RIG_TEST(an_operation_has_its_own_list),
        RIG_TEST(an_idle_backend_gives_its_device_back),
        RIG_TEST(counters_and_plugin_logs_reach_the_operator),
        RIG_TEST(a_workers_last_lines_reach_the_log),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
