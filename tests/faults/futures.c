/* Submitted calls, deadlines and warming, with real workers. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/rig.h"

/* The limits that docs/applications.md states. */
#define MOST_RUNNING 64
#define MOST_WAITING 1024

#define A_MOMENT 5000000 /* in nanoseconds */
#define AN_HOUR 3600000  /* in milliseconds */

static const char *const isolations[] = {"faulty.isolation=process", "faulty.isolation=none"};

/* ---- Every operation ------------------------------------------------------------------------ */

typedef enum submittable {
    CALL_REPLACE,
    CALL_FIND,
    CALL_TOKENIZE,
    CALL_COUNT_TOKENS,
    CALL_TOKENIZE_BATCH,
    CALL_DETOKENIZE,
    CALL_WRITE_DAT,
    CALL_COMPRESS,
    CALL_DECOMPRESS,
    CALL_DECOMPRESS_TILES,
    CALL_DECOMPRESS_RANGE,
    CALL_ALIGN,
    CALL_ALIGN_PAIRS,
    CALL_ALIGN_PROFILES,
    SUBMITTABLE_COUNT
} submittable;

static struct {
    fwy_vocab *vocab;
    fwy_buffer *packed;
    fwy_archive *archive;
    fwy_tile tile;
    fwy_sequences *sequences;
    fwy_profiles *profiles;
} samples;

static void open_samples(fwy_engine *engine)
{
    static const char tokens[] = "[\"?\", \"<unk>\", \"a\", \"b\", \"ab\"]";
    static const char fasta[] = ">a\nGATTACA\n>b\nACGTACGT\n";
    static const char hmm[] = "HMMER3/f\nNAME p\nLENG 1\nALPH DNA\nHMM A C G T\n"
                              "m->m m->i m->d i->m i->i d->m d->d\n1.386 1.386 1.386 1.386\n"
                              "0.105 2.996 2.996 0.693 0.693 0 *\n"
                              "1 0.693 * 1.386 1.386\n1.386 1.386 1.386 1.386\n"
                              "0.051 2.996 * 0.693 0.693 0 *\n//\n";
    const void *packed;
    assert_ok(fwy_vocab_open_memory(tokens, sizeof tokens - 1, NULL, &samples.vocab));
    assert_ok(fwy_buffer_open(&samples.packed));
    assert_ok(fwy_compress(engine, scenario_text(), NULL, samples.packed, NULL));
    assert_ok(fwy_buffer_view(samples.packed, &packed, NULL));
    assert_ok(
        fwy_archive_open_memory(packed, fwy_buffer_size(samples.packed), NULL, &samples.archive));
    assert_ok(fwy_archive_tile(samples.archive, 1, &samples.tile, NULL));
    assert_ok(fwy_sequences_open_memory(fasta, sizeof fasta - 1, NULL, &samples.sequences));
    assert_ok(fwy_profiles_open_memory(hmm, sizeof hmm - 1, NULL, &samples.profiles));
}

static void close_samples(void)
{
    fwy_vocab_close(samples.vocab);
    fwy_archive_close(samples.archive);
    fwy_buffer_close(samples.packed);
    fwy_sequences_close(samples.sequences);
    fwy_profiles_close(samples.profiles);
}

typedef struct call_results {
    fwy_buffer *output;
    uint64_t numbers[3];
    fwy_future *future;
} call_results;

