/* What every operation shares: cancelling, progress, and the rules of buffers. */
#include <errno.h>
#include <stdlib.h>

#include "faults/rig.h"

static const char *const isolations[] = {"faulty.isolation=process", "faulty.isolation=none"};

typedef struct observer {
    uint64_t done;
    uint64_t total;
    unsigned steps_between;
    bool has_fallen;
} observer;

static void observe(void *context, uint64_t done, uint64_t total)
{
    observer *const self = context;
    self->has_fallen |= done < self->done || done > total;
    self->steps_between += done > self->done && done < total;
    self->done = done;
    self->total = total;
}

static bool always(void *context)
{
    (void)context;
    return true;
}

static void every_scenario_is_cancelled_before_it_starts_anything(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    rig->call.cancelled = always;
    for (size_t i = 0; i < scenario_count; i++)
        assert_fails(scenarios[i].play(rig->engine, rig->answer, &rig->call), FWY_CANCELLED,
                     "cancelled");
    assert_int_equal(rig->ledger->jobs, 0);
    assert_int_equal(rig->warnings, 0);
}

static void cancel_during(fault ordered, const char *isolation, const scenario *played)
{
    rig *const rig = rig_start(SETTINGS(isolation, "faulty.timeout=1h"));
    rig_expect_right_answer(rig, played);
    rig->ledger->slow_milliseconds = 3600000;
    rig_order(rig, ordered, 1);
    const fwy_call call = rig_impatient_call(rig);
    assert_status(played->play(rig->engine, rig->answer, &call), FWY_CANCELLED);

    /* Cancelling is nobody's failure, but no call waits behind a worker that has not answered. */
    rig_order(rig, FAULT_NONE, 0);
    rig_expect_right_answer(rig, played);
    if (ordered == FAULT_HANG)
        assert_null(rig_entry(rig, "faulty", FWY_OUTCOME_RAN));
    else
        assert_eventually(rig_is_answered_by(rig, played, "faulty"));
    assert_int_equal(rig->ledger->probes, 1);
    assert_int_equal(rig->warnings, 0);
}

static void every_scenario_is_cancelled_midway(void **state)
{
    (void)state;
    for (size_t i = 0; i < scenario_count; i++) {
        for (size_t mode = 0; mode < COUNT_OF(isolations); mode++)
            cancel_during(FAULT_SLOW, isolations[mode], &scenarios[i]);
        cancel_during(FAULT_HANG, isolations[0], &scenarios[i]);
    }
}

static bool has_probe_begun(void *orders)
{
    return ((ledger *)orders)->probes > 0;
}

static void a_start_outlives_the_calls_that_give_up_on_it(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    rig->ledger->holds_probe = true;
    const fwy_call call = {sizeof call, has_probe_begun, .context = rig->ledger};
    assert_status(scenarios[0].play(rig->engine, rig->answer, &call), FWY_CANCELLED);
    rig_expect_answer_from(rig, "reference");
    rig->ledger->holds_probe = false;
    assert_eventually(rig_is_answered_by(rig, &scenarios[0], "faulty"));
    assert_int_equal(rig->ledger->probes, 1);
    assert_int_equal(rig->warnings, 0);
}

static void a_compilation_outlives_the_calls_that_give_up_on_it(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.backends=faulty", "faulty.timeout=1h"));
    fwy_backend_info info = {.struct_size = sizeof info};
    assert_ok(fwy_engine_backend_info(rig->engine, 0, true, &info));
    rig_order(rig, FAULT_COMPILE, 0);
    const fwy_call call = rig_impatient_call(rig);
    for (int i = 0; i < 3; i++)
        assert_status(scenarios[0].play(rig->engine, rig->answer, &call), FWY_CANCELLED);
    rig->ledger->has_compiled = true;
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig->ledger->probes, 1);
    assert_int_equal(rig->warnings, 0);
}

static void cancelling_does_not_hide_a_hang(void **state)
{
    (void)state;
    static const struct {
        fault fault;
        bool is_in_probe;
    } hangs[] = {{FAULT_HANG, true}, {FAULT_HANG, false}, {FAULT_BUSY_HANG, false}};
    for (size_t i = 0; i < COUNT_OF(hangs); i++) {
        rig *const rig = hangs[i].is_in_probe ? rig_start(SETTINGS("faulty.startup_timeout=1s"))
                                              : rig_start_warm(SETTINGS("faulty.timeout=1s"));
        rig_order(rig, hangs[i].fault, 1);
        const fwy_call call = rig_impatient_call(rig);
        assert_status(scenarios[0].play(rig->engine, rig->answer, &call), FWY_CANCELLED);
        assert_eventually(rig_faulty_info(rig).state == FWY_BACKEND_RESTING);
        assert_contains(rig_faulty_info(rig).reason, "it hung");
    }
}

