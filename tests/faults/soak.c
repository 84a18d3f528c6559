/* Faults of every kind under concurrent load: $FALLWAY_SOAK_FAULTS of them, or a few hundred. It
 * prints what it measures, and asserts nothing about time. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "faults/crowd.h"

#define USUAL_FAULTS 220
#define THREADS 8
#define ROUNDS 4
#define TRIALS 21

/* More than any call needs to get through, so that work also succeeds between faults. */
#define CALLS_BETWEEN_FAULTS 7

/* For what the C library keeps for threads. */
#define HEAP_ALLOWANCE (64 * KIB)

static uint64_t heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static bool is_back_to(census before)
{
    const census now = take_census();
    return now.descriptors == before.descriptors && now.shared_mappings == before.shared_mappings &&
           !now.has_children;
}

static void inject(rig *rig, crowd *players, uint64_t count)
{
    const uint64_t kinds = FAULT_STALL - FAULT_SEGFAULT + 1;
    crowd_start(players, THREADS);
    for (fault kind = FAULT_SEGFAULT; kind <= FAULT_STALL; kind++) {
        const uint64_t goal = rig->ledger->faults + divide_up(count, kinds);
        rig_order(rig, kind, CALLS_BETWEEN_FAULTS);
        while (rig->ledger->faults < goal && !players->wrong) {
            const fwy_backend_state state = rig_faulty_info(rig).state;
            assert_true(state != FWY_BACKEND_UNAVAILABLE && state != FWY_BACKEND_RETIRED);
            sleep_for(0.001);
        }
    }
    rig_order(rig, FAULT_NONE, 0);
    crowd_stop(players);
    assert_int_equal(players->wrong, 0);
}

static void faults_under_load_leave_no_trace(void **state)
{
    (void)state;
    const char *const asked = getenv("FALLWAY_SOAK_FAULTS");
    const uint64_t count = asked ? strtoull(asked, NULL, 10) : USUAL_FAULTS;
    rig *const rig =
        rig_start(SETTINGS(SCENARIO_SLICES, "faulty.restart_delay=1us", "faulty.timeout=50ms",
                           "faulty.idle_timeout=20ms", "reference.idle_timeout=20ms"));
    /* A backend that declines its probe is never asked again. */
    rig->ledger->spares_probe = true;
    crowd players = {.engine = rig->engine, .cancel_one_in = 16};
    const double start = seconds_now();
    const census before = take_census();
    uint64_t first_heap = 0;
    for (int round = 0; round < ROUNDS; round++) {
        inject(rig, &players, divide_up(count, ROUNDS));
        /* Once both backends are idle and have stopped, nothing may be left. */
        assert_eventually(is_back_to(before));
        if (round == 0)
            first_heap = heap_in_use();
        printf("%6u faults, %7u right answers, %5u cancelled, %u wrong; %zu descriptors, %u KiB of "
               "heap\n",
               (unsigned)rig->ledger->faults, (unsigned)players.right, (unsigned)players.cancelled,
               (unsigned)players.wrong, take_census().descriptors, (unsigned)(heap_in_use() / KIB));
    }
    printf("in %.0f s\n", seconds_now() - start);
    assert_eventually(heap_in_use() <= first_heap + HEAP_ALLOWANCE);
    assert_true(scenario_inputs_are_intact());
}

/* ---- How long it takes to move on ----------------------------------------------------------- */

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* From the moment of the fault to the end of the call, which is an upper bound for any part. */
static void print_delays(const char *what, fault ordered, fwy_status expected, int target_ms)
{
    double delays[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        rig *const rig = rig_start_warm(NULL);
        rig->ledger->slow_milliseconds = 60000;
        rig_order(rig, ordered, 0);
        const fwy_call call = expected == FWY_CANCELLED ? rig_impatient_call(rig) : rig->call;
        assert_status(fwy_replace(rig->engine, scenario_rule(), fwy_from_memory("cab", 3), NULL,
                                  rig->answer, &call),
                      expected);
        delays[trial] = seconds_now() * 1e3 - (double)rig->ledger->last_fault_time / 1e6;
    }
    qsort(delays, TRIALS, sizeof *delays, compare_times);
    printf("%-45s median %5.1f ms, worst %5.1f ms (target: %d ms)\n", what, delays[TRIALS / 2],
           delays[TRIALS - 1], target_ms);
}

static void calls_move_on_after_a_crash_or_a_cancellation(void **state)
{
    (void)state;
    print_delays("from a crash to the next backend's answer", FAULT_SEGFAULT, FWY_OK, 50);
    print_delays("cancelling a working backend", FAULT_SLOW, FWY_CANCELLED, 100);
    print_delays("cancelling a hung backend", FAULT_HANG, FWY_CANCELLED, 100);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(calls_move_on_after_a_crash_or_a_cancellation),
        RIG_TEST(faults_under_load_leave_no_trace),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