/* Options lie on this function's stack, so a submitted call must have copied them. */
static fwy_status make_call(submittable which, fwy_engine *engine, call_results *results,
                            const fwy_call *call)
{
    static const uint64_t offsets[] = {0, 30, 70};
    static const uint32_t ids[] = {4, 2, 3};
    const fwy_input text = scenario_text();
    const fwy_input packed = fwy_from_buffer(samples.packed);
    const fwy_replace_options counting = {sizeof counting, .start = 9, .counts = results->numbers};
    const fwy_compress_options as_cgpu = {sizeof as_cgpu, FWY_CONTAINER_CGPU};
    const fwy_align_options best = {sizeof best, .top = 1};
    fwy_buffer *const output = results->output;
    switch (which) {
    case CALL_REPLACE:
        return fwy_replace(engine, scenario_rule(), text, &counting, output, call);
    case CALL_FIND:
        return fwy_replace_find(engine, scenario_rule(), text, 1000, &counting, call);
    case CALL_TOKENIZE:
        return fwy_tokenize(engine, samples.vocab, text, NULL, output, call);
    case CALL_COUNT_TOKENS:
        return fwy_tokenize_count(engine, samples.vocab, text, NULL, results->numbers, call);
    case CALL_TOKENIZE_BATCH:
        return fwy_tokenize_batch(engine, samples.vocab, text, offsets, 2, NULL, output,
                                  results->numbers, call);
    case CALL_DETOKENIZE:
        return fwy_detokenize(engine, samples.vocab, fwy_from_memory(ids, sizeof ids), NULL, output,
                              call);
    case CALL_WRITE_DAT:
        return fwy_vocab_write_dat(engine, samples.vocab, output, call);
    case CALL_COMPRESS:
        return fwy_compress(engine, text, &as_cgpu, output, call);
    case CALL_DECOMPRESS:
        return fwy_decompress(engine, packed, NULL, output, call);
    case CALL_DECOMPRESS_TILES:
        return fwy_decompress_tiles(engine, FWY_TILE_FORMAT_DEFLATE, packed, &samples.tile, 1, NULL,
                                    output, call);
    case CALL_DECOMPRESS_RANGE:
        return fwy_decompress_range(engine, samples.archive, 60000, 9000, NULL, output, call);
    case CALL_ALIGN:
        return fwy_align(engine, samples.sequences, samples.sequences, &best, output, call);
    case CALL_ALIGN_PAIRS:
        return fwy_align_pairs(engine, text, offsets, 1, NULL, output, call);
    default:
        return fwy_align_profiles(engine, samples.profiles, samples.sequences, &best, output, call);
    }
}

static fwy_call submitting(fwy_future **future)
{
    return (fwy_call){.struct_size = sizeof(fwy_call), .future = future};
}

/* Waits for the future and closes it. */
static void expect_end(fwy_future *future, fwy_status status, const char *message)
{
    assert_fails(fwy_future_result(future), status, message);
    fwy_future_close(future);
}

static void every_operation_gives_the_same_when_submitted(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS(SCENARIO_SLICES));
    open_samples(rig->engine);
    call_results submitted[SUBMITTABLE_COUNT] = {0};
    for (submittable which = 0; which < SUBMITTABLE_COUNT; which++) {
        const fwy_call call = submitting(&submitted[which].future);
        assert_ok(fwy_buffer_open(&submitted[which].output));
        assert_ok(make_call(which, rig->engine, &submitted[which], &call));
    }
    for (submittable which = 0; which < SUBMITTABLE_COUNT; which++) {
        expect_end(submitted[which].future, FWY_OK, NULL);
        const fwy_call late = {sizeof late, .deadline = 1};
        call_results blocking = {rig->answer};
        assert_ok(fwy_buffer_assign(rig->answer, fwy_from_memory(NULL, 0), NULL));
        assert_status(make_call(which, rig->engine, &blocking, &late), FWY_TIMED_OUT);
        assert_ok(make_call(which, rig->engine, &blocking, NULL));

        const void *right;
        assert_true(fwy_buffer_size(rig->answer) > 0 || blocking.numbers[0] > 0);
        assert_ok(fwy_buffer_view(rig->answer, &right, NULL));
        assert_buffer_equal(submitted[which].output, right, fwy_buffer_size(rig->answer));
        assert_memory_equal(submitted[which].numbers, blocking.numbers, sizeof blocking.numbers);
        fwy_buffer_close(submitted[which].output);
    }
    close_samples();
}

static void a_streams_calls_can_be_submitted(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_stream *stream;
    fwy_future *future;
    const fwy_call call = submitting(&future);
    assert_ok(fwy_replace_stream_open(rig->engine, scenario_rule(), NULL, &stream));
    assert_ok(fwy_stream_write(stream, fwy_from_memory("a", 1), rig->answer, &call));
    expect_end(future, FWY_OK, NULL);
    assert_int_equal(fwy_buffer_size(rig->answer), 0);
    assert_ok(fwy_stream_write(stream, fwy_from_memory("ba", 2), rig->answer, &call));
    expect_end(future, FWY_OK, NULL);
    assert_buffer_equal(rig->answer, "<ab>", 4);
    assert_ok(fwy_stream_finish(stream, rig->answer, &call));
    expect_end(future, FWY_OK, NULL);
    assert_buffer_equal(rig->answer, "a", 1);
    fwy_stream_close(stream);
}

