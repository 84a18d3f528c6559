/* Resident buffers stay on their device, and outlive it. */
#include <stdio.h>

#include "faults/rig.h"

static fwy_buffer *open_resident(const rig *rig, const char *text)
{
    fwy_buffer *resident;
    assert_ok(fwy_buffer_open_resident(rig->engine, &resident));
    assert_ok(fwy_buffer_assign(resident, fwy_from_memory(text, strlen(text)), NULL));
    return resident;
}

static fwy_status try_replace(rig *rig, const char *pattern, const char *replacement,
                              fwy_input input, fwy_buffer *output)
{
    const fwy_rule rule = {pattern, strlen(pattern), replacement, strlen(replacement)};
    fwy_rules *rules;
    assert_ok(fwy_rules_open_list(&rule, 1, NULL, &rules));
    const fwy_status status = fwy_replace(rig->engine, rules, input, NULL, output, &rig->call);
    fwy_rules_close(rules);
    return status;
}

static void apply(rig *rig, const char *pattern, const char *replacement, fwy_buffer *buffer)
{
    assert_ok(try_replace(rig, pattern, replacement, fwy_from_buffer(buffer), buffer));
}

#define assert_text(buffer, text) assert_buffer_equal(buffer, text, strlen(text))

static void kill_worker(const rig *rig)
{
    test_kill_child(rig_faulty_info(rig).worker_pid);
}

static void a_chain_crosses_the_bus_once_each_way(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const text = open_resident(rig, "one two three");
    apply(rig, "one", "1", text);
    apply(rig, "two", "2", text);
    apply(rig, "three", "3", text);
    assert_int_equal(fwy_buffer_size(text), 5);
    assert_int_equal(test_counters(rig->engine, 0).bytes_uploaded, 13);
    assert_int_equal(test_counters(rig->engine, 0).bytes_downloaded, 0);

    assert_text(text, "1 2 3");
    assert_text(text, "1 2 3");
    apply(rig, " ", "", text);
    assert_text(text, "123");
    assert_int_equal(test_counters(rig->engine, 0).bytes_uploaded, 13);
    assert_int_equal(test_counters(rig->engine, 0).bytes_downloaded, 5 + 3);
    fwy_buffer_close(text);
    assert_eventually(rig->ledger->resident_bytes == 0);
}

static void a_lost_buffer_is_rebuilt_for_the_next_step(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const text = open_resident(rig, "abc");
    apply(rig, "a", "bb", text);
    apply(rig, "b", "cc", text);
    kill_worker(rig);
    apply(rig, "ccc", "d", text);
    assert_text(text, "ddc");
    assert_string_equal(fwy_report_backend(rig->call.report), "reference");
    rig_expect_entry(rig, "host", FWY_OUTCOME_NOTE, "rebuilt");
    fwy_buffer_close(text);
}

static void the_callers_memory_need_not_outlive_the_call(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const result = open_resident(rig, "");
    char source[] = "cat";
    assert_ok(try_replace(rig, "c", "b", fwy_from_memory(source, 3), result));
    memset(source, '?', 3);
    kill_worker(rig);
    assert_text(result, "bat");
    fwy_buffer_close(result);
}

static void a_source_buffer_may_change_or_close(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const first = open_resident(rig, "");
    fwy_buffer *const second = open_resident(rig, "");
    assert_ok(fwy_buffer_assign(rig->answer, fwy_from_memory("cat", 3), NULL));
    assert_ok(try_replace(rig, "c", "b", fwy_from_buffer(rig->answer), first));
    assert_ok(try_replace(rig, "t", "r", fwy_from_buffer(first), second));
    void *data;
    assert_ok(fwy_buffer_resize(rig->answer, 3, &data));
    memset(data, '?', 3);
    fwy_buffer_close(first);
    kill_worker(rig);
    assert_text(second, "bar");
    fwy_buffer_close(second);
}

static void a_long_chain_is_replayed_from_a_checkpoint(void **state)
{
    enum {
        STEPS = 700
    };
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const text = open_resident(rig, "<0>");
    for (int step = 0; step < STEPS; step++) {
        char from[16];
        char to[16];
        snprintf(from, sizeof from, "<%d>", step);
        snprintf(to, sizeof to, "<%d>", step + 1);
        apply(rig, from, to, text);
    }
    kill_worker(rig);
    assert_text(text, "<700>");
    assert_in_range(test_counters(rig->engine, 1).calls, 1, STEPS / 2);
    fwy_buffer_close(text);
}

static void a_result_too_large_for_the_device_comes_to_the_host(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    rig->ledger->free_memory = 200 * KIB;
    fwy_buffer *const text = open_resident(rig, "");
    assert_ok(fwy_buffer_assign(text, scenario_text(), NULL));
    apply(rig, "ab", "<ab>", text);
    assert_true(scenario_is_right(&scenarios[0], text));
    assert_null(rig_entry(rig, "reference", FWY_OUTCOME_RAN));
    fwy_buffer_close(text);
}

