/* A reload with each of its requests to the system refused in turn. */
#include "support/refusals.h"
#include "support/support.h"

static void a_refusal_leaves_one_lineup_or_the_other(void **state)
{
    (void)state;
    const fwy_engine_options options = {sizeof options, "", "reference",
                                        SETTINGS("fallway.log=off")};
    const fwy_reload_options more = {
        sizeof more, .backends = "mine,reference",
        .settings = SETTINGS("fallway.log=off", "mine.plugin=reference", "mine.isolation=process",
                             "fallway.cache_size=1M", "reference.restart_delay=0")};
    int64_t request = 0;
    for (bool is_refused = true; is_refused;) {
        fwy_engine *engine;
        assert_ok(fwy_engine_open(&options, &engine));
        refusals_plan(++request, false);
        const fwy_status status = fwy_engine_reload(engine, &more, NULL);
        is_refused = refusals_end();
        assert_true(status == FWY_OK || (status == FWY_NO_MEMORY && is_refused));
        assert_int_equal(fwy_engine_backend_count(engine), status == FWY_OK ? 2 : 1);
        assert_ok(fwy_engine_health(
            engine, &(fwy_health_options){sizeof(fwy_health_options), "reference"}, NULL));
        fwy_engine_close(engine);
    }
    assert_true(request > 10);
}

int main(int argc, char **argv)
{
    test_start(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_refusal_leaves_one_lineup_or_the_other)};
    return test_finish(cmocka_run_group_tests(tests, NULL, NULL));
}