static void other_functions_say_that_they_cannot_be_submitted(void **state)
{
    (void)state;
    static const char refusal[] = "cannot be submitted";
    rig *const rig = rig_start(NULL);
    fwy_future *future = NULL;
    const fwy_call call = submitting(&future);
    const void *data;
    assert_fails(fwy_buffer_view(rig->answer, &data, &call), FWY_BAD_ARGUMENT, refusal);
    assert_fails(fwy_buffer_assign(rig->answer, scenario_text(), &call), FWY_BAD_ARGUMENT, refusal);
    assert_fails(fwy_engine_calibrate(rig->engine, &call), FWY_BAD_ARGUMENT, refusal);
    assert_null(future);
}

static void a_reader_is_not_submitted_and_keeps_to_a_deadline(void **state)
{
    (void)state;
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    fwy_future *future;
    const fwy_call submitted = submitting(&future);
    const fwy_call limited = {sizeof limited, .deadline = fwy_now() + A_MOMENT};
    fwy_reader *reader;
    fwy_input piece;
    assert_ok(fwy_reader_open(path, NULL, &reader));
    assert_fails(fwy_reader_next(reader, &piece, &submitted), FWY_BAD_ARGUMENT, "be submitted");
    assert_fails(fwy_reader_next(reader, &piece, &limited), FWY_TIMED_OUT, "deadline");
    fwy_reader_close(reader);
    close(ends[0]);
    close(ends[1]);
}

static void each_future_keeps_its_own_message(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_future *first;
    fwy_future *second;
    const fwy_call calls[] = {submitting(&first), submitting(&second)};
    assert_ok(fwy_compress(rig->engine, scenario_text(), NULL, NULL, &calls[0]));
    assert_ok(fwy_decompress(rig->engine, scenario_text(), NULL, rig->answer, &calls[1]));
    assert_fails(fwy_future_result(first), FWY_BAD_ARGUMENT, "the output is NULL");
    expect_end(second, FWY_BAD_INPUT, "BGZF");
    expect_end(first, FWY_BAD_ARGUMENT, "the output is NULL");

    /* A call that cannot even be submitted leaves no future. */
    assert_fails(fwy_compress(NULL, scenario_text(), NULL, rig->answer, &calls[0]),
                 FWY_BAD_ARGUMENT, "the engine is NULL");
    assert_null(first);
}

/* ---- A call that is running ----------------------------------------------------------------- */

static fwy_future *submit_replace(rig *rig, uint64_t deadline)
{
    fwy_future *future;
    const fwy_call call = {sizeof call, .deadline = deadline, .future = &future};
    assert_ok(scenarios[0].play(rig->engine, rig->answer, &call));
    return future;
}

/* From now on, every job suffers that fault for as long as it is let. */
static rig *start_stuck(fault ordered, const char *isolation)
{
    rig *const rig = rig_start_warm(SETTINGS(isolation, "faulty.timeout=1h"));
    rig->ledger->slow_milliseconds = AN_HOUR;
    rig_order(rig, ordered, 1);
    return rig;
}

/* Returns once the plugin is at work on it. */
static fwy_future *start_replace(rig *rig)
{
    fwy_future *const future = submit_replace(rig, 0);
    assert_eventually(rig->ledger->faults > 0);
    return future;
}

static bool is_readable(fwy_future *future, int milliseconds)
{
    struct pollfd entry = {.events = POLLIN};
    assert_ok(fwy_future_descriptor(future, &entry.fd));
    return poll(&entry, 1, milliseconds) == 1 && entry.revents == POLLIN;
}

