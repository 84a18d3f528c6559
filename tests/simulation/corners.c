/* Corners that a seed reaches once in thousands. Which seed that is changes with every change to
 * the library, so here each is set up on purpose. */
#include "device.h"

#define TEXT_SIZE (8 * KIB)
#define CALL_COUNT 3

static struct {
    char text[TEXT_SIZE];
    fwy_rules *rule;
    fwy_engine *engine;
} common;

static const device_model usual_worker = {1, MIB, .memory = GIB, .is_isolated = true,
                                          .has_resident = true};

static void open_engine(engine_plan *plan)
{
    chance_begin(1, "test-simulation-corners --trace");
    fibers_begin(0, 0);
    plan->lists_reference = true;
    common.engine = plan_open_engine(plan);
}

static fwy_status replace_text(fwy_buffer *output, const fwy_call *call)
{
    return fwy_replace(common.engine, common.rule, fwy_from_memory(common.text, TEXT_SIZE), NULL,
                       output, call);
}

static void *warm(void *operation)
{
    const fwy_warm_options options = {sizeof options, 1 << *(fwy_operation *)operation};
    ENSURE_OK(fwy_engine_warm(common.engine, &options, NULL));
    return NULL;
}

/* Those that may lie do so in the self-test of another operation, on another thread. */
static void expose_liars(void)
{
    chance.odds[MISHAP_LIE] = 1;
    fiber_join(
        fiber_start(APPLICATION, "warmer", warm, &(fwy_operation){FWY_OPERATION_DECOMPRESS}));
}

/* The last of a team has a second slice staged, which is no reason to try the first again. */
static void a_full_device_is_given_up(void)
{
    engine_plan plan = {{usual_worker, usual_worker}, 2, .policy = "together", .slice_size = KIB};
    plan.skips_self_tests = true;
    plan.models[0].memory = 1;
    plan.models[1].count = 0;
    open_engine(&plan);
    warm(&(fwy_operation){FWY_OPERATION_REPLACE});
    fwy_buffer *output;
    ENSURE_OK(fwy_buffer_open(&output));
    ENSURE_OK(replace_text(output, &(fwy_call){sizeof(fwy_call), .deadline = fwy_now() + SECOND}));
    fwy_buffer_close(output);
    fwy_engine_close(common.engine);
}

static void a_call_that_waits_for_a_thread_can_be_cancelled(void)
{
    engine_plan plan = {{{1, TEXT_SIZE}}, 1, .skips_self_tests = true};
    open_engine(&plan);
    machine_limit_threads(fiber_count() + 2);
    fwy_buffer *outputs[CALL_COUNT];
    fwy_future *futures[CALL_COUNT];
    for (size_t i = 0; i < CALL_COUNT; i++) {
        ENSURE_OK(fwy_buffer_open(&outputs[i]));
        ENSURE_OK(replace_text(outputs[i], &(fwy_call){sizeof(fwy_call), .future = &futures[i]}));
    }
    for (size_t i = CALL_COUNT; i-- > 0;) {
        fwy_future_cancel(futures[i]);
        ENSURE(fwy_future_wait(futures[i], 100 * MILLISECOND), "a cancelled call goes on waiting");
        fwy_future_close(futures[i]);
        fwy_buffer_close(outputs[i]);
    }
    machine_limit_threads(UINT32_MAX);
    fwy_engine_close(common.engine);
}

static bool fail_once_liars_are_known(void *writes, const void *data, size_t size)
{
    (void)data, (void)size;
    expose_liars();
    return ++*(unsigned *)writes > 1;
}

static void a_sink_that_failed_gets_no_more(void)
{
    engine_plan plan = {{usual_worker}, 1};
    plan.models[0].may_lie = true;
    open_engine(&plan);
    unsigned writes = 0;
    fwy_buffer *sink;
    ENSURE_OK(fwy_buffer_open_sink(fail_once_liars_are_known, &writes, &sink));
    ENSURE(replace_text(sink, NULL) == FWY_IO_ERROR && writes == 1, "the call was run again");
    ENSURE(plan.models[0].devices[0].retired_at, "the liar was not caught");
    fwy_buffer_close(sink);
    fwy_engine_close(common.engine);
}

static void a_buffer_that_a_liar_rebuilt_is_refused(void)
{
    engine_plan plan = {{usual_worker, usual_worker}, 2, .policy = "together"};
    plan.restart_delay = 60000;
    plan.models[0].is_faulty = true;
    plan.models[1].may_lie = true;
    open_engine(&plan);
    warm(&(fwy_operation){FWY_OPERATION_REPLACE});
    fwy_buffer *resident;
    ENSURE_OK(fwy_buffer_open_resident(common.engine, &resident));
    ENSURE_OK(replace_text(resident, NULL));

    const void *data;
    chance.odds[MISHAP_CRASH] = chance.odds[MISHAP_LIE] = 1;
    ENSURE_OK(fwy_buffer_view(resident, &data, NULL));
    ENSURE(memcmp(data, common.text, TEXT_SIZE) != 0, "the liar did not rebuild it");
    expose_liars();
    ENSURE(fwy_buffer_view(resident, &data, NULL) == FWY_WRONG_ANSWER, "it is still trusted");

    ENSURE_OK(replace_text(resident, NULL));
    ENSURE_OK(fwy_buffer_view(resident, &data, NULL));
    ENSURE(memcmp(data, common.text, TEXT_SIZE) == 0, "it cannot be written again");
    fwy_buffer_close(resident);
    fwy_engine_close(common.engine);
}

int main(int argc, char **argv)
{
    chance.is_traced = argc > 1 && strcmp(argv[1], "--trace") == 0;
    fibers_begin(0, 0);
    ENSURE_OK(fwy_rules_open_list(&(fwy_rule){"ab", 2, "ba", 2}, 1, NULL, &common.rule));
    a_full_device_is_given_up();
    a_call_that_waits_for_a_thread_can_be_cancelled();
    a_sink_that_failed_gets_no_more();
    a_buffer_that_a_liar_rebuilt_is_refused();
    fwy_rules_close(common.rule);
    return 0;
}
