/* Tensors on a CUDA device, in and out, whatever becomes of the worker. It runs on a card, or with
 * more faults on the stand-in driver. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "../gpu/stand-in/fault.h"
#include "../gpu/trap/trap.h"
#include "tensors/trial.h"

#define MOST_DRIVER_CALLS 400
#define PATIENCE 200000000 /* nanoseconds */

/* ---- On any device -------------------------------------------------------------------------- */

static void a_chain_never_leaves_the_card(void **state)
{
    (void)state;
    const char *const settings[] = {NULL, "cuda.isolation=none", "fallway.slice_size=64K"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        tensor_trial self = open_trial("", settings[i]);
        run_chain(&self);
        aim_at_card(&self);
        run_chain(&self);
        assert_ok(take_in_packed(&self));
        assert_ok(decompress(&self));
        assert_gives(&self, cats, sizeof cats);
        assert_traffic(&self, 0, 0);
        close_trial(&self);
    }
}

/* The worker would have to wake to make a copy. */
static void a_result_for_the_card_is_exported_without_the_worker(void **state)
{
    (void)state;
    tensor_trial self = open_trial("", "cuda.timeout=1s");
    aim_at_card(&self);
    const pid_t worker = worker_info(&self).worker_pid;
    assert_ok(take_in(&self));
    assert_ok(replace(&self, "cat", "tiger"));
    test_stop_child(worker);
    assert_gives(&self, tigers, sizeof tigers);
    test_resume_child();
    assert_traffic(&self, 0, 0);
    close_trial(&self);
}

static void a_result_may_outgrow_its_block(void **state)
{
    (void)state;
    static char lion[1001];
    static char lions[LINES][sizeof lion - 1 + sizeof *cats - 3];
    memset(lion, 'r', sizeof lion - 1);
    for (size_t i = 0; i < LINES; i++)
        snprintf(lions[i], sizeof lions[i], "%s%s", lion, cats[i] + 3);
    tensor_trial self = open_trial("", NULL);
    aim_at_card(&self);
    assert_ok(take_in(&self));
    assert_ok(replace(&self, "cat", lion));
    assert_gives(&self, lions, sizeof lions);
    assert_traffic(&self, 0, 0);
    close_trial(&self);
}

static void an_import_is_a_copy(void **state)
{
    (void)state;
    const tensor_trial self = open_trial("", NULL);
    assert_ok(take_in(&self));
    assert_ok(fwy_tensor_export(self.engine, fwy_from_memory("dog", 3), &self.source->tensor, NULL,
                                NULL));
    assert_gives(&self, cats, sizeof cats);
    assert_buffer_equal(self.text, cats, sizeof cats);
    assert_ok(replace(&self, "cat", "tiger"));
    assert_traffic(&self, 0, 0);
    assert_status(fwy_tensor_export(self.engine, fwy_from_buffer(self.text), &self.source->tensor,
                                    NULL, NULL),
                  FWY_OUTPUT_FULL);
    assert_ok(replace(&self, "tiger", "cat"));
    assert_ok(fwy_tensor_export(self.engine, fwy_from_buffer(self.text), &self.source->tensor, NULL,
                                NULL));
    assert_tensor_holds(&self, &self.source->tensor, cats, sizeof cats);
    assert_ok(fwy_buffer_assign(self.text, fwy_from_memory("", 0), NULL));
    assert_gives(&self, "", 0);
    close_trial(&self);
}

/* The first is read by the application, the next by the worker, and the last after its death. */
static void large_imports_are_fetched_whole(void **state)
{
    (void)state;
    static char large[5 * MIB];
    const tensor_trial self = open_trial("", NULL);
    enum {
        ROUNDS = 3
    };
    fwy_buffer *fetched[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        fwy_managed_tensor *source;
        memset(large, 'a' + (int)round, sizeof large);
        assert_ok(make_tensor(&self, fwy_from_memory(large, sizeof large), &source));
        assert_ok(fwy_buffer_open_resident(self.engine, &fetched[round]));
        assert_ok(fwy_tensor_import(self.engine, &source->tensor, NULL, fetched[round], NULL));
        source->deleter(source);
        if (round == 2)
            test_kill_child(worker_info(&self).worker_pid);
        assert_buffer_equal(fetched[round], large, sizeof large);
        assert_int_equal(test_counters(self.engine, 0).bytes_downloaded, round ? sizeof large : 0);

        /* This has the worker map the block. The buffer then keeps only its host memory. */
        fwy_rules *rules;
        void *data;
        assert_ok(fwy_rules_open_list(&(fwy_rule){"x", 1, "y", 1}, 1, NULL, &rules));
        assert_ok(
            fwy_replace_find(self.engine, rules, fwy_from_buffer(fetched[round]), 1, NULL, NULL));
        assert_ok(fwy_buffer_resize(fetched[round], sizeof large, &data));
        fwy_rules_close(rules);
    }
    for (size_t round = 0; round < ROUNDS; round++) {
        assert_buffer_equal(fetched[round], memset(large, 'a' + (int)round, sizeof large),
                            sizeof large);
        fwy_buffer_close(fetched[round]);
    }
    close_trial(&self);
}