static void a_wait_and_the_descriptor_show_the_end(void **state)
{
    (void)state;
    rig *const rig = start_stuck(FAULT_COMPILE, isolations[0]);
    fwy_future *future = start_replace(rig);
    assert_false(fwy_future_wait(future, 0));
    assert_false(fwy_future_wait(future, A_MOMENT));
    assert_false(is_readable(future, 0));
    rig->ledger->has_compiled = true;
    assert_true(is_readable(future, -1));
    assert_true(fwy_future_wait(future, 0));
    assert_true(is_readable(future, 0));
    fwy_future_cancel(future); /* too late */
    expect_end(future, FWY_OK, NULL);
    assert_true(scenario_is_right(&scenarios[0], rig->answer));

    /* The descriptor may be asked for after the end. */
    future = submit_replace(rig, 0);
    assert_true(fwy_future_wait(future, FWY_FOREVER));
    assert_true(is_readable(future, 0));
    fwy_future_close(future);
}

static void a_running_call_is_cancelled(void **state)
{
    (void)state;
    for (size_t mode = 0; mode < COUNT_OF(isolations); mode++) {
        rig *const rig = start_stuck(FAULT_SLOW, isolations[mode]);
        fwy_future *const future = start_replace(rig);
        fwy_future_cancel(future);
        expect_end(future, FWY_CANCELLED, "cancelled");
        assert_int_equal(fwy_buffer_size(rig->answer), 0);
        assert_int_equal(rig->warnings, 0);
    }
}

static void expect_time_out(rig *rig)
{
    const fwy_call call = {sizeof call, .deadline = fwy_now() + A_MOMENT};
    assert_fails(scenarios[0].play(rig->engine, rig->answer, &call), FWY_TIMED_OUT, "deadline");
    assert_true(fwy_now() >= call.deadline);
    assert_int_equal(fwy_buffer_size(rig->answer), 0);
    assert_int_equal(rig->warnings, 0);
}

static void a_deadline_ends_a_call(void **state)
{
    (void)state;
    expect_time_out(start_stuck(FAULT_HANG, isolations[0]));
    for (size_t mode = 0; mode < COUNT_OF(isolations); mode++) {
        expect_time_out(start_stuck(FAULT_SLOW, isolations[mode]));
        rig *const rig = start_stuck(FAULT_SLOW, isolations[mode]);
        expect_end(submit_replace(rig, fwy_now() + A_MOMENT), FWY_TIMED_OUT, "deadline");
    }
}

static void a_crash_does_not_fail_a_future(void **state)
{
    (void)state;
    rig *const rig = start_stuck(FAULT_SEGFAULT, isolations[0]);
    rig->call.deadline = UINT64_MAX;
    fwy_future *future;
    rig->call.future = &future;
    assert_ok(scenarios[0].play(rig->engine, rig->answer, &rig->call));
    expect_end(future, FWY_OK, NULL);
    assert_true(scenario_is_right(&scenarios[0], rig->answer));
    assert_string_equal(fwy_report_backend(rig->call.report), "reference");
}

static void the_engine_and_a_future_close_in_either_order(void **state)
{
    (void)state;
    const census before = take_census();
    rig *rig = start_stuck(FAULT_COMPILE, isolations[0]);
    fwy_future *future = start_replace(rig);
    rig_close_engine(rig);
    rig->ledger->has_compiled = true;
    expect_end(future, FWY_OK, NULL);
    assert_true(scenario_is_right(&scenarios[0], rig->answer));

    for (int is_engine_first = 0; is_engine_first < 2; is_engine_first++) {
        rig = start_stuck(FAULT_SLOW, isolations[0]);
        future = start_replace(rig);
        assert_false(is_readable(future, 0));
        if (is_engine_first)
            rig_close_engine(rig);
        fwy_future_close(future);
    }
    fwy_future_close(NULL);
    rig_stop(NULL);
    assert_census_returns_to(before);
}

static bool child_is_right(rig *rig, fwy_future *inherited)
{
    const bool has_no_part = fwy_future_wait(inherited, FWY_FOREVER) &&
                             fwy_future_result(inherited) == FWY_CANCELLED &&
                             strstr(fwy_error_message(), "parent process");
    fwy_future_close(inherited);
#ifdef __SANITIZE_THREAD__
    /* ThreadSanitizer lets no child of a threaded process start a thread. */
    (void)rig;
    return has_no_part;
#else
    fwy_future *own;
    fwy_buffer *answer;
    const fwy_call call = submitting(&own);
    return has_no_part && fwy_buffer_open(&answer) == FWY_OK &&
           scenarios[0].play(rig->engine, answer, &call) == FWY_OK &&
           fwy_future_result(own) == FWY_OK && scenario_is_right(&scenarios[0], answer);
#endif
}

