/* Failures of a real NVIDIA card. It takes all the card's memory for a moment, so it runs alone. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda/libraries.h"
#include "fallback.h"
#include "support/util.h"
#include "trap/trap.h"

static void a_killed_worker_is_replaced(void **state)
{
    (void)state;
    const gpu_trial self = trial_open(NULL);
    assert_string_equal(trial_call(&self), "cuda");
    const pid_t worker = trial_info(&self, false).worker_pid;
    test_kill_child(worker);
    trial_falls_back(&self, FWY_OUTCOME_FAILED, "Killed");
    assert_string_equal(trial_call(&self), "cuda");
    assert_int_not_equal(trial_info(&self, false).worker_pid, worker);
    trial_close(&self);
}

static void a_trapping_kernel_costs_one_call_its_speed(void **state)
{
    (void)state;
    char program[PATH_MAX];
    char setting[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", program));
    snprintf(setting, sizeof setting, "cuda.plugin=%s/lib/cuda-trap.so", dirname(dirname(program)));
    char *const trigger = test_scratch_path("trigger");
    setenv(TRAP_VARIABLE, trigger, true);
    free(trigger);

    const gpu_trial self = trial_open(setting);
    assert_string_equal(trial_call(&self), "cuda");
    free(test_write_file("trigger", "", 0));
    trial_falls_back(&self, FWY_OUTCOME_FAILED, "CUDA_ERROR_");
    print_message("%s\n", trial_find(&self, FWY_OUTCOME_FAILED)->reason);
    assert_string_equal(trial_call(&self), "cuda");
    assert_int_equal(test_counters(self.engine, 0).restarts, 1);
    trial_close(&self);
}

/* Backends run in workers, so to them this is another process. */
static void take_all_memory(const cuda_driver *driver)
{
    CUcontext context = NULL;
    assert_int_equal(driver->cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    assert_int_equal(driver->cuCtxPushCurrent(context), CUDA_SUCCESS);
    for (size_t size = 1024 * GIB; size >= MIB;) {
        if (driver->cuMemAlloc(&(CUdeviceptr){0}, size) != CUDA_SUCCESS)
            size /= 2;
    }
    driver->cuCtxPopCurrent(&context);
}

static void a_full_card_is_passed_over_until_it_has_room(void **state)
{
    (void)state;
    cuda_driver driver;
    assert_int_equal(cuda_driver_open(&driver, &(fwy_reason){0}), FWY_JOB_OK);
    assert_int_equal(driver.cuInit(0), CUDA_SUCCESS);
    const gpu_trial running = trial_open(NULL);
    const gpu_trial late = trial_open(NULL);
    assert_int_equal(trial_info(&running, true).state, FWY_BACKEND_RUNNING);

    take_all_memory(&driver);
    trial_falls_back(&running, FWY_OUTCOME_OUT_OF_MEMORY, "memory");
    trial_falls_back(&late, FWY_OUTCOME_FAILED, "no memory left for a context");
    driver.cuDevicePrimaryCtxRelease(0);

    assert_string_equal(trial_call(&running), "cuda");
    assert_string_equal(trial_call(&late), "cuda");
    trial_close(&running);
    trial_close(&late);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    fwy_engine_close(test_engine(NULL));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_worker_is_replaced),
        cmocka_unit_test(a_trapping_kernel_costs_one_call_its_speed),
        cmocka_unit_test(a_full_card_is_passed_over_until_it_has_room),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
