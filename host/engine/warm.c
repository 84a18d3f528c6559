/* Getting backends ready before the first request. */
#include "base/options.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "dispatch/self_test.h"
#include "engine/operations.h"

/* Has the devices work on it side by side, and returns whether any of them is running. */
static fwy_status warm_section(call *call, backend *first, const operation_class *operation,
                               uint32_t variant, bool *is_running)
{
    backend *device;
    for (size_t i = 0; (device = section_device(first, i)); i++) {
        backend *other;
        for (size_t later = i + 1; (other = section_device(first, later)); later++)
            if (section_may_have(other) && !self_test_is_settled(other, operation, variant))
                self_test_begin(call->engine, other, operation, variant);
        while (self_test_is_under_way(device, operation, variant)) {
            TRY(progress_check(call->progress));
            clock_sleep(MILLISECOND);
        }
        if (section_may_have(device))
            TRY(self_test_warm(call, device, operation, variant));
        *is_running |= device->state == FWY_BACKEND_RUNNING;
    }
    return FWY_OK;
}

/* Under `priority`, a backend that is behind one with a floor gets only the jobs below that floor.
 */
static fwy_status warm_variant(call *call, const operation_class *operation, uint32_t variant)
{
    const operation_settings *const listed = &call_settings(call)->operations[operation->id];
    uint64_t unclaimed = UINT64_MAX;
    for (size_t i = 0; i < listed->order_count; i++) {
        backend *const section = call->lineup->backends[listed->order[i]];
        const uint64_t floor = section->settings->min_work[operation->id];
        if (floor >= unclaimed && (listed->policy == POLICY_PRIORITY || section->is_reference))
            continue;
        bool is_running = false;
        TRY(warm_section(call, section, operation, variant, &is_running));
        if (is_running && backend_offers(section, operation->id, variant))
            unclaimed = min_u64(unclaimed, floor);
    }
    return FWY_OK;
}

static fwy_status warm(call *call, const call_frame *given)
{
    const uint64_t all = (1 << OPERATION_COUNT) - 1;
    fwy_warm_options options;
    TRY(OPTIONS_READ(&options, given->options));
    TRY(options_check_flags(options.operations, all));
    for (uint32_t id = 0; id < OPERATION_COUNT; id++)
        if ((options.operations ? options.operations : all) >> id & 1)
            for (uint32_t variant = 0; operations[id]->variant_names[variant]; variant++)
                if (*operations[id]->variant_names[variant]) /* some numbers are not in use */
                    TRY(warm_variant(call, operations[id], variant));
    return FWY_OK;
}

fwy_status fwy_engine_warm(fwy_engine *engine, const fwy_warm_options *options,
                           const fwy_call *call)
{
    return FRAME_RUN(warm, engine, .options = options, .user = call, .has_no_output = true);
}