static void a_forked_child_leaves_its_parents_call_alone(void **state)
{
    (void)state;
    rig *const rig = start_stuck(FAULT_COMPILE, isolations[0]);
    fwy_future *const future = start_replace(rig);
    rig_order(rig, FAULT_NONE, 0);
    assert_false(is_readable(future, 0));
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(child_is_right(rig, future) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);

    assert_false(is_readable(future, 0));
    rig->ledger->has_compiled = true;
    expect_end(future, FWY_OK, NULL);
    assert_true(scenario_is_right(&scenarios[0], rig->answer));
}

/* ---- A call that is waiting for a thread ---------------------------------------------------- */

static fwy_status submit_find(rig *rig, uint64_t deadline, fwy_future **future)
{
    const fwy_call call = {sizeof call, .deadline = deadline, .future = future};
    return fwy_replace_find(rig->engine, scenario_rule(), fwy_from_memory("ab", 2), 2, NULL, &call);
}

static fwy_future *crowd[MOST_RUNNING + MOST_WAITING];

/* Submits calls that cannot end until release_crowd. */
static rig *start_crowd(size_t count)
{
    rig *const rig = start_stuck(FAULT_COMPILE, isolations[0]);
    for (size_t i = 0; i < count; i++)
        assert_ok(submit_find(rig, 0, &crowd[i]));
    return rig;
}

static void release_crowd(rig *rig, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_false(fwy_future_wait(crowd[i], 0));
    rig->ledger->has_compiled = true;
    for (size_t i = 0; i < count; i++)
        expect_end(crowd[i], FWY_OK, NULL);
}

static void a_waiting_call_ends_without_its_turn(void **state)
{
    (void)state;
    rig *const rig = start_crowd(MOST_RUNNING + 1);
    fwy_future *const unwanted = submit_replace(rig, 0);
    fwy_future_cancel(unwanted);
    expect_end(unwanted, FWY_CANCELLED, "cancelled");
    expect_end(submit_replace(rig, fwy_now() + A_MOMENT), FWY_TIMED_OUT, "deadline");
    fwy_future_close(submit_replace(rig, 0));
    release_crowd(rig, MOST_RUNNING + 1);
}

static void the_call_and_its_options_are_copied(void **state)
{
    (void)state;
    rig *const rig = start_crowd(MOST_RUNNING);
    fwy_future *future;
    fwy_call call = submitting(&future);
    fwy_replace_options options = {sizeof options, .start = 1};
    assert_ok(fwy_replace(rig->engine, scenario_rule(), fwy_from_memory("abab", 4), &options,
                          rig->answer, &call));
    memset(&call, 0xff, sizeof call);
    memset(&options, 0xff, sizeof options);
    release_crowd(rig, MOST_RUNNING);
    expect_end(future, FWY_OK, NULL);
    assert_buffer_equal(rig->answer, "ab<ab>", 6);
}

static void a_full_queue_pushes_back(void **state)
{
    (void)state;
    rig *const rig = start_crowd(MOST_RUNNING + MOST_WAITING);
    fwy_future **const last = &crowd[MOST_RUNNING + MOST_WAITING - 1];
    fwy_future *extra = *last;
    assert_fails(submit_find(rig, fwy_now() + A_MOMENT, &extra), FWY_TIMED_OUT, "deadline");
    assert_null(extra);

    fwy_future_cancel(*last);
    assert_ok(submit_find(rig, 0, &extra));
    expect_end(*last, FWY_CANCELLED, NULL);
    *last = extra;
    release_crowd(rig, MOST_RUNNING + MOST_WAITING);
}

/* ---- Warming -------------------------------------------------------------------------------- */