static void progress_rises_within_a_job_and_ends_at_the_total(void **state)
{
    (void)state;
    for (size_t mode = 0; mode < COUNT_OF(isolations); mode++) {
        rig *const rig = rig_start_warm(SETTINGS(isolations[mode]));
        rig->ledger->slow_milliseconds = 500;
        rig_order(rig, FAULT_SLOW, 0);
        observer watching = {0};
        rig->call.progress = observe;
        rig->call.context = &watching;
        rig_expect_answer_from(rig, "faulty");
        assert_false(watching.has_fallen);
        assert_true(watching.steps_between >= 2);
        assert_int_equal(watching.done, scenario_text().size);
        assert_int_equal(watching.total, scenario_text().size);
    }
}

static void note_completion(void *context, uint64_t done, uint64_t total)
{
    *(bool *)context |= total > 0 && done == total;
}

static void every_scenario_shows_progress(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES));
    for (size_t i = 0; i < scenario_count; i++) {
        bool is_complete = false;
        rig->call.progress = note_completion;
        rig->call.context = &is_complete;
        rig_expect_right_answer(rig, &scenarios[i]);
        assert_true(is_complete);
    }
}

static fwy_status replace_text(const rig *rig, fwy_input input, fwy_buffer *output)
{
    return fwy_replace(rig->engine, scenario_rule(), input, NULL, output, &rig->call);
}

static void the_callers_memory_fits_exactly_or_is_refused(void **state)
{
    (void)state;
    for (size_t mode = 0; mode < COUNT_OF(isolations); mode++) {
        rig *const rig = rig_start(SETTINGS(isolations[mode]));
        char memory[] = "......#";
        fwy_buffer *output;
        assert_ok(fwy_buffer_open_memory(memory, 6, &output));
        assert_ok(replace_text(rig, fwy_from_memory("cabc", 4), output));
        assert_string_equal(memory, "c<ab>c#");
        assert_fails(replace_text(rig, fwy_from_memory("cabcc", 5), output), FWY_OUTPUT_FULL,
                     "6 bytes");
        assert_int_equal(fwy_buffer_size(output), 0);
        assert_int_equal(memory[6], '#');
        assert_fails(replace_text(rig, fwy_from_memory(memory, 2), output), FWY_BAD_ARGUMENT,
                     "overlaps");
        assert_int_equal(rig->warnings, 0);
        fwy_buffer_close(output);
    }
}

static void a_library_buffer_may_be_its_own_input(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    assert_ok(fwy_buffer_assign(rig->answer, fwy_from_memory("cab", 3), NULL));
    assert_ok(replace_text(rig, fwy_from_buffer(rig->answer), rig->answer));
    const void *view;
    assert_ok(fwy_buffer_view(rig->answer, &view, NULL));
    assert_ok(replace_text(rig, fwy_from_memory(view, 5), rig->answer));
    assert_buffer_equal(rig->answer, "c<<ab>>", 7);

    rig->call.cancelled = always;
    assert_status(replace_text(rig, fwy_from_buffer(rig->answer), rig->answer), FWY_CANCELLED);
    assert_buffer_equal(rig->answer, "c<<ab>>", 7);
}

static bool disk_is_full(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    errno = ENOSPC;
    return false;
}

static void a_failing_sink_is_not_the_backends_fault(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES));
    fwy_buffer *sink;
    assert_ok(fwy_buffer_open_sink(disk_is_full, NULL, &sink));
    assert_fails(replace_text(rig, scenario_text(), sink), FWY_IO_ERROR, "No space left");
    assert_fails(replace_text(rig, fwy_from_buffer(sink), rig->answer), FWY_BAD_ARGUMENT, "sink");
    rig_expect_answer_from(rig, "faulty");
    fwy_buffer_close(sink);
}

static bool play_within_sink(void *context, const void *data, size_t size)
{
    (void)data, (void)size;
    rig *const rig = context;
    return scenarios[0].play(rig->engine, rig->answer, NULL) == FWY_OK &&
           scenario_is_right(&scenarios[0], rig->answer);
}

static void a_sink_may_use_the_backend_that_is_feeding_it(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES, "fallway.backends=faulty"));
    fwy_buffer *sink;
    assert_ok(fwy_buffer_open_sink(play_within_sink, rig, &sink));
    assert_ok(replace_text(rig, scenario_text(), sink));
    assert_int_equal(fwy_buffer_size(sink), fwy_buffer_size(rig->answer));
    fwy_buffer_close(sink);
}

