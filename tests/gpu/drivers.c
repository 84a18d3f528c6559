/* The real GPU plugins over stand-in drivers. Whatever the driver does, the next backend answers
 * the call, and the report says why. */
#include <stdio.h>

#include "fallback.h"
#include "stand-in/fault.h"
#include "support/util.h"

#define MOST_DRIVER_CALLS 1000

typedef struct driver_scenario {
    const char *name;
    const char *backend; /* NULL for both */
    const char *fault;
    const char *setting;
    fwy_outcome outcome;
    const char *reason;
    const char *remedy;
} driver_scenario;

static const driver_scenario scenarios[] = {
    {"no_device", "cuda", "no-device", NULL, FWY_OUTCOME_UNAVAILABLE, "no device", "nvidia-smi"},
    {"no_device", "opencl", "no-device", NULL, FWY_OUTCOME_UNAVAILABLE, "no OpenCL device",
     "install"},
    {"no_gpu", "opencl", "no-gpu", NULL, FWY_OUTCOME_UNAVAILABLE, "is a GPU", "device_type = any"},
    {"no_such_device", "cuda", "", "cuda.device=99", FWY_OUTCOME_UNAVAILABLE, "no CUDA device 99",
     "device setting"},
    {"no_such_device", "opencl", "", "opencl.device=99", FWY_OUTCOME_UNAVAILABLE,
     "no OpenCL device 99", "device setting"},
    {"old_driver", NULL, "old-driver", NULL, FWY_OUTCOME_UNAVAILABLE, "too old", "install"},
    {"short_loops", "opencl", "llvmpipe", NULL, FWY_OUTCOME_UNAVAILABLE, "cuts long loops short",
     "another OpenCL device"},
    {"old_device", "cuda", "old-device", NULL, FWY_OUTCOME_UNAVAILABLE, "cannot compile for sm_50",
     "NVRTC"},
    {"no_compiler", "cuda", "no-compiler", "cuda.option.kernels=nvrtc", FWY_OUTCOME_UNAVAILABLE,
     "libnvrtc.so.12", "CUDA_HOME"},
    {"broken_compiler", "cuda", "broken-compiler", "cuda.option.kernels=nvrtc", FWY_OUTCOME_FAILED,
     "do not compile: kernel.cl(1): error"},
    {"small_vram", NULL, "small", NULL, FWY_OUTCOME_LOW_VRAM, "min_vram"},
    {"little_local_memory", "opencl", "little-local-memory", NULL, FWY_OUTCOME_DECLINED,
     "bytes of local memory"},
    {"crash_while_loading", NULL, "crash", NULL, FWY_OUTCOME_FAILED, "Segmentation fault"},
    {"hang_while_loading", "cuda", "hang", "cuda.startup_timeout=300ms", FWY_OUTCOME_FAILED,
     "no progress"},
    {"hang_while_loading", "opencl", "hang", "opencl.startup_timeout=300ms", FWY_OUTCOME_FAILED,
     "no progress"},
    {"kernels_that_do_nothing", "cuda", "", NULL, FWY_OUTCOME_FAILED, "known-answer"},
    {"no_memory_midway", "opencl", "no-memory midway", NULL, FWY_OUTCOME_OUT_OF_MEMORY,
     "no memory"},
    {"fatal_error_midway", "opencl", "fatal midway", NULL, FWY_OUTCOME_FAILED,
     "CL_OUT_OF_RESOURCES"},
    {"lost_kernel_midway", "opencl", "lost-kernel midway", NULL, FWY_OUTCOME_FAILED, "queued work"},
};

static void play(void **state)
{
    const driver_scenario *const played = *state;
    setenv(FAULT_VARIABLE, played->fault, true);
    const gpu_trial self = trial_open(played->setting);
    trial_falls_back(&self, played->outcome, played->reason);
    const fwy_report_entry *const ran = trial_find(&self, FWY_OUTCOME_RAN);
    assert_int_equal(ran && ran->work > 0, strstr(played->fault, "midway") != NULL);
    if (played->remedy) {
        const fwy_backend_info info = trial_info(&self, false);
        assert_contains(info.remedy, played->remedy);
    }
    trial_close(&self);
}

/* Moves a fault through the probe and the first job, until it comes too late to matter. */
static void walk_fault(const char *kind, fwy_outcome outcome, const char *reason)
{
    unsigned call = 1;
    for (bool is_reached = true; is_reached; call++) {
        char fault[32];
        snprintf(fault, sizeof fault, "%s %u", kind, call);
        setenv(FAULT_VARIABLE, fault, true);
        gpu_trial self = trial_open(NULL);
        self.lines = 1;
        assert_string_equal(trial_call(&self), "reference");
        const fwy_report_entry *const entry = fwy_report_get(self.report, 0);
        is_reached = !strstr(entry->reason, "known-answer");
        if (is_reached) {
            assert_contains(entry->reason, reason);
            /* A backend that cannot start rests, whatever the cause. */
            const bool has_started = trial_info(&self, false).total_memory > 0;
            assert_int_equal(entry->outcome, has_started ? outcome : FWY_OUTCOME_FAILED);
        }
        trial_close(&self);
        assert_true(call < MOST_DRIVER_CALLS);
    }
    assert_true(call > 10);
}

static void no_memory_at_each_driver_call(void **state)
{
    (void)state;
    walk_fault("no-memory", FWY_OUTCOME_OUT_OF_MEMORY, "memory");
}

static void fatal_error_at_each_driver_call(void **state)
{
    (void)state;
    walk_fault("fatal", FWY_OUTCOME_FAILED, "an illegal memory access");
}

static void require_stand_in(void)
{
    fwy_engine *const engine = test_engine(NULL);
    fwy_backend_info info;
    backend_starts(engine, &info);
    fwy_engine_close(engine);
    if (strcmp(info.device, STAND_IN_DEVICE) != 0)
        test_skip("the stand-in driver is not in use: OpenCL's needs a loader with layers");
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    require_stand_in();
    struct CMUnitTest tests[COUNT_OF(scenarios) + 2];
    size_t count = 0;
    for (const driver_scenario *each = scenarios; each < scenarios + COUNT_OF(scenarios); each++) {
        if (!each->backend || strcmp(each->backend, test_backend()) == 0)
            tests[count++] = (struct CMUnitTest){each->name, play, .initial_state = (void *)each};
    }
    if (strcmp(test_backend(), "cuda") == 0) {
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(no_memory_at_each_driver_call);
        tests[count++] = (struct CMUnitTest)cmocka_unit_test(fatal_error_at_each_driver_call);
    }
    return test_finish(_cmocka_run_group_tests("drivers", tests, count, NULL, NULL));
}
