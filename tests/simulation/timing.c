/* What the scheduler promises about time and memory, measured on stand-in devices of set speeds.
 * Time is virtual, so the figures are the same on every machine. */
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

/* At this speed, the least slice lasts as long as a slice should. */
#define USUAL_SPEED (100 * MIB)
#define LATENCY (100 * MICROSECOND)

#define TEXT_SIZE (128 * MIB)
#define MOST_CALLERS 128
#define LEARNING_CALLS 4

static struct {
    char *text;
    fwy_rules *rule;
    fwy_engine *engine;
} common;

static device_model worker_of(uint64_t speed)
{
    return (device_model){1, speed, LATENCY, .memory = 80 * GIB, .is_isolated = true};
}

static device_model processor_of(uint64_t speed)
{
    return (device_model){1, speed, .is_concurrent = true};
}

static void open_engine(engine_plan *plan, bool is_warmed)
{
    chance_begin(1, "test-simulation-timing --trace");
    fibers_begin(8, 0);
    const fwy_warm_options options = {sizeof options, 1 << FWY_OPERATION_REPLACE};
    common.engine = plan_open_engine(plan);
    if (is_warmed)
        ENSURE_OK(fwy_engine_warm(common.engine, &options, NULL));
}

static bool discard(void *context, const void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return true;
}

/* Returns the milliseconds that it took. Without an output, the result goes to a sink. */
static double time_call(uint64_t size, fwy_buffer *output)
{
    fwy_buffer *sink;
    ENSURE_OK(fwy_buffer_open_sink(discard, NULL, &sink));
    output = output ? output : sink;
    const uint64_t start = fiber_time();
    ENSURE_OK(fwy_replace(common.engine, common.rule, fwy_from_memory(common.text, size), NULL,
                          output, NULL));
    ENSURE(fwy_buffer_size(output) == size, "the result has the wrong size");
    fwy_buffer_close(sink);
    return (double)(fiber_time() - start) / MILLISECOND;
}

static void *call_in_background(void *size)
{
    time_call(*(uint64_t *)size, NULL);
    *(uint64_t *)size = 0;
    return NULL;
}

/* Times a job into a library buffer, once the engine has seen how fast its backends are. */
static double time_plan(engine_plan plan, uint64_t size)
{
    open_engine(&plan, true);
    fwy_buffer *output;
    ENSURE_OK(fwy_buffer_open(&output));
    time_call(size / 4, output);
    time_call(size / 4, output); /* One measurement proves nothing. */
    const double milliseconds = time_call(size, output);
    fwy_buffer_close(output);
    fwy_engine_close(common.engine);
    return milliseconds;
}

static void a_small_call_waits_for_one_slice(uint64_t speed)
{
    engine_plan plan = {{worker_of(speed)}, 1};
    open_engine(&plan, true);
    uint64_t size = speed / 4;
    const uint32_t long_job = fiber_start(APPLICATION, "long job", call_in_background, &size);
    double worst = 0;
    unsigned calls = 0;
    for (; size > 0; calls++, fiber_sleep(draw_below(10 * MILLISECOND))) {
        const double milliseconds = time_call(1, NULL);
        worst = milliseconds > worst ? milliseconds : worst;
    }
    fiber_join(long_job);
    fwy_engine_close(common.engine);
    printf("a small call beside a long job: %.1f ms at worst, of %u\n", worst, calls);
    ENSURE(worst <= 25 && calls >= 10, "a small call waits too long");
}

static void eight_devices_share_a_job(void)
{
    engine_plan plan = {{worker_of(USUAL_SPEED)}, 1};
    const double one = time_plan(plan, TEXT_SIZE);
    plan.models[0].count = 8;
    const double eight = time_plan(plan, TEXT_SIZE);
    printf("eight devices against one: %.2fx\n", one / eight);
    ENSURE(one / eight >= 7, "eight devices are too slow");
}

