/* What an operator can ask of an engine. */
#include "engine/info.h"

#include <stdio.h>

#include "base/options.h"
#include "dispatch/engine.h"
#include "engine/counters.h"
#include "engine/operations.h"

const char *fwy_backend_state_name(fwy_backend_state state)
{
    static const char *const names[] = {
        [FWY_BACKEND_IDLE] = "idle",
        [FWY_BACKEND_RUNNING] = "running",
        [FWY_BACKEND_UNAVAILABLE] = "unavailable",
        [FWY_BACKEND_RESTING] = "resting",
        [FWY_BACKEND_RETIRED] = "retired",
    };
    return (size_t)state < COUNT_OF(names) ? names[state] : NULL;
}

size_t fwy_engine_backend_count(const fwy_engine *engine)
{
    size_t count = 0;
    for (const lineup *listed = engine ? engine->lineup : NULL;
         listed && lineup_backend_at(listed, count);)
        count++;
    return count;
}

const char *fwy_engine_config_file(const fwy_engine *engine)
{
    return engine ? engine_settings(engine)->file : NULL;
}

const char *fwy_engine_plugin_folder(const fwy_engine *engine, size_t index)
{
    const settings *const configured = engine ? engine_settings(engine) : NULL;
    return configured && index < configured->plugin_folder_count ? configured->plugin_folders[index]
                                                                 : NULL;
}

fwy_status fwy_engine_list_settings(const fwy_engine *engine, fwy_setting_visit_fn *visit,
                                    void *context)
{
    REQUIRE(engine && visit);
    settings_list(engine_settings(engine), visit, context);
    return FWY_OK;
}

/* Starts the backend, and asks it afresh, since free memory changes. */
static fwy_status start_and_ask(backend *asked, call *call)
{
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    session *entered;
    const fwy_status status = backend_enter(asked, call->progress, &entered, &why_not);
    if (status != FWY_OK)
        return fallback_is_set(&why_not) ? FWY_OK : status;

    exchange question;
    exchange_init(&question, REQUEST_INFO);
    if (queue_ask(entered, call->progress, &question) == FWY_JOB_OK) {
        monitor_lock(&asked->monitor);
        asked->description.device = question.reply.description.device;
        monitor_unlock(&asked->monitor);
    }
    backend_leave(entered, &why_not);
    return FWY_OK;
}

static void add_ability(fwy_backend_info *info, const char *name, const char *variant)
{
    const size_t used = strlen(info->abilities);
    snprintf(info->abilities + used, sizeof info->abilities - used, "%s%s%s%s", used ? " " : "",
             name, variant ? ":" : "", variant ? variant : "");
}

static void copy_description(fwy_backend_info *info, const device_description *found)
{
    COPY_TEXT(info->device, found->device.device);
    COPY_TEXT(info->vendor, found->device.vendor);
    COPY_TEXT(info->api, found->device.api);
    COPY_TEXT(info->driver_version, found->device.driver_version);
    COPY_TEXT(info->cpu_features, found->device.cpu_features);
    info->total_memory = found->device.total_memory;
    info->free_memory = found->device.free_memory;
    for (fwy_operation operation = 0; operation < OPERATION_COUNT; operation++) {
        const char *const *const names = operations[operation]->variant_names;
        for (uint32_t variant = 0; names && names[variant]; variant++)
            if (found->device.variants[operation] & FWY_VARIANT_BIT(variant))
                add_ability(info, fwy_operation_name(operation), names[variant]);
    }
    if (found->has_resident)
        add_ability(info, "resident", NULL);
    if (found->device.flags & FWY_BACKEND_CONCURRENT)
        add_ability(info, "concurrent", NULL);
}

static fwy_status describe(call *call, backend *asked, bool start, fwy_backend_info *info)
{
    backend *device;
    for (size_t i = 0; start && (device = section_device(asked, i)); i++)
        if (section_may_have(device))
            TRY(start_and_ask(device, call));

    *info = (fwy_backend_info){.isolated = asked->settings->isolated,
                               .required = asked->settings->is_required};
    COPY_TEXT(info->name, asked->settings->name);
    monitor_lock(&asked->monitor);
    info->state = asked->state;
    info->worker_pid = asked->session ? asked->session->worker_pid : 0;
    info->probed = asked->probes > 0 || fallback_is_set(&asked->why);
    info->available = info->probed && !fallback_is_set(&asked->why);
    if (fallback_is_set(&asked->why)) {
        COPY_TEXT(info->reason, asked->why.reason.message);
        COPY_TEXT(info->remedy, asked->why.reason.remedy);
    } else if (!info->probed) {
        COPY_TEXT(info->reason, "it has not been probed yet");
    }
    COPY_TEXT(info->plugin_file, asked->plugin_file);
    copy_description(info, &asked->description);
    monitor_unlock(&asked->monitor);
    return FWY_OK;
}

fwy_status fwy_engine_backend_info(fwy_engine *engine, size_t index, bool start,
                                   fwy_backend_info *info)
{
    REQUIRE(info);
    backend *asked;
    TRY(engine_find_backend(engine, index, &asked));
    call call;
    TRY(call_begin(&call, engine, NULL));
    fwy_backend_info whole;
    TRY(describe(&call, asked, start, &whole));
    return RESULT_WRITE(info, &whole);
}

fwy_status info_gather(call *call, bool start, bytes *statuses)
{
    backend *each;
    for (size_t i = 0; (each = lineup_backend_at(call->lineup, i)); i++) {
        backend_status status;
        TRY(describe(call, each, start, &status.info));
        status.health = account_for(each)->health;
        status.total = counters_read_total(each);
        for (fwy_operation operation = 0; operation < OPERATION_COUNT; operation++)
            status.by_operation[operation] = counters_read(each, operation);
        TRY(bytes_append(statuses, &status, sizeof status));
    }
    return FWY_OK;
}

fwy_status info_check_plugins(const settings *configured)
{
    for (size_t i = 0; i < configured->backend_count; i++)
        if (settings_check_plugin(configured, &configured->backends[i]) != FWY_OK)
            return fail_within(FWY_BAD_CONFIG, "[%s]", configured->backends[i].name);
    return FWY_OK;
}

fwy_status info_check_options(call *call, backend *asked)
{
    TRY(start_and_ask(asked, call));
    monitor_lock(&asked->monitor);
    const fwy_status status =
        asked->has_bad_setting
            ? fail(FWY_BAD_CONFIG, "[%s]: %s", asked->settings->name, asked->why.reason.message)
            : FWY_OK;
    monitor_unlock(&asked->monitor);
    return status;
}

fwy_status fwy_engine_check(fwy_engine *engine)
{
    call call;
    TRY(call_begin(&call, engine, NULL));
    TRY(info_check_plugins(call_settings(&call)));
    for (size_t i = 0; i < call_settings(&call)->backend_count; i++)
        TRY(info_check_options(&call, call.lineup->backends[i]));
    return FWY_OK;
}
