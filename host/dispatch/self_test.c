#include "dispatch/self_test.h"

#include <stdlib.h>

#include "dispatch/engine.h"
#include "support/util.h"

static bool is_offered(const session *tested, const operation_class *operation, uint32_t variant)
{
    return tested->description.device.variants[operation->id] & FWY_VARIANT_BIT(variant);
}

static bool has_passed(const session *tested, const operation_class *operation, uint32_t variant)
{
    return tested->proven_variants[operation->id] & FWY_VARIANT_BIT(variant);
}

static fwy_status run_test(call *parent, session *tested, const operation_class *operation,
                           uint32_t variant, bool is_judged, fallback *why_not)
{
    call trial = call_within(parent);
    trial.only = tested->backend;
    trial.fallback = why_not;
    bool is_right = false;
    const fwy_status status = operation->self_test(&trial, variant, &is_right);
    if (status != FWY_BAD_INPUT && status != FWY_OUTPUT_FULL)
        TRY(status);
    if ((status != FWY_OK || !is_right) && is_judged) {
        counters_of(tested->backend, operation->id)->wrong_answers++;
        return fallback_for_wrong_answer(why_not, "the known-answer test");
    }
    tested->proven_variants[operation->id] |= FWY_VARIANT_BIT(variant);
    return FWY_OK;
}

fwy_status self_test_require(call *call, session *tested, const operation_class *operation,
                             uint32_t variant, fallback *why_not)
{
    if (!is_offered(tested, operation, variant))
        return fallback_set(why_not, FWY_OUTCOME_DECLINED, "it does not offer %s:%s",
                            operation->name, operation->variant_names[variant]);
    if (call->only || !tested->settings->has_self_test || has_passed(tested, operation, variant))
        return FWY_OK;
    return run_test(call, tested, operation, variant, true, why_not);
}

fwy_status self_test_repeat(call *call, session *tested, const operation_class *operation,
                            fallback *why_not)
{
    for (uint32_t variant = 0; operation->variant_names[variant]; variant++)
        if (*operation->variant_names[variant] && is_offered(tested, operation, variant))
            return run_test(call, tested, operation, variant, true, why_not);
    return fallback_set(why_not, FWY_OUTCOME_DECLINED, "it does not offer %s", operation->name);
}

fwy_status self_test_warm(call *call, backend *tested, const operation_class *operation,
                          uint32_t variant)
{
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    session *entered;
    fwy_status status = backend_enter(tested, call->progress, &entered, &why_not);
    if (entered && is_offered(entered, operation, variant) &&
        !has_passed(entered, operation, variant))
        status =
            run_test(call, entered, operation, variant, entered->settings->has_self_test, &why_not);
    if (entered)
        backend_leave(entered, &why_not);
    return fallback_is_set(&why_not) ? FWY_OK : status;
}

bool self_test_is_settled(backend *tested, const operation_class *operation, uint32_t variant)
{
    session *const entered = backend_enter_if_running(tested);
    if (!entered)
        return backend_is_barred(tested);
    const bool is_settled =
        !is_offered(entered, operation, variant) || has_passed(entered, operation, variant);
    session_leave(entered);
    return is_settled;
}

/* ---- On another thread ---------------------------------------------------------------------- */

typedef struct background_test {
    runner_job job;
    fwy_engine *engine;
    backend *tested;
    const operation_class *operation;
    uint32_t variant;
} background_test;

static _Atomic uint32_t *tests_under_way(const backend *tested, const operation_class *operation)
{
    return &record_of(tested)->tests_under_way[operation->id];
}

static void run_in_background(runner_job *job)
{
    background_test *const self = CONTAINER_OF(job, background_test, job);
    call warming;
    if (call_begin(&warming, self->engine, NULL) == FWY_OK) {
        warming.progress->stop = &self->engine->runners.is_closing;
        if (progress_check(warming.progress) == FWY_OK)
            self_test_warm(&warming, self->tested, self->operation, self->variant);
    }
    *tests_under_way(self->tested, self->operation) &= ~FWY_VARIANT_BIT(self->variant);
    free(self);
}

bool self_test_begin(fwy_engine *engine, backend *tested, const operation_class *operation,
                     uint32_t variant)
{
    const uint32_t bit = FWY_VARIANT_BIT(variant);
    if (atomic_fetch_or(tests_under_way(tested, operation), bit) & bit)
        return true;
    background_test *const self = malloc(sizeof *self);
    if (self) {
        *self = (background_test){{run_in_background}, engine, tested, operation, variant};
        if (runners_post_urgent(&engine->runners, &self->job))
            return true;
    }
    free(self);
    *tests_under_way(tested, operation) &= ~bit;
    return false;
}

bool self_test_is_under_way(const backend *tested, const operation_class *operation,
                            uint32_t variant)
{
    return *tests_under_way(tested, operation) & FWY_VARIANT_BIT(variant);
}