static void together_is_no_slower(device_model first, device_model second)
{
    const uint64_t size = TEXT_SIZE / 2;
    const device_model best = first.speed > second.speed ? first : second;
    second.card = 1;
    const double alone = time_plan((engine_plan){{best}, 1}, size);
    const double both = time_plan((engine_plan){{first, second}, 2, .policy = "together"}, size);
    printf("%s of %4.0f MiB/s and %s of %4.0f together, against the better: %.2fx\n",
           first.is_isolated ? "worker" : "local ", (double)first.speed / MIB,
           second.is_isolated ? "worker" : "local ", (double)second.speed / MIB, alone / both);
    ENSURE(alone / both >= 0.95, "together is slower than alone");
}

/* Times some calls, after those in which the engine learns how fast its backends are. */
static double time_between_buffers(engine_plan plan, uint64_t size, int calls)
{
    open_engine(&plan, true);
    fwy_buffer *input;
    fwy_buffer *output;
    ENSURE_OK(fwy_buffer_open(&input));
    ENSURE_OK(fwy_buffer_open(&output));
    ENSURE_OK(fwy_buffer_assign(input, fwy_from_memory(common.text, size), NULL));
    uint64_t start = 0;
    for (int call = -LEARNING_CALLS; call < calls; call++) {
        start = call == 0 ? fiber_time() : start;
        ENSURE_OK(
            fwy_replace(common.engine, common.rule, fwy_from_buffer(input), NULL, output, NULL));
    }
    const uint64_t time = fiber_time() - start;
    fwy_buffer_close(input);
    fwy_buffer_close(output);
    fwy_engine_close(common.engine);
    return (double)time;
}

/* As a GPU does with DEFLATE: a small slice takes it nearly as long as a large one. */
static void a_worker_that_needs_large_slices_gets_them(void)
{
    const device_model worker = {1, 40 * GIB, 4 * MILLISECOND, .is_isolated = true,
                                 .is_concurrent = true};
    const double alone = time_between_buffers((engine_plan){{worker}, 1}, TEXT_SIZE, 1);
    const double both = time_between_buffers(
        (engine_plan){{worker, processor_of(2 * GIB)}, 2, .policy = "together"}, TEXT_SIZE, 1);
    printf("a worker with a long latency in a team, against alone: %.2fx\n", alone / both);
    ENSURE(alone / both >= 0.95, "it is judged by its small slices");
}

/* As in a search on a GPU. Each retrial cuts the worker's one slice into several. */
static void retrials_cost_little(void)
{
    const uint64_t size = 5 * MIB / 2;
    const int calls = 40;
    const device_model worker = {1, 16 * MIB, 10 * MILLISECOND, .is_isolated = true,
                                 .is_concurrent = true};
    engine_plan plan = {
        {worker, processor_of(MIB)}, 1, .policy = "together", .least_work = 4 * KIB};
    const double alone = time_between_buffers(plan, size, calls);
    plan.model_count = 2;
    const double both = time_between_buffers(plan, size, calls);
    printf("calls of %.0f ms with a lane left out, against alone: %.3fx\n",
           alone / calls / MILLISECOND, alone / both);
    ENSURE(alone / both >= 0.99, "retrials cost too much");
}

/* It is left out in the middle of the first call, with slices of its own still on their way. */
static void a_slow_worker_leaves_the_rest_to_be_written_in_place(void)
{
    engine_plan plan = {
        {worker_of(USUAL_SPEED), processor_of(5 * USUAL_SPEED)}, 2, .policy = "together"};
    plan.models[1].card = 1;
    open_engine(&plan, true);
    fwy_buffer *output;
    ENSURE_OK(fwy_buffer_open(&output));
    time_call(TEXT_SIZE, output);
    fwy_buffer_close(output);
    fwy_engine_close(common.engine);
    const uint64_t staged = plan.models[1].devices[0].bytes_staged;
    printf("staged by the processor: %.0f MiB\n", (double)staged / MIB);
    ENSURE(plan.models[0].devices[0].bytes_done > 0 && staged < TEXT_SIZE / 2,
           "the rest of the job was staged");
}

