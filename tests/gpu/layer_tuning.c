/* Tuning on a job, and what is stored. */
#include <stdlib.h>

#include "layer.h"

#define SLOW 64
#define FAST 256
#define TOO_LARGE MIB
#define SLOW_MICROSECONDS 30000

extern const gpu_source gpu_source_invert;

static void use_tunable(gpu_job *gpu, const fwy_job *job, void *chosen)
{
    static const gpu_tunable tunable = {"CACHED", {SLOW, FAST, TOO_LARGE}};
    (void)job;
    const uint64_t choice = gpu_tuned(gpu, &tunable);
    *(uint64_t *)chosen = choice;
    if (choice == SLOW)
        rig_advance_clock(SLOW_MICROSECONDS);
    if (choice == TOO_LARGE)
        gpu_launch(gpu, gpu_find_kernel(gpu, &(gpu_program){&gpu_source_invert}, "invert"),
                   (gpu_grid){1, TOO_LARGE}, NULL, 0);
}

static uint64_t choice_of_fresh_backend(gpu_rig *subject, uint64_t job_flags)
{
    uint64_t chosen = 0;
    subject->job_flags = job_flags;
    assert_job_ok(subject, rig_start(subject, 0));
    assert_job_ok(subject, rig_run(subject, use_tunable, &chosen, NULL, NULL));
    rig_stop(subject);
    return chosen;
}

static void the_fastest_choice_is_kept_until_it_no_longer_launches(void **state)
{
    (void)state;
    gpu_rig subject = {0};
    assert_int_equal(choice_of_fresh_backend(&subject, 0), SLOW);
    assert_int_equal(subject.stores, 0);
    assert_int_equal(choice_of_fresh_backend(&subject, FWY_JOB_TUNE), FAST);
    assert_int_equal(choice_of_fresh_backend(&subject, 0), FAST);

    assert_non_null(subject.cached.data);
    store_u64(subject.cached.data, FAST + 1);
    assert_int_equal(choice_of_fresh_backend(&subject, 0), SLOW);
    store_u64(subject.cached.data, TOO_LARGE);
    assert_int_equal(choice_of_fresh_backend(&subject, 0), SLOW);
    assert_null(subject.cached.data);
}

static void only_a_much_larger_job_tunes_again(void **state)
{
    (void)state;
    const struct {
        uint64_t size;
        unsigned stores;
    } jobs[] = {{MIB, 1}, {MIB + 1, 1}, {KIB, 1}, {3 * MIB, 2}};
    gpu_rig subject = {.job_flags = FWY_JOB_TUNE};
    assert_job_ok(&subject, rig_start(&subject, 0));
    for (size_t index = 0; index < COUNT_OF(jobs); index++) {
        const fwy_span input = {.length = jobs[index].size};
        assert_job_ok(&subject, rig_run(&subject, use_tunable, &(uint64_t){0}, &input, NULL));
        assert_int_equal(subject.stores, jobs[index].stores);
    }
    rig_stop(&subject);
    free(subject.cached.data);
}

static void report_the_same_figures(gpu_job *gpu, const fwy_job *job, void *watch)
{
    use_tunable(gpu, job, &(uint64_t){0});
    gpu_continues(gpu, 1, 1);
    gpu_continues(gpu, 1, 1);
    const uint64_t reports = ((rig_watch *)watch)->reports;
    gpu_zero(gpu, gpu_scratch(gpu, MIB), MIB);
    gpu_wait(gpu);
    assert_int_equal(((rig_watch *)watch)->reports, reports);
}

static void every_step_changes_the_progress_and_waiting_does_not(void **state)
{
    (void)state;
    gpu_rig subject = {.job_flags = FWY_JOB_TUNE};
    assert_job_ok(&subject, rig_start(&subject, 0));
    assert_job_ok(&subject, rig_run(&subject, report_the_same_figures, &subject.watch, NULL, NULL));
    assert_true(subject.watch.reports > 10);
    assert_int_equal(subject.watch.stale_reports, 0);
    rig_stop(&subject);
    free(subject.cached.data);
}

int run_tuning_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_choice_is_kept_until_it_no_longer_launches),
        cmocka_unit_test(only_a_much_larger_job_tunes_again),
        cmocka_unit_test(every_step_changes_the_progress_and_waiting_does_not),
    };
    return cmocka_run_group_tests_name("tuning", tests, NULL, NULL);
}