static void warming_leaves_no_start_or_test_for_the_first_call(void **state)
{
    (void)state;
    rig *const rig = rig_start(SETTINGS("fallway.verify=off"));
    open_samples(rig->engine);
    assert_ok(fwy_engine_warm(rig->engine, NULL, NULL));
    assert_int_equal(rig->ledger->probes, 1);

    /* From here on every answer is wrong, so a known-answer test would retire the backend. */
    rig_order(rig, FAULT_WRONG, 1);
    call_results results = {rig->answer};
    const submittable unchecked[] = {CALL_REPLACE, CALL_TOKENIZE, CALL_ALIGN, CALL_ALIGN_PAIRS};
    for (size_t i = 0; i < COUNT_OF(unchecked); i++) {
        assert_ok(make_call(unchecked[i], rig->engine, &results, &rig->call));
        assert_string_equal(fwy_report_backend(rig->call.report), "faulty");
    }
    assert_int_equal(rig->ledger->probes, 1);
    close_samples();
}

static void warming_takes_the_operations_that_are_named(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    fwy_warm_options options = {sizeof options, 1 << FWY_OPERATION_ALIGN};
    assert_ok(fwy_engine_warm(rig->engine, &options, NULL));
    const uint64_t jobs = rig->ledger->jobs;
    assert_true(jobs > 0);
    options.operations |= 1 << FWY_OPERATION_REPLACE;
    assert_ok(fwy_engine_warm(rig->engine, &options, NULL));
    assert_true(rig->ledger->jobs > jobs);
    options.operations = UINT64_C(1) << 40;
    assert_status(fwy_engine_warm(rig->engine, &options, NULL), FWY_BAD_ARGUMENT);
}

static void warming_passes_over_a_missing_or_failing_backend(void **state)
{
    (void)state;
    rig *const rig =
        rig_start(SETTINGS("fallway.backends=absent,faulty,reference", "absent.plugin=absent"));
    rig_order(rig, FAULT_SEGFAULT, 1);
    assert_ok(fwy_engine_warm(rig->engine, NULL, NULL));
    fwy_backend_info last = {.struct_size = sizeof last};
    assert_ok(fwy_engine_backend_info(rig->engine, 2, false, &last));
    assert_int_equal(last.state, FWY_BACKEND_RUNNING);
}

static void warming_can_be_submitted_and_cancelled(void **state)
{
    (void)state;
    rig *const rig = rig_start(NULL);
    rig->ledger->holds_probe = true;
    fwy_future *future;
    const fwy_call call = submitting(&future);
    assert_ok(fwy_engine_warm(rig->engine, NULL, &call));
    assert_eventually(rig->ledger->probes > 0);
    fwy_future_cancel(future);
    expect_end(future, FWY_CANCELLED, "cancelled");

    rig->ledger->holds_probe = false;
    assert_ok(fwy_engine_warm(rig->engine, NULL, &call));
    expect_end(future, FWY_OK, NULL);
    rig_expect_answer_from(rig, "faulty");
    assert_int_equal(rig->ledger->probes, 1);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_operation_gives_the_same_when_submitted),
        RIG_TEST(a_streams_calls_can_be_submitted),
        RIG_TEST(other_functions_say_that_they_cannot_be_submitted),
        RIG_TEST(a_reader_is_not_submitted_and_keeps_to_a_deadline),
        RIG_TEST(each_future_keeps_its_own_message),
        RIG_TEST(a_wait_and_the_descriptor_show_the_end),
        RIG_TEST(a_running_call_is_cancelled),
        RIG_TEST(a_deadline_ends_a_call),
        RIG_TEST(a_crash_does_not_fail_a_future),
        RIG_TEST(the_engine_and_a_future_close_in_either_order),
        RIG_TEST(a_forked_child_leaves_its_parents_call_alone),
        RIG_TEST(a_waiting_call_ends_without_its_turn),
        RIG_TEST(the_call_and_its_options_are_copied),
        RIG_TEST(a_full_queue_pushes_back),
        RIG_TEST(warming_leaves_no_start_or_test_for_the_first_call),
        RIG_TEST(warming_takes_the_operations_that_are_named),
        RIG_TEST(warming_passes_over_a_missing_or_failing_backend),
        RIG_TEST(warming_can_be_submitted_and_cancelled),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
