/* Two sections on one real device share a job, and one of them is killed in the middle of it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"
#include "support/util.h"

#define UNIT "a cat, "
#define REPLACED_UNIT "a tiger, "
#define UNITS 1000000

typedef struct checker {
    uint64_t offset;
    pid_t victim;
} checker;

static bool check_and_kill(void *context, const void *data, size_t size)
{
    checker *const self = context;
    for (size_t i = 0; i < size; i++)
        if (((const char *)data)[i] != REPLACED_UNIT[self->offset++ % strlen(REPLACED_UNIT)])
            return false;
    if (self->victim && self->offset > UNITS) {
        kill(self->victim, SIGKILL);
        self->victim = 0;
    }
    return true;
}

static void the_survivor_finishes_the_job(void **state)
{
    (void)state;
    char plugin[64];
    snprintf(plugin, sizeof plugin, "victim.plugin=%s", test_backend());
    /* The victim is listed first, so that it is offered a slice even when both are idle. */
    char both[64];
    snprintf(both, sizeof both, "replace.backends=victim,%s", test_backend());
    char isolated[64];
    snprintf(isolated, sizeof isolated, "%s.isolation=process", test_backend());
    fwy_engine_close(test_engine(NULL)); /* which skips the test if there is no such device */
    const fwy_engine_options options = {
        sizeof options, "",
        .settings =
            SETTINGS(plugin, both, isolated, "fallway.backends=victim", "fallway.policy=together",
                     "fallway.slice_size=128K", "replace.min_work=0", "victim.isolation=process",
                     "opencl.device_type=any", "opencl.min_vram=0", "victim.device_type=any",
                     "victim.min_vram=0")};
    fwy_engine *engine;
    assert_ok(fwy_engine_open(&options, &engine));
    const fwy_warm_options replacing = {sizeof replacing, 1 << FWY_OPERATION_REPLACE};
    assert_ok(fwy_engine_warm(engine, &replacing, NULL));
    fwy_backend_info victim = {.struct_size = sizeof victim};
    assert_ok(fwy_engine_backend_info(engine, 0, false, &victim));
    assert_int_equal(victim.state, FWY_BACKEND_RUNNING);

    char *const text = malloc(UNITS * strlen(UNIT) + 1);
    assert_non_null(text);
    for (size_t i = 0; i < UNITS; i++)
        memcpy(text + i * strlen(UNIT), UNIT, sizeof UNIT);
    fwy_rules *rules;
    fwy_buffer *sink;
    checker seen = {.victim = victim.worker_pid};
    assert_ok(fwy_rules_open_list(&(fwy_rule){"cat", 3, "tiger", 5}, 1, NULL, &rules));
    assert_ok(fwy_buffer_open_sink(check_and_kill, &seen, &sink));
    assert_ok(fwy_replace(engine, rules, fwy_from_memory(text, strlen(text)), NULL, sink, NULL));
    assert_int_equal(seen.offset, UNITS * strlen(REPLACED_UNIT));

    const fwy_backend_counters killed = test_counters(engine, 0);
    const fwy_backend_counters survivor = test_counters(engine, 1);
    assert_int_equal(killed.fallbacks[FWY_OUTCOME_FAILED], 1);
    assert_in_range(killed.bytes_in, 1, survivor.bytes_in);
    assert_int_equal(killed.bytes_in + survivor.bytes_in, strlen(text));
    fwy_buffer_close(sink);
    fwy_rules_close(rules);
    fwy_engine_close(engine);
    free(text);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_survivor_finishes_the_job)};
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
