/* Fails each of the host's requests to the system in turn, on the way from a tensor to a tensor. A
 * call may then fail for lack of memory, but may not be wrong, leak, or spoil the engine. The
 * stand-in driver aborts if any device memory is left at the end. */
#include <unistd.h>

#include "support/refusals.h"
#include "tensors/trial.h"

static fwy_rules *rules;

static fwy_status run_steps(const tensor_trial *self, fwy_managed_tensor **result)
{
    fwy_status status = take_in_packed(self);
    if (status == FWY_OK)
        status = decompress(self);
    if (status == FWY_OK)
        status =
            fwy_replace(self->engine, rules, fwy_from_buffer(self->text), NULL, self->text, NULL);
    return status == FWY_OK ? make_tensor(self, fwy_from_buffer(self->text), result) : status;
}

static void assert_is_fair(const tensor_trial *self, fwy_status status, fwy_managed_tensor *result,
                           bool has_refused)
{
    if (status == FWY_OK) {
        assert_tensor_holds(self, &result->tensor, tigers, sizeof tigers);
        result->deleter(result);
    } else {
        assert_status(status, FWY_NO_MEMORY);
        assert_true(has_refused);
        assert_null(result);
    }
}

/* Returns whether that request was ever made. */
static bool run_with_refusal(int64_t request)
{
    tensor_trial self = open_trial("", "fallway.threads=1");
    aim_at_card(&self);
    fwy_managed_tensor *result = NULL;
    refusals_plan(request, false);
    fwy_status status = run_steps(&self, &result);
    const bool has_refused = refusals_end();
    assert_is_fair(&self, status, result, has_refused);
    status = run_steps(&self, &result);
    assert_is_fair(&self, status, result, false);
    close_trial(&self);
    return has_refused;
}

static void a_chain_survives_any_refusal(void **state)
{
    (void)state;
    const size_t descriptors = count_descriptors(getpid());
    int64_t request = 1;
    while (run_with_refusal(request))
        request++;
    assert_true(request > 30);
    assert_int_equal(count_descriptors(getpid()), descriptors);
}

/* A result in the backend's own memory leaves it through a block. */
static void a_hand_over_survives_any_refusal(void **state)
{
    (void)state;
    int64_t request = 0;
    for (bool has_refused = true; has_refused;) {
        const tensor_trial self = open_trial("", NULL);
        assert_ok(take_in(&self));
        assert_ok(replace(&self, "cat", "tiger"));
        fwy_managed_tensor *result;
        refusals_plan(++request, true);
        const fwy_status status = make_tensor(&self, fwy_from_buffer(self.text), &result);
        has_refused = refusals_end();
        assert_is_fair(&self, status, result, has_refused);
        assert_gives(&self, tigers, sizeof tigers);
        close_trial(&self);
    }
    assert_true(request > 2);
}

static void opening_a_card_fails_cleanly(void **state)
{
    (void)state;
    int64_t request = 0;
    for (bool has_refused = true; has_refused;) {
        fwy_engine *const engine = test_engine_on("reference", NULL);
        fwy_buffer *buffer;
        refusals_plan(++request, false);
        const fwy_status status = fwy_buffer_open_on_device(engine, FWY_DEVICE_CUDA, 0, &buffer);
        has_refused = refusals_end();
        assert_status(status, has_refused ? FWY_NO_MEMORY : FWY_OK);
        assert_int_equal(buffer == NULL, has_refused);
        fwy_buffer_close(buffer);
        fwy_engine_close(engine);
    }
    assert_true(request > 3);
}

int main(int argc, char **argv)
{
    trials_start(argc, argv);
    assert_ok(fwy_rules_open_list(&(fwy_rule){"cat", 3, "tiger", 5}, 1, NULL, &rules));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_survives_any_refusal),
        cmocka_unit_test(a_hand_over_survives_any_refusal),
        cmocka_unit_test(opening_a_card_fails_cleanly),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    fwy_rules_close(rules);
    return test_finish(failures);
}
