/* Each seed draws an engine, its callers and the faults that strike them, and runs that world to
 * its end. The first broken promise ends the program, with the command that replays it. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "caller.h"

#define MOST_CALLERS 6

/* More than a worker has mailboxes, and than an engine has threads for submitted calls. */
#define CROWD 150

/* Enough for a hang to time out, and for the slowest worker to die. */
#define SETTLING_TIME (10 * SECOND)

#define DRAW_FROM(...) \
    ((const uint64_t[]){__VA_ARGS__})[draw_below(COUNT_OF(((const uint64_t[]){__VA_ARGS__})))]

static struct {
    uint64_t seeds;
    uint64_t faults;
    uint64_t struck[MISHAP_COUNT];
    uint64_t right_answers;
} totals;

/* ---- Drawing a world ------------------------------------------------------------------------ */

static void draw_model(device_model *model, uint64_t size)
{
    *model = (device_model){.count = 1};
    model->is_isolated = !draw_one_in(4);
    if (draw_one_in(3))
        model->count = (uint32_t)draw_between(2, draw_one_in(3) ? MOST_MODEL_DEVICES : 3);
    model->speed = size * draw_between(10, 10 * DRAW_FROM(2, 10, 100));
    model->latency = draw_size(2 * MILLISECOND);
    /* Nothing can interrupt a probe in the application. */
    model->start_time = draw_size((model->is_isolated ? 200 : 2) * MILLISECOND);
    model->has_resident = !draw_one_in(3);
    model->memory = model->has_resident || draw_one_in(2) ? DRAW_FROM(GIB, GIB, 100 * KIB) : 0;
    model->floor = draw_one_in(2) ? 0 : draw_size(size);
    model->lacked_variants = draw_one_in(6) ? FWY_VARIANT_BIT(draw_below(4)) : 0;
    model->card = (uint32_t)draw_below(10);
    model->is_concurrent = draw_one_in(2);
    model->stops_early = draw_one_in(2);
    model->is_faulty = !draw_one_in(8);
    model->may_lie = draw_one_in(2);
}

static void draw_plan(engine_plan *plan, uint64_t size)
{
    static const char *const policies[] = {"priority", "together", "together", "fastest"};
    static const char *const shares[] = {"off", "off", "2%", "50%", "95%", "100%"};
    *plan = (engine_plan){.model_count = draw_between(1, MOST_MODELS)};
    for (size_t i = 0; i < plan->model_count; i++)
        draw_model(&plan->models[i], size);
    plan->lists_reference = !draw_one_in(6);
    plan->skips_self_tests = draw_one_in(2);
    plan->policy = policies[draw_below(COUNT_OF(policies))];
    plan->verify = shares[draw_below(COUNT_OF(shares))];
    plan->slice_size = draw_one_in(6) ? 0 : size / draw_between(1, 16);
    plan->least_work = draw_one_in(4) ? 0 : size / draw_between(4, 32);
    plan->timeout = (uint32_t)DRAW_FROM(100, 300, 1000);
    plan->idle_timeout = (uint32_t)DRAW_FROM(20, 300, 60000);
    plan->restart_delay = (uint32_t)DRAW_FROM(0, 1, 1, 20);
}

/* Each kind is left out of half the worlds, so that no kind always hides another. */
static void draw_odds(void)
{
    static const uint32_t usual[MISHAP_COUNT] = {
        [MISHAP_SHORTAGE] = 30,   [MISHAP_KILL] = 200,     [MISHAP_CRASH] = 20,
        [MISHAP_HANG] = 20,       [MISHAP_ERROR] = 15,     [MISHAP_DEVICE_FULL] = 4,
        [MISHAP_REFUSAL] = 8,     [MISHAP_COMPILING] = 10, [MISHAP_IMPOSSIBLE] = 15,
        [MISHAP_LIE] = 10,        [MISHAP_CANCEL] = 2,     [MISHAP_DEADLINE] = 2,
        [MISHAP_SINK_FAILURE] = 4};
    for (size_t kind = 0; kind < MISHAP_COUNT; kind++)
        chance.odds[kind] = usual[kind] * (uint32_t)DRAW_FROM(0, 0, 0, 1, 1, 8);
}

static void draw_errands(world *self, uint64_t size)
{
    fwy_engine *const reference = plan_open_engine(&(engine_plan){.lists_reference = true});
    for (size_t i = 0; i < ERRANDS_PER_WORLD; i++)
        errand_draw(&self->errands[i], size, reference);
    fwy_engine_close(reference);
}

/* ---- Running it ----------------------------------------------------------------------------- */

static void run_callers(world *self, uint32_t count)
{
    for (size_t i = 0; i < ERRANDS_PER_WORLD; i++)
        self->shared_inputs[i] =
            draw_one_in(2) ? caller_make_resident_input(self, &self->errands[i]) : NULL;
    uint32_t callers[CROWD];
    for (uint32_t i = 0; i < count; i++)
        callers[i] = fiber_start(APPLICATION, "caller", caller_run, self);
    for (uint32_t i = 0; i < count; i++)
        fiber_join(callers[i]);
    for (size_t i = 0; i < ERRANDS_PER_WORLD; i++)
        fwy_buffer_close(self->shared_inputs[i]);
}

