/* Faults of every kind under concurrent load: $FALLWAY_SOAK_FAULTS of them, or a few hundred. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "faults/crowd.h"

#define USUAL_FAULTS 220
#define THREADS 8
#define ROUNDS 4

/* More than any call needs to get through, so that work also succeeds between faults. */
#define CALLS_BETWEEN_FAULTS 7

/* The reference that rechecks answers never stops, and keeps up to four staging areas, each as
 * large as the largest sample that has happened to use it. */
#define HEAP_ALLOWANCE (256 * KIB)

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
            const fwy_backend_info info = rig_faulty_info(rig);
            if (info.state == FWY_BACKEND_UNAVAILABLE || info.state == FWY_BACKEND_RETIRED)
                fail_msg("under %s: %s", fault_names[kind], info.reason);
            pause_between_polls();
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
    rig *const rig = rig_start(SETTINGS(
        SCENARIO_SLICES, "faulty.restart_delay=1us", "faulty.timeout=50ms",
        "faulty.idle_timeout=20ms", "reference.idle_timeout=20ms", "reference.isolation=process"));
    /* A backend that declines its probe is never asked again. */
    rig->ledger->spares_probe = true;
    crowd players = {.engine = rig->engine, .cancel_one_in = 16};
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
    assert_eventually(heap_in_use() <= first_heap + HEAP_ALLOWANCE);
    assert_true(scenario_inputs_are_intact());
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    scenarios_start();
    const struct CMUnitTest tests[] = {
        RIG_TEST(faults_under_load_leave_no_trace),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scenarios_finish();
    return test_finish(failures);
}
