/* Reloading the settings of an engine that is in use. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "faults/crowd.h"

/* With the rig's own settings, and then these. */
static fwy_status reload_by(rig *rig, const char *const *more, const fwy_call *call)
{
    const char *all[2 * RIG_MOST_SETTINGS] = {0};
    size_t count = 0;
    for (char **own = rig->settings; *own; own++)
        all[count++] = *own;
    for (; more && *more; more++)
        all[count++] = *more;
    const fwy_reload_options options = {sizeof options, .settings = all};
    return fwy_engine_reload(rig->engine, &options, call);
}

static fwy_status reload(rig *rig, const char *const *more)
{
    return reload_by(rig, more, NULL);
}

static void expect_ended(pid_t worker)
{
    assert_eventually(kill(worker, 0) != 0);
}

/* ---- What changes --------------------------------------------------------------------------- */

static void put_ini(const char *text)
{
    free(test_write_file("site.ini", text, strlen(text)));
}

static void expect_only_backend(fwy_engine *engine, const char *name)
{
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_int_equal(fwy_engine_backend_count(engine), 1);
    assert_ok(fwy_engine_backend_info(engine, 0, false, &info));
    assert_string_equal(info.name, name);
}

static void the_file_is_read_again_from_any_folder(void **state)
{
    (void)state;
    char *const folder = test_scratch_path(".");
    put_ini("[fallway]\nbackends = reference\nlog = off\n");
    assert_int_equal(chdir(folder), 0);
    fwy_engine *engine;
    assert_ok(
        fwy_engine_open(&(fwy_engine_options){sizeof(fwy_engine_options), "site.ini"}, &engine));
    const char *const file = fwy_engine_config_file(engine);
    assert_int_equal(chdir("/"), 0);

    put_ini("[fallway]\nbackends = mine\nlog = off\n[mine]\nplugin = reference\n");
    assert_ok(fwy_engine_reload(engine, NULL, NULL));
    expect_only_backend(engine, "mine");
    assert_string_equal(file, "site.ini");

    fwy_reload_options options = {sizeof options, .backends = "reference"};
    assert_ok(fwy_engine_reload(engine, &options, NULL));
    assert_ok(fwy_engine_reload(engine, NULL, NULL));
    expect_only_backend(engine, "reference");
    options.backends = "";
    assert_ok(fwy_engine_reload(engine, &options, NULL));
    expect_only_backend(engine, "mine");

    put_ini("[fallway]\nbackends = reference\n[reference]\ntimeuot = 1s\n");
    assert_fails(fwy_engine_reload(engine, NULL, NULL), FWY_BAD_CONFIG, "site.ini:4");
    options.config_file = "-";
    assert_fails(fwy_engine_reload(engine, &options, NULL), FWY_BAD_CONFIG, "cannot be read again");
    expect_only_backend(engine, "mine");
    fwy_engine_close(engine);
    free(folder);
}

static void a_backend_is_restarted_only_if_its_settings_change(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const pid_t first = rig_faulty_info(rig).worker_pid;
    assert_ok(reload(rig, SETTINGS("fallway.backends=reference,faulty", "fallway.log=info",
                                   "replace.backends=faulty", "reference.timeout=1s")));
    assert_contains(rig->log, "reloaded");
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig->ledger->pid, first);
    assert_int_equal(test_counters(rig->engine, 1).calls, 3);

    assert_ok(reload(rig, SETTINGS("faulty.max_vram=1G")));
    assert_int_not_equal(rig_faulty_info(rig).worker_pid, first);
    expect_ended(first);
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(test_counters(rig->engine, 0).calls, 4);
    assert_int_equal(test_counters(rig->engine, 0).restarts, 0);

    const pid_t second = rig->ledger->pid;
    assert_ok(reload(rig, SETTINGS("fallway.backends=reference")));
    expect_ended(second);
    rig_expect_answer_from(rig, "reference");
    assert_int_equal(rig->warnings, 0);
}

static void bad_settings_leave_the_old_in_force(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"faulty.timeout=soon", "timeout"},
        {"faulty.plugin=fualty", "no fualty.so"},
        {"faulty.plugin=no-entry", "not a Fallway plugin"},
        {"faulty.option.falt=none", "the nearest is option.fault"},
        {"faulty.option.fault=meteor", "meteor"},
        {"fallway.threads=4095", "threads cannot change"},
    };
    rig *const rig = rig_start_warm(NULL);
    const pid_t worker = rig_faulty_info(rig).worker_pid;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_fails(reload(rig, SETTINGS("fallway.backends=reference,faulty", mistakes[i][0])),
                     FWY_BAD_CONFIG, mistakes[i][1]);
        rig_expect_answer_from(rig, "faulty");
        assert_int_equal(rig_faulty_info(rig).worker_pid, worker);
    }
    assert_contains(rig->log, "the old settings stay in force");
    assert_ok(fwy_engine_reload(rig->engine, NULL, NULL));
}