static void the_worker_may_die_after_any_step(void **state)
{
    (void)state;
    tensor_trial self = open_trial("", NULL);
    for (int round = 0; round < 6; round++) {
        const int last = round % 3;
        if (round == 3)
            aim_at_card(&self);
        run_chain(&self);
        const pid_t worker = worker_info(&self).worker_pid;
        assert_ok(take_in(&self));
        assert_true(last != 0 || kill(worker, SIGKILL) == 0);
        assert_ok(replace(&self, "cat", "tiger"));
        assert_true(last != 1 || kill(worker, SIGKILL) == 0);
        assert_ok(replace(&self, "tiger", "tigress"));
        assert_true(last != 2 || kill(worker, SIGKILL) == 0);
        assert_gives(&self, tigresses, sizeof tigresses);
        while (worker_info(&self).worker_pid == worker)
            usleep(1000);
    }
    close_trial(&self);
}

static void a_faulting_kernel_harms_no_tensor(void **state)
{
    (void)state;
    char *const trigger = test_scratch_path("trigger");
    setenv(TRAP_VARIABLE, trigger, true);
    tensor_trial self = open_trial("", NULL);
    aim_at_card(&self);
    run_chain(&self);
    free(test_write_file("trigger", "", 0));
    run_chain(&self);
    assert_true(has_failed(&self));
    assert_tensor_holds(&self, &self.source->tensor, cats, sizeof cats);
    close_trial(&self);
    unsetenv(TRAP_VARIABLE);
    free(trigger);
}

static void a_tensor_outlives_its_engine(void **state)
{
    (void)state;
    const tensor_trial first = open_trial("", NULL);
    fwy_managed_tensor *result;
    assert_ok(take_in(&first));
    assert_ok(replace(&first, "cat", "tiger"));
    assert_ok(make_tensor(&first, fwy_from_buffer(first.text), &result));
    close_trial(&first);
    const tensor_trial second = open_trial("", NULL);
    assert_tensor_holds(&second, &result->tensor, tigers, sizeof tigers);
    close_trial(&second);
    result->deleter(result);
}

static void a_job_too_large_for_the_backend_still_arrives(void **state)
{
    (void)state;
    tensor_trial self = open_trial("", "cuda.max_vram=128K");
    aim_at_card(&self);
    run_chain(&self);
    assert_int_equal(test_counters(self.engine, 0).fallbacks[FWY_OUTCOME_FAILED], 0);
    close_trial(&self);
}

static void repeated_calls_hold_no_more(void **state)
{
    (void)state;
    const tensor_trial self = open_trial("", NULL);
    const pid_t worker = worker_info(&self).worker_pid;
    size_t settled = 0;
    for (int round = 0; round < 30; round++) {
        run_chain(&self);
        if (round == 4)
            settled = count_descriptors(getpid()) + count_descriptors(worker);
    }
    /* Staging memory may gain one, depending on timing. A leak would gain one a round. */
    assert_in_range(count_descriptors(getpid()) + count_descriptors(worker), 0, settled + 2);
    close_trial(&self);
}

static void host_memory_serves_result_after_result(void **state)
{
    (void)state;
    tensor_trial self = open_trial("", NULL);
    void *first;
    void *second;
    aim_at_card(&self);
    assert_ok(fwy_buffer_resize(self.text, sizeof tigers, &first));
    memcpy(first, tigers, sizeof tigers);
    aim_at_card(&self);
    assert_int_equal(fwy_buffer_size(self.text), 0);
    assert_ok(fwy_buffer_resize(self.text, sizeof cats, &second));
    assert_ptr_equal(second, first);
    assert_memory_equal(second, tigers, sizeof cats);
    run_chain(&self);
    close_trial(&self);
}

static void a_missing_device_is_named(void **state)
{
    (void)state;
    const tensor_trial self = open_trial("", NULL);
    fwy_buffer *buffer;
    assert_fails(fwy_buffer_open_on_device(self.engine, FWY_DEVICE_CUDA, 99, &buffer),
                 FWY_NO_BACKEND, "cuda:99");
    assert_null(buffer);
    self.source->tensor.device_id = 99;
    assert_fails(take_in(&self), FWY_NO_BACKEND, "cuda:99: there is no CUDA device 99");
    close_trial(&self);
}

/* ---- On the stand-in ------------------------------------------------------------------------ */

static void require_stand_in(void)
{
    if (!is_stand_in)
        skip();
}

