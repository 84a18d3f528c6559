/* Finding out whether backends work, by giving them jobs with known answers. */
#include "base/options.h"
#include "config/given.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "dispatch/report.h"
#include "dispatch/required.h"
#include "dispatch/self_test.h"
#include "engine/operations.h"

typedef struct health_check {
    call *call;
    uint32_t served; /* a bit for each operation that some backend got right */

    /* The first required one that failed, and why. */
    const backend *failed;
    fallback why;
} health_check;

static bool lists(const settings *configured, fwy_operation operation, size_t section)
{
    const operation_settings *const listed = &configured->operations[operation];
    return memchr(listed->order, (int)section, listed->order_count);
}

static bool offers(backend *device, fwy_operation operation)
{
    const char *const *const names = operations[operation]->variant_names;
    for (uint32_t variant = 0; names[variant]; variant++)
        if (*names[variant] && backend_offers(device, operation, variant))
            return true;
    return false;
}

/* A backend's failure is left in *why_not, and is not this function's. */
static fwy_status test_operation(call *call, backend *device, fwy_operation operation,
                                 fallback *why_not)
{
    session *entered;
    fwy_status status = backend_enter(device, call->progress, &entered, why_not);
    const uint64_t start = clock_now();
    if (entered) {
        status = self_test_repeat(call, entered, operations[operation], why_not);
        if (status == FWY_OK)
            report_add(call->report,
                       &(fwy_report_entry){device->settings->name, operation, FWY_OUTCOME_RAN,
                                           entered->description.device.device,
                                           .seconds = (double)(clock_now() - start) / SECOND});
        backend_leave(entered, why_not);
    }
    if (fallback_is_set(why_not) && !section_lacks(device))
        report_add(call->report, &(fwy_report_entry){device->settings->name, operation,
                                                     why_not->outcome, why_not->reason.message});
    return fallback_is_set(why_not) ? FWY_OK : status;
}

/* A backend need not offer every operation, but it must get right all that it offers, and one at
 * least. */
static fwy_status test_device(health_check *self, size_t section, backend *device, bool is_required)
{
    uint32_t served = 0;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    bool has_failed = false;
    for (fwy_operation operation = 0; operation < OPERATION_COUNT && !has_failed; operation++) {
        if (!lists(call_settings(self->call), operation, section))
            continue;
        why_not.outcome = FWY_OUTCOME_RAN;
        TRY(test_operation(self->call, device, operation, &why_not));
        served |= (uint32_t)!fallback_is_set(&why_not) << operation;
        has_failed = fallback_is_set(&why_not) &&
                     (why_not.outcome != FWY_OUTCOME_DECLINED || offers(device, operation));
    }
    if (!has_failed)
        self->served |= served;
    if (!has_failed && !served && !fallback_is_set(&why_not))
        fallback_set(&why_not, FWY_OUTCOME_PASSED_OVER, "no operation lists it");
    const bool has_passed = served && !has_failed;
    account_for(device)->health = has_passed ? HEALTH_PASSED : HEALTH_FAILED;
    if (!has_passed && is_required && !self->failed && !section_lacks(device)) {
        self->failed = device;
        self->why = why_not;
    }
    return FWY_OK;
}

/* A known backend that the settings leave out is what the check is there to find. Any other name is
 * more likely a slip. */
static fwy_status check_listed(const settings *configured, const char *name, bool is_known)
{
    const char *listed[MAX_BACKENDS];
    for (size_t i = 0; i < configured->backend_count; i++) {
        listed[i] = configured->backends[i].name;
        if (strcmp(listed[i], name) == 0)
            return FWY_OK;
    }
    if (is_known)
        return fail(FWY_NO_BACKEND, "%s is required, but is not among the listed backends", name);
    return fail(FWY_BAD_ARGUMENT, "no listed backend is called \"%s\"; did you mean \"%s\"?", name,
                nearest_name(name, listed, configured->backend_count));
}

static fwy_status read_names(const settings *configured, const char *text, name_list *names)
{
    if (parse_names(text, names) != FWY_OK)
        return fail_within(FWY_BAD_ARGUMENT, "require");
    for (size_t i = 0; i < names->count; i++)
        TRY(check_listed(configured, names->names[i], bundled_plugin(names->names[i])));
    return FWY_OK;
}

static fwy_status check_required_are_listed(const settings *configured)
{
    FOR_EACH_GIVEN (each, &configured->given)
        if (each == given_settings_get(&configured->given, each->section, SETTING_REQUIRED) &&
            each->number)
            TRY(check_listed(configured, each->section, true));
    return FWY_OK;
}

static fwy_status check_health(call *call, const call_frame *given)
{
    fwy_health_options options;
    TRY(OPTIONS_READ(&options, given->options));
    const settings *const configured = call_settings(call);
    name_list named = {0};
    if (options.require)
        TRY(read_names(configured, options.require, &named));
    TRY(check_required_are_listed(configured));

    health_check self = {call};
    for (size_t section = 0; section < configured->backend_count; section++) {
        backend *const first = call->lineup->backends[section];
        const bool is_required = first->settings->is_required ||
                                 name_list_find(&named, first->settings->name) < named.count;
        backend *device;
        for (size_t i = 0; (device = section_device(first, i)); i++)
            if ((is_required || !options.require) && section_may_have(device))
                TRY(test_device(&self, section, device, is_required));
    }
    if (self.failed)
        return required_fail(self.failed, &self.why);
    for (fwy_operation operation = 0; !options.require && operation < OPERATION_COUNT; operation++)
        if (!(self.served >> operation & 1))
            return fail(FWY_NO_BACKEND, "no listed backend can %s", fwy_operation_name(operation));
    return FWY_OK;
}

fwy_status fwy_engine_health(fwy_engine *engine, const fwy_health_options *options,
                             const fwy_call *call)
{
    return FRAME_RUN(check_health, engine, .options = options, .user = call, .has_no_output = true);
}