static uint32_t count_resident_buffers(const engine_plan *plan)
{
    uint32_t count = 0;
    for (size_t i = 0; i < plan->model_count; i++)
        for (size_t device = 0; device < MOST_MODEL_DEVICES; device++)
            count += plan->models[i].devices[device].resident_buffers;
    return count;
}

/* A host that is short of memory may leave a buffer until its backend stops. */
static void check_devices_are_emptied(const engine_plan *plan)
{
    const uint64_t deadline = fiber_time() + SETTLING_TIME;
    while (count_resident_buffers(plan) > 0 && chance.struck[MISHAP_SHORTAGE] == 0) {
        ENSURE(fiber_time() < deadline, "a resident buffer stays on its device after it is closed");
        fiber_sleep(100 * MILLISECOND);
    }
}

static void check_nothing_is_left(machine_usage before)
{
    fiber_sleep(SETTLING_TIME);
    const machine_usage after = machine_measure();
    ENSURE(after.workers == before.workers, "a worker is left");
    ENSURE(after.fibers == before.fibers, "a thread is left");
    ENSURE(device_open_count() == 0, "a plugin was not released");
    ENSURE(after.descriptors == before.descriptors, "a descriptor is left");
    ENSURE(after.mappings == before.mappings, "shared memory is left");
    ENSURE(after.blocks == before.blocks, "%zu blocks of memory are left",
           after.blocks - before.blocks);
}

static void run_seed(uint64_t seed)
{
    static world self;
    char replay[64];
    snprintf(replay, sizeof replay, "test-simulation --trace %" PRIu64, seed);
    chance_begin(seed, replay);
    const uint32_t switch_odds = (uint32_t)DRAW_FROM(2, 8, 64);
    fibers_begin(switch_odds, (uint32_t)DRAW_FROM(0, 50, 500));
    const machine_usage before = machine_measure();

    const uint64_t size = draw_one_in(100) ? 300 * KIB : DRAW_FROM(512, 512, 2 * KIB, 8 * KIB);
    const bool is_crowded = size < 8 * KIB && draw_one_in(60);
    self = (world){.calls_each = is_crowded || size > 8 * KIB ? 2 : 12};
    self.submit_odds = is_crowded ? (uint32_t)DRAW_FROM(0, 1, 1) : 3;
    self.longest_pause = is_crowded ? 0 : DRAW_FROM(0, 10, 300) * MILLISECOND;
    draw_errands(&self, size);
    draw_plan(&self.plan, size);
    self.engine = plan_open_engine(&self.plan);
    draw_odds();
    if (draw_one_in(10))
        fwy_engine_warm(self.engine, &(fwy_warm_options){sizeof(fwy_warm_options), 1}, NULL);
    run_callers(&self, is_crowded ? CROWD : (uint32_t)draw_between(1, MOST_CALLERS));
    if (draw_one_in(2))
        check_devices_are_emptied(&self.plan);
    fwy_engine_close(self.engine);
    for (size_t i = 0; i < ERRANDS_PER_WORLD; i++)
        errand_free(&self.errands[i]);
    check_nothing_is_left(before);

    totals.seeds++;
    totals.right_answers += self.right_answers;
    for (size_t kind = 0; kind < MISHAP_COUNT; kind++) {
        totals.struck[kind] += chance.struck[kind];
        totals.faults += chance.struck[kind];
    }
}

/* ---- The command ---------------------------------------------------------------------------- */

static void print_totals(void)
{
    printf("%" PRIu64 " seeds, %" PRIu64 " right answers, %" PRIu64 " faults:\n", totals.seeds,
           totals.right_answers, totals.faults);
    for (size_t kind = 0; kind < MISHAP_COUNT; kind++)
        printf("%10" PRIu64 " %s\n", totals.struck[kind], mishap_names[kind]);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"faults", required_argument, NULL, 'f'},
                                            {"from", required_argument, NULL, 's'},
                                            {"trace", no_argument, NULL, 't'},
                                            {0}};
    uint64_t faults = 0;
    uint64_t seed = 0;
    bool is_traced = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?') {
            fputs(
                "usage: test-simulation [--trace] [--faults COUNT [--from SEED]] [SEED...]\n"
                "Runs those seeds, and then successive ones until that many faults have struck.\n",
                stderr);
            return 2;
        }
        if (option == 't')
            is_traced = true;
        else
            *(option == 'f' ? &faults : &seed) = strtoull(optarg, NULL, 10);
    }

    fibers_begin(0, 0);
    errands_start();
    chance.is_traced = is_traced;
    for (int i = optind; i < argc; i++)
        run_seed(strtoull(argv[i], NULL, 10));
    while (totals.faults < faults)
        run_seed(seed++);
    memset(chance.odds, 0, sizeof chance.odds);
    errands_finish();
    print_totals();
    ENSURE(totals.right_answers > 0, "no call was answered");
    return 0;
}