static void a_long_copy_is_cancelled(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    const size_t size = 100 * MIB;
    void *const zeros = calloc(size, 1);
    assert_non_null(zeros);
    rig->call.cancelled = always;
    assert_status(fwy_buffer_assign(rig->answer, fwy_from_memory(zeros, size), &rig->call),
                  FWY_CANCELLED);
    assert_int_equal(fwy_buffer_size(rig->answer), 0);
    free(zeros);
}

static void an_empty_part_of_a_shared_blob_reaches_a_worker(void **state)
{
    enum {
        RECORDS = 40000
    };
    (void)state;
    rig *const rig = rig_start(NULL);
    static char fasta[RECORDS][3];
    for (size_t i = 0; i < RECORDS; i++)
        memcpy(fasta[i], ">t\n", sizeof fasta[i]);
    fwy_sequences *empty;
    fwy_sequences *query;
    assert_ok(fwy_sequences_open_memory(fasta, sizeof fasta, NULL, &empty));
    assert_ok(fwy_sequences_open_memory(">q\nMKW\n", 7, NULL, &query));
    assert_ok(fwy_align(rig->engine, query, empty, NULL, rig->answer, &rig->call));
    assert_int_equal(fwy_buffer_size(rig->answer), RECORDS * sizeof(fwy_hit));
    assert_int_equal(rig->warnings, 0);
    fwy_sequences_close(query);
    fwy_sequences_close(empty);
}

static void many_large_buffers_take_few_descriptors(void **state)
{
    enum {
        BUFFERS = 400,
        MOST_DESCRIPTORS = 270
    };
    (void)state;
    rig *const rig = rig_start_warm(NULL);
    const census before = take_census();
    fwy_buffer *buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++) {
        assert_ok(fwy_buffer_open(&buffers[i]));
        assert_ok(fwy_buffer_assign(buffers[i], scenario_text(), NULL));
    }
    assert_in_range(take_census().descriptors - before.descriptors, 1, MOST_DESCRIPTORS);
    assert_ok(replace_text(rig, fwy_from_buffer(buffers[BUFFERS - 1]), buffers[BUFFERS - 2]));
    assert_true(scenario_is_right(&scenarios[0], buffers[BUFFERS - 2]));
    assert_string_equal(fwy_report_backend(rig->call.report), "faulty");
    for (size_t i = 0; i < BUFFERS; i++)
        fwy_buffer_close(buffers[i]);
}

static void wrong_arguments_are_refused(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    assert_fails(replace_text(rig, fwy_from_memory(NULL, 1), rig->answer), FWY_BAD_ARGUMENT,
                 "NULL");
    assert_fails(fwy_replace(NULL, scenario_rule(), scenario_text(), NULL, rig->answer, NULL),
                 FWY_BAD_ARGUMENT, "engine");
    fwy_stream *stream;
    assert_ok(fwy_replace_stream_open(rig->engine, scenario_rule(), NULL, &stream));
    assert_fails(fwy_stream_write(stream, scenario_text(), NULL, NULL), FWY_BAD_ARGUMENT, "output");
    fwy_stream_close(stream);
    rig->call.struct_size = 0;
    assert_fails(replace_text(rig, scenario_text(), rig->answer), FWY_BAD_ARGUMENT, "struct_size");
    void *data;
    assert_status(fwy_buffer_resize(rig->answer, SIZE_MAX, &data), FWY_NO_MEMORY);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_scenario_is_cancelled_before_it_starts_anything),
        RIG_TEST(every_scenario_is_cancelled_midway),
        RIG_TEST(a_start_outlives_the_calls_that_give_up_on_it),
        RIG_TEST(a_compilation_outlives_the_calls_that_give_up_on_it),
        RIG_TEST(cancelling_does_not_hide_a_hang),
        RIG_TEST(progress_rises_within_a_job_and_ends_at_the_total),
        RIG_TEST(every_scenario_shows_progress),
        RIG_TEST(the_callers_memory_fits_exactly_or_is_refused),
        RIG_TEST(a_library_buffer_may_be_its_own_input),
        RIG_TEST(a_failing_sink_is_not_the_backends_fault),
        RIG_TEST(a_sink_may_use_the_backend_that_is_feeding_it),
        RIG_TEST(a_long_copy_is_cancelled),
        RIG_TEST(an_empty_part_of_a_shared_blob_reaches_a_worker),
        RIG_TEST(many_large_buffers_take_few_descriptors),
        RIG_TEST(wrong_arguments_are_refused),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