static void so_does_a_reload_that_runs_out_of_time(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const pid_t worker = rig_faulty_info(rig).worker_pid;
    rig->ledger->holds_probe = true;
    const fwy_call brief = {sizeof brief, .deadline = fwy_now() + 50000000};
    assert_status(reload_by(rig, SETTINGS("faulty.max_vram=1G"), &brief), FWY_TIMED_OUT);
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig_faulty_info(rig).worker_pid, worker);
}

static void names_run_out_with_a_message(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.log=off"));
    for (int name = 2; name <= 64; name++) {
        char listed[64];
        char plugin[64];
        snprintf(listed, sizeof listed, "fallway.backends=b%d", name);
        snprintf(plugin, sizeof plugin, "b%d.plugin=reference", name);
        if (name < 64)
            assert_ok(reload(rig, SETTINGS(listed, plugin)));
        else
            assert_fails(reload(rig, SETTINGS(listed, plugin)), FWY_BAD_CONFIG, "at most 64 names");
    }
    rig_expect_answer_from(rig, "b63");
    assert_ok(reload(rig, NULL));
    rig_expect_answer_from(rig, "faulty");
}

/* ---- Probing again -------------------------------------------------------------------------- */

static void a_device_that_has_appeared_or_recovered_is_found(void **state)
{
    (void)state;
    for (const char *const *where = SETTINGS("faulty.isolation=process", "faulty.isolation=none");
         *where; where++) {
        rig *const rig = rig_start(SETTINGS(*where));
        rig_order(rig, FAULT_DECLINE, 1);
        rig_expect_answer_from(rig, "reference");
        assert_ok(fwy_engine_reload(rig->engine, NULL, NULL));
        assert_false(rig_faulty_info(rig).available);
        rig_order(rig, FAULT_NONE, 0);
        rig_expect_answer_from(rig, "reference");
        assert_ok(fwy_engine_reload(rig->engine, NULL, NULL));
        assert_true(rig_faulty_info(rig).available);
        rig_expect_answer_from(rig, "faulty");

        rig_order(rig, FAULT_ERROR, 1);
        rig_expect_answer_from(rig, "reference");
        rig_order(rig, FAULT_NONE, 0);
        assert_ok(fwy_engine_reload(rig->engine, NULL, NULL));
        rig_expect_answer_from(rig, "faulty");
    }
}

static void further_devices_come_and_go(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    assert_ok(reload(rig, SETTINGS("faulty.device=all", "faulty.option.devices=3")));
    assert_int_equal(fwy_engine_backend_count(rig->engine), 4);
    assert_ok(reload(rig, SETTINGS("faulty.device=all", "faulty.option.devices=3",
                                   "fallway.backends=faulty", SCENARIO_SLICES)));
    assert_int_equal(fwy_engine_backend_count(rig->engine), 3);
    rig_expect_right_answer(rig, &scenarios[0]);
    assert_ok(reload(rig, NULL));
    assert_int_equal(fwy_engine_backend_count(rig->engine), 2);
}

/* ---- What is under way ---------------------------------------------------------------------- */

static void a_call_finishes_on_the_backend_that_it_has(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(SETTINGS("faulty.required=on"));
    const pid_t worker = rig->ledger->pid;
    fwy_buffer *output;
    assert_ok(fwy_buffer_open(&output));
    fwy_future *future;
    fwy_call submitted = rig->call;
    submitted.future = &future;
    rig_order(rig, FAULT_COMPILE, 1);
    assert_ok(fwy_replace(rig->engine, scenario_rule(), fwy_from_memory("cab", 3), NULL, output,
                          &submitted));
    assert_eventually(rig->ledger->faults > 0);
    assert_ok(reload(rig, SETTINGS("fallway.backends=reference")));
    assert_false(fwy_future_wait(future, 0));
    rig->ledger->has_compiled = true;
    assert_ok(fwy_future_result(future));
    assert_buffer_equal(output, "c<ab>", 5);
    assert_string_equal(fwy_report_backend(rig->call.report), "faulty");
    expect_ended(worker);
    fwy_future_close(future);
    fwy_buffer_close(output);
}