static void a_worker_that_was_slow_rejoins_its_team(void)
{
    engine_plan plan = {
        {worker_of(USUAL_SPEED), worker_of(USUAL_SPEED / 10)}, 2, .policy = "together"};
    plan.models[1].card = 1;
    open_engine(&plan, true);
    const double before = time_call(TEXT_SIZE / 2, NULL);
    plan.models[1].speed = USUAL_SPEED;
    for (int call = 0; call < 12; call++)
        time_call(TEXT_SIZE, NULL);
    const double after = time_call(TEXT_SIZE / 2, NULL);
    fwy_engine_close(common.engine);
    printf("once a slow worker has recovered: %.2fx\n", before / after);
    ENSURE(before / after >= 1.8, "it stays left out");
}

/* In MiB. */
static double staging_for(uint32_t caller_count)
{
    engine_plan plan = {{worker_of(USUAL_SPEED)}, 1};
    open_engine(&plan, true);
    files_reset_peak();
    uint64_t sizes[MOST_CALLERS];
    uint32_t callers[MOST_CALLERS];
    for (uint32_t i = 0; i < caller_count; i++) {
        sizes[i] = MIB;
        callers[i] = fiber_start(APPLICATION, "caller", call_in_background, &sizes[i]);
    }
    for (uint32_t i = 0; i < caller_count; i++)
        fiber_join(callers[i]);
    fwy_engine_close(common.engine);
    return (double)files_peak() / MIB;
}

static void staging_does_not_grow_with_callers(void)
{
    const double few = staging_for(MOST_CALLERS / 4);
    const double many = staging_for(MOST_CALLERS);
    printf("staging memory: %.0f MiB for %d callers, and %.0f MiB for %d\n", few, MOST_CALLERS / 4,
           many, MOST_CALLERS);
    ENSURE(few > 0 && many <= 1.1 * few, "staging memory grows with the callers");
}

static void the_processor_works_while_a_device_starts(void)
{
    engine_plan plan = {{worker_of(10 * USUAL_SPEED), processor_of(USUAL_SPEED)}, 2};
    plan.models[0].floor = MIB;
    plan.models[0].start_time = 300 * MILLISECOND;
    open_engine(&plan, false);
    const uint64_t ready = fiber_time() + plan.models[0].start_time;
    time_call(TEXT_SIZE, NULL);
    fwy_engine_close(common.engine);
    const device_history *const device = &plan.models[0].devices[0];
    const device_history *const processor = &plan.models[1].devices[0];
    printf("hand-over: %.0f MiB on the processor, then %.0f MiB on the device\n",
           (double)processor->bytes_done / MIB, (double)device->bytes_done / MIB);
    ENSURE(processor->bytes_done >= USUAL_SPEED / 4, "the processor did not work meanwhile");
    ENSURE(device->bytes_done > 0 && processor->last_job_at <= ready + 25 * MILLISECOND,
           "the processor did not hand over");
}

int main(int argc, char **argv)
{
    chance.is_traced = argc > 1 && strcmp(argv[1], "--trace") == 0;
    setlinebuf(stdout);
    fibers_begin(0, 0);
    common.text = heap_allocate(TEXT_SIZE);
    ENSURE_OK(fwy_rules_open_list(&(fwy_rule){"ab", 2, "ba", 2}, 1, NULL, &common.rule));

    a_small_call_waits_for_one_slice(USUAL_SPEED);
    a_small_call_waits_for_one_slice(4 * USUAL_SPEED);
    eight_devices_share_a_job();
    static const uint64_t ratios[] = {1, 3, 10, 100};
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        const uint64_t fast = 2 * USUAL_SPEED;
        together_is_no_slower(worker_of(fast), processor_of(fast / ratios[i]));
        together_is_no_slower(worker_of(fast / ratios[i]), processor_of(fast));
        together_is_no_slower(worker_of(fast / ratios[i]), worker_of(fast));
    }
    a_worker_that_needs_large_slices_gets_them();
    retrials_cost_little();
    a_slow_worker_leaves_the_rest_to_be_written_in_place();
    a_worker_that_was_slow_rejoins_its_team();
    staging_does_not_grow_with_callers();
    the_processor_works_while_a_device_starts();

    fwy_rules_close(common.rule);
    free(common.text);
    return 0;
}
