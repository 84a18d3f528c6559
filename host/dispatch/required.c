#include "dispatch/required.h"

#include "dispatch/lanes.h"

fwy_status required_fail(const backend *unusable, const fallback *why)
{
    return fail(FWY_NO_BACKEND, "%s is required, but unusable (%s: %s)", unusable->settings->name,
                fwy_outcome_name(why->outcome), why->reason.message);
}

static fwy_status try_device(call *call, backend *device, fallback *why_not)
{
    if (backend_is_available(device))
        return FWY_OK;
    session *entered;
    TRY(backend_enter(device, call->progress, &entered, why_not));
    backend_leave(entered, why_not);
    return FWY_OK;
}

static fwy_status check_section(task_run *run, backend *first)
{
    call *const call = run->call;
    const fallback *why = &run->fallback;
    fallback why_first;
    backend *device;
    for (size_t i = 0; (device = section_device(first, i)); i++) {
        if (run->lost_backends & record_of(device)->bit || !section_may_have(device))
            continue;
        fallback why_not;
        why_not.outcome = FWY_OUTCOME_RAN;
        const fwy_status status = try_device(call, device, &why_not);
        if (!fallback_is_set(&why_not))
            return status;
        if (i == 0) {
            why_first = why_not;
            why = &why_first;
        }
    }
    if (why == &why_first)
        lanes_record_fallback(call, run->task->operation->id, first, why);
    call_root(call)->lacks_required = true;
    return required_fail(first, why);
}

fwy_status required_check(task_run *run)
{
    const uint32_t all = call_settings(run->call)->operations[run->task->operation->id].required;
    for (uint32_t left = all; left; left &= left - 1)
        TRY(check_section(run, run->call->lineup->backends[__builtin_ctz(left)]));
    return FWY_OK;
}