/* The stand-in runs queued work only when something waits for it. */
static void copies_follow_the_callers_stream(void **state)
{
    (void)state;
    require_stand_in();
    const tensor_trial self = open_trial("", NULL);
    void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUstream stream;
#define SYMBOL_OF(name) #name
#define DRIVER(name, ...) \
    assert_int_equal(((__typeof__(name) *)dlsym(driver, SYMBOL_OF(name)))(__VA_ARGS__), 0)
    DRIVER(cuCtxPushCurrent, (CUcontext)driver);
    DRIVER(cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, 0);
    DRIVER(cuMemsetD8Async, (uintptr_t)self.source->tensor.data, 0, sizeof cats, stream);
    DRIVER(cuCtxPopCurrent, &(CUcontext){NULL});
    static const char zeros[sizeof cats];
    assert_ok(fwy_tensor_import(self.engine, &self.source->tensor, stream, self.text, NULL));
    assert_buffer_equal(self.text, zeros, sizeof zeros);
    DRIVER(cuStreamDestroy, stream);
    dlclose(driver);
    close_trial(&self);
}

static void a_backend_that_cannot_map_is_served_through_the_host(void **state)
{
    (void)state;
    require_stand_in();
    const char *const faults[] = {"swapped-cards", "no-sharing"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        tensor_trial self = open_trial(faults[i], NULL);
        aim_at_card(&self);
        run_chain(&self);
        assert_traffic(&self, sizeof cats, sizeof tigresses);
        close_trial(&self);
    }
    const tensor_trial self = open_trial("", NULL);
    setenv(FAULT_VARIABLE, "no-sharing", true);
    run_chain(&self);
    assert_traffic(&self, sizeof cats, sizeof tigresses);
    close_trial(&self);
}

static void of_all_devices_the_tensors_own_does_the_work(void **state)
{
    (void)state;
    require_stand_in();
    const tensor_trial self = open_trial("swapped-cards", "cuda.device=all");
    setenv(FAULT_VARIABLE, "swapped-cards", true);
    run_chain(&self);
    unsetenv(FAULT_VARIABLE);
    assert_int_equal(test_counters(self.engine, 0).calls, 0);
    const fwy_backend_counters second = test_counters(self.engine, 2);
    assert_int_equal(second.calls, 2);
    assert_int_equal(second.bytes_uploaded + second.bytes_downloaded, 0);
    close_trial(&self);
}

static void of_all_devices_the_results_own_does_the_work(void **state)
{
    (void)state;
    require_stand_in();
    tensor_trial self = open_trial("swapped-cards", "cuda.device=all");
    setenv(FAULT_VARIABLE, "swapped-cards", true);
    aim_at_card(&self);
    assert_ok(fwy_buffer_assign(self.text, fwy_from_memory(cats, sizeof cats), NULL));
    assert_ok(replace(&self, "cat", "tiger"));
    assert_gives(&self, tigers, sizeof tigers);
    unsetenv(FAULT_VARIABLE);
    assert_int_equal(test_counters(self.engine, 0).calls, 0);
    assert_int_equal(test_counters(self.engine, 2).calls, 1);
    assert_int_equal(test_counters(self.engine, 2).bytes_downloaded, 0);
    close_trial(&self);
}

static void the_workers_driver_may_fail_at_any_call(void **state)
{
    (void)state;
    require_stand_in();
    const char *const kinds[] = {"fatal", "no-memory"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        unsigned call = 1;
        for (bool is_reached = true; is_reached; call++) {
            char fault[32];
            snprintf(fault, sizeof fault, "%s %u", kinds[kind], call);
            tensor_trial self = open_trial(fault, "cuda.restart_delay=1h");
            assert_ok(take_in_packed(&self));
            assert_ok(decompress(&self));
            assert_gives(&self, cats, sizeof cats);
            aim_at_card(&self);
            assert_ok(take_in(&self));
            assert_ok(replace(&self, "cat", "tiger"));
            assert_gives(&self, tigers, sizeof tigers);
            const fwy_backend_counters used = test_counters(self.engine, 0);
            is_reached = has_failed(&self) || used.calls < 2 ||
                         used.bytes_uploaded + used.bytes_downloaded > 0;
            close_trial(&self);
            assert_true(call < MOST_DRIVER_CALLS);
        }
        assert_true(call > 10);
    }
}