static void a_failed_step_leaves_the_buffer_as_it_was(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.backends=faulty", "faulty.restart_delay=1us"));
    fwy_buffer *const text = open_resident(rig, "abc");
    apply(rig, "a", "A", text);
    rig_order(rig, FAULT_SEGFAULT, 0);
    assert_status(try_replace(rig, "b", "B", fwy_from_buffer(text), text), FWY_NO_BACKEND);
    apply(rig, "c", "C", text);
    assert_text(text, "AbC");
    fwy_buffer_close(text);
}

static void a_cancelled_call_costs_other_buffers_nothing(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.backends=faulty"));
    fwy_buffer *const text = open_resident(rig, "abc");
    apply(rig, "a", "A", text);
    rig_order(rig, FAULT_COMPILE, 1);
    const fwy_call impatient = rig_impatient_call(rig);
    assert_status(scenarios[0].play(rig->engine, rig->answer, &impatient), FWY_CANCELLED);
    rig->ledger->has_compiled = true;
    assert_text(text, "Abc");
    assert_int_equal(rig->ledger->probes, 1);
    assert_int_equal(rig->warnings, 0);
    fwy_buffer_close(text);
}

static void a_result_is_borrowed_with_no_copy(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const text = open_resident(rig, "abc");
    apply(rig, "a", "A", text);
    assert_ok(fwy_buffer_assign(rig->answer, fwy_from_buffer(text), NULL));
    const void *lent;
    const void *own;
    assert_ok(fwy_buffer_view(rig->answer, &lent, NULL));
    assert_ok(fwy_buffer_view(text, &own, NULL));
    assert_ptr_equal(lent, own);

    for (int round = 0; round < 3; round++) {
        apply(rig, "b", "bb", text);
        assert_ok(fwy_buffer_view(text, &own, NULL));
    }
    assert_text(text, "Abbbbbbbbc");
    assert_text(rig->answer, "Abc");
    fwy_buffer_close(text);
}

static void a_buffer_keeps_its_engine_and_serves_no_other(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_buffer *const text = open_resident(rig, "abc");
    apply(rig, "a", "A", text);
    rig_close_engine(rig);

    fwy_engine *const other = test_engine_on("reference", NULL);
    assert_fails(
        fwy_replace(other, scenario_rule(), fwy_from_buffer(text), NULL, rig->answer, NULL),
        FWY_BAD_ARGUMENT, "another engine");
    fwy_engine_close(other);
    assert_text(text, "Abc");
    fwy_buffer_close(text);
    assert_int_equal(rig->ledger->releases, 1);
}

static void a_backend_is_told_to_forget_closed_rules(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const uint64_t forgets = rig->ledger->forgets;
    assert_ok(try_replace(rig, "a", "b", fwy_from_memory("a", 1), rig->answer));
    assert_eventually(rig->ledger->forgets > forgets);
}

static void place_and_close(rig *rig)
{
    fwy_buffer *const text = open_resident(rig, "cat");
    apply(rig, "c", "b", text);
    assert_true(rig->ledger->resident_bytes > 0);
    fwy_buffer_close(text);
}

/* The supervisor frees the first buffer. Its request must not hold up the freeing of the next. */
static void a_closed_buffer_is_freed_with_the_next_calls(void **state)
{
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    place_and_close(rig);
    assert_eventually(rig->ledger->resident_bytes == 0);
    place_and_close(rig);
    for (int call = 0; call < 2; call++)
        assert_ok(try_replace(rig, "a", "b", fwy_from_memory("a", 1), rig->answer));
    assert_int_equal(rig->ledger->resident_bytes, 0);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_chain_crosses_the_bus_once_each_way),
        RIG_TEST(a_lost_buffer_is_rebuilt_for_the_next_step),
        RIG_TEST(the_callers_memory_need_not_outlive_the_call),
        RIG_TEST(a_source_buffer_may_change_or_close),
        RIG_TEST(a_long_chain_is_replayed_from_a_checkpoint),
        RIG_TEST(a_result_too_large_for_the_device_comes_to_the_host),
        RIG_TEST(a_failed_step_leaves_the_buffer_as_it_was),
        RIG_TEST(a_cancelled_call_costs_other_buffers_nothing),
        RIG_TEST(a_result_is_borrowed_with_no_copy),
        RIG_TEST(a_buffer_keeps_its_engine_and_serves_no_other),
        RIG_TEST(a_backend_is_told_to_forget_closed_rules),
        RIG_TEST(a_closed_buffer_is_freed_with_the_next_calls),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