static void a_resident_buffer_keeps_its_backend_until_it_moves(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const pid_t worker = rig->ledger->pid;
    fwy_buffer *resident;
    assert_ok(fwy_buffer_open_resident(rig->engine, &resident));
    assert_ok(
        fwy_replace(rig->engine, scenario_rule(), fwy_from_memory("cab", 3), NULL, resident, NULL));
    assert_ok(reload(rig, SETTINGS("faulty.max_vram=1G")));
    assert_int_equal(kill(worker, 0), 0);
    fwy_report_clear(rig->call.report);
    assert_ok(fwy_replace(rig->engine, scenario_rule(), fwy_from_buffer(resident), NULL, resident,
                          &rig->call));
    assert_null(rig_entry(rig, "host", FWY_OUTCOME_NOTE));
    assert_buffer_equal(resident, "c<<ab>>", 7);
    expect_ended(worker);
    fwy_buffer_close(resident);
}

static void a_wrong_answer_is_held_against_the_name(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const uint64_t began = fwy_now();
    fwy_stream *stream;
    assert_ok(fwy_replace_stream_open(rig->engine, scenario_rule(), NULL, &stream));
    assert_ok(fwy_stream_write(stream, scenario_text(), rig->answer, NULL));

    assert_ok(reload(rig, SETTINGS("faulty.verify=100%", "fallway.backends=reference,faulty",
                                   "replace.backends=faulty,reference")));
    assert_ok(fwy_stream_write(stream, scenario_text(), rig->answer, NULL));
    rig_order(rig, FAULT_WRONG, 1);
    rig_expect_answer_from(rig, "reference");
    assert_status(fwy_stream_finish(stream, rig->answer, NULL), FWY_WRONG_ANSWER);
    assert_fails(fwy_engine_confirm(rig->engine, began), FWY_WRONG_ANSWER, "faulty");
    fwy_stream_close(stream);

    rig_order(rig, FAULT_NONE, 0);
    assert_ok(reload(rig, NULL));
    assert_int_equal(rig_faulty_info(rig).state, FWY_BACKEND_RETIRED);
    rig_expect_answer_from(rig, "reference");
}

static void *reload_in_turn(void *argument)
{
    static const char *const turns[][4] = {
        {"faulty.max_vram=1G"},
        {"fallway.backends=reference"},
        {"faulty.isolation=none", "faulty.verify=50%"},
        {"faulty.option.falt=none"},
        {"faulty.device=all", "faulty.option.devices=2", "fallway.policy=together"},
        {"fallway.cache_size=1M", "fallway.policy=fastest"},
        {"faulty.min_work=1K", "fallway.log_format=json"},
        /* Workers that share a ledger miscount its memory, and may find the device full. */
        {"faulty.required=on", "faulty.option.ledger="},
    };
    rig *const rig = argument;
    fwy_buffer *status;
    bool is_right = fwy_buffer_open(&status) == FWY_OK;
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        is_right &=
            reload(rig, turns[i]) == (strstr(turns[i][0], "falt") ? FWY_BAD_CONFIG : FWY_OK);
        is_right &= fwy_engine_status_prometheus(rig->engine, false, status) == FWY_OK;
        is_right &= fwy_engine_health(rig->engine, NULL, NULL) == FWY_OK;
    }
    fwy_buffer_close(status);
    return is_right ? rig : NULL;
}

static void no_call_notices_and_nothing_is_left(void **state)
{
    (void)state;
    const census before = take_census();
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES));
    crowd callers = {rig->engine, .cancel_one_in = 8};
    crowd_start(&callers, 6);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, reload_in_turn, rig), 0);
    void *verdicts[2] = {reload_in_turn(rig)};
    pthread_join(other, &verdicts[1]);
    crowd_stop(&callers);
    assert_true(verdicts[0] && verdicts[1]);
    assert_int_equal(callers.wrong, 0);
    assert_true(callers.right > 0);
    assert_null(strstr(rig->log, "rests"));

    assert_ok(reload(rig, SETTINGS("fallway.backends=reference")));
    assert_eventually(!take_census().has_children);
    rig_stop(NULL);
    assert_census_returns_to(before);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_file_is_read_again_from_any_folder),
        RIG_TEST(a_backend_is_restarted_only_if_its_settings_change),
        RIG_TEST(bad_settings_leave_the_old_in_force),
        RIG_TEST(so_does_a_reload_that_runs_out_of_time),
        RIG_TEST(names_run_out_with_a_message),
        RIG_TEST(a_device_that_has_appeared_or_recovered_is_found),
        RIG_TEST(further_devices_come_and_go),
        RIG_TEST(a_call_finishes_on_the_backend_that_it_has),
        RIG_TEST(a_resident_buffer_keeps_its_backend_until_it_moves),
        RIG_TEST(a_wrong_answer_is_held_against_the_name),
        RIG_TEST(no_call_notices_and_nothing_is_left),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