/* The stand-in aborts if anything is left when the context goes. */
static void the_applications_driver_may_fail_at_any_call(void **state)
{
    (void)state;
    require_stand_in();
    const char *const kinds[] = {"fatal", "no-memory"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        unsigned call = 1;
        for (fwy_status status = FWY_NO_BACKEND; status != FWY_OK; call++) {
            tensor_trial self = open_trial("", NULL);
            /* A worker that holds something is not stopped to make room, which takes seconds. */
            assert_ok(take_in(&self));
            assert_ok(replace(&self, "cat", "tiger"));
            fwy_buffer *const held = self.text;
            self.text = NULL;
            aim_at_card(&self);
            char fault[32];
            snprintf(fault, sizeof fault, "%s %u", kinds[kind], call);
            setenv(FAULT_VARIABLE, fault, true);
            fwy_managed_tensor *result = NULL;
            status = take_in(&self);
            if (status == FWY_OK && (status = replace(&self, "cat", "tiger")) == FWY_OK)
                status = make_tensor(&self, fwy_from_buffer(self.text), &result);
            unsetenv(FAULT_VARIABLE);
            if (result) {
                assert_tensor_holds(&self, &result->tensor, tigers, sizeof tigers);
                result->deleter(result);
            } else {
                assert_fails(status, kind == 0 ? FWY_NO_BACKEND : FWY_NO_MEMORY, "cuda:0: ");
            }
            run_chain(&self);
            fwy_buffer_close(held);
            close_trial(&self);
            assert_true(call < MOST_DRIVER_CALLS);
        }
        assert_true(call > 4);
    }
}

/* In the stand-in, each block takes a descriptor. */
static void a_block_that_may_still_be_written_is_not_reused(void **state)
{
    (void)state;
    require_stand_in();
    tensor_trial self = open_trial("", "fallway.verify=off");
    aim_at_card(&self);
    const pid_t worker = worker_info(&self).worker_pid;
    assert_ok(take_in(&self));
    assert_ok(replace(&self, "cat", "tiger"));
    assert_ok(take_in(&self));
    const size_t before = count_descriptors(getpid());
    test_stop_child(worker);
    self.call.deadline = fwy_now() + PATIENCE;
    assert_status(replace(&self, "cat", "tiger"), FWY_TIMED_OUT);
    assert_int_equal(count_descriptors(getpid()), before - 1);
    test_resume_child();
    self.call.deadline = 0;
    run_chain(&self);
    close_trial(&self);
}

static void a_full_card_is_cleared_for_the_result(void **state)
{
    (void)state;
    require_stand_in();
    tensor_trial self = open_trial("", NULL);
    aim_at_card(&self);
    const pid_t worker = worker_info(&self).worker_pid;
    assert_ok(take_in(&self));
    assert_ok(replace(&self, "cat", "tiger"));
    setenv(FAULT_VARIABLE, "crowded", true);
    assert_gives(&self, tigers, sizeof tigers);
    unsetenv(FAULT_VARIABLE);
    assert_int_not_equal(worker_info(&self).worker_pid, worker);
    close_trial(&self);
}

static void a_forked_child_leaves_the_parents_memory_alone(void **state)
{
    (void)state;
    require_stand_in();
    const tensor_trial self = open_trial("", NULL);
    run_chain(&self);
    assert_ok(take_in(&self));
    const pid_t child = fork();
    if (child == 0) {
        const void *data;
        const bool is_refused = fwy_buffer_view(self.text, &data, NULL) == FWY_BAD_ARGUMENT &&
                                strstr(fwy_error_message(), "fork");
        close_trial(&self);
        _exit(!is_refused);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(replace(&self, "cat", "tiger"));
    assert_gives(&self, tigers, sizeof tigers);
    close_trial(&self);
}

int main(int argc, char **argv)
{
    trials_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_never_leaves_the_card),
        cmocka_unit_test(a_result_for_the_card_is_exported_without_the_worker),
        cmocka_unit_test(a_result_may_outgrow_its_block),
        cmocka_unit_test(an_import_is_a_copy),
        cmocka_unit_test(large_imports_are_fetched_whole),
        cmocka_unit_test(the_worker_may_die_after_any_step),
        cmocka_unit_test(a_faulting_kernel_harms_no_tensor),
        cmocka_unit_test(a_tensor_outlives_its_engine),
        cmocka_unit_test(a_job_too_large_for_the_backend_still_arrives),
        cmocka_unit_test(repeated_calls_hold_no_more),
        cmocka_unit_test(host_memory_serves_result_after_result),
        cmocka_unit_test(a_missing_device_is_named),
        cmocka_unit_test(copies_follow_the_callers_stream),
        cmocka_unit_test(a_backend_that_cannot_map_is_served_through_the_host),
        cmocka_unit_test(of_all_devices_the_tensors_own_does_the_work),
        cmocka_unit_test(of_all_devices_the_results_own_does_the_work),
        cmocka_unit_test(the_workers_driver_may_fail_at_any_call),
        cmocka_unit_test(the_applications_driver_may_fail_at_any_call),
        cmocka_unit_test(a_block_that_may_still_be_written_is_not_reused),
        cmocka_unit_test(a_full_card_is_cleared_for_the_result),
        cmocka_unit_test(a_forked_child_leaves_the_parents_memory_alone),
    };
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
