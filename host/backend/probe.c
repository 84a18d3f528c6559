#include "backend/probe.h"

#include <stdio.h>

#include "support/util.h"

#define MOST_OPTIONS 64

static fwy_status reject_setting(const backend *probed, probe *found, fallback *why_not)
{
    found->has_bad_setting = true;
    const log_fields fields = {FWY_LOG_ERROR, "bad_setting", probed->settings->name,
                               .reason = why_not->reason.message};
    log_event(probed->services->logger, fields, "%s is skipped: %s", fields.backend, fields.reason);
    return FWY_NO_BACKEND;
}

/* Only the plugin knows its own options: they are the ones that it asked for. */
static bool has_unknown_option(const backend_settings *given, device_description asked,
                               fallback *why_not)
{
    const char *known[MOST_OPTIONS];
    size_t known_count = 0;
    char *rest = asked.options;
    while (known_count < MOST_OPTIONS && rest && *rest)
        known[known_count++] = strsep(&rest, " ");

    for (size_t i = 0; i < given->plugin_setting_count; i++) {
        const plugin_setting *const setting = &given->plugin_settings[i];
        const char *const nearest = nearest_name(setting->key, known, known_count);
        if (!is_plugin_option(setting->key) || (nearest && strcasecmp(nearest, setting->key) == 0))
            continue;
        fallback_set(why_not, FWY_OUTCOME_UNAVAILABLE, "%s: the plugin has no %s%s%s",
                     setting->origin, setting->key, nearest ? "; the nearest is " : "",
                     nearest ? nearest : "");
        return true;
    }
    return false;
}

static fwy_status judge(const backend *probed, progress *caller, const reply *answer, probe *found,
                        fallback *why_not)
{
    const fwy_job_status status = answer->status;
    if (status == FWY_JOB_CANCELLED)
        TRY(progress_check(caller));
    if (status == FWY_JOB_BAD_INPUT) {
        *why_not = (fallback){.outcome = FWY_OUTCOME_UNAVAILABLE, .reason = answer->result.reason};
        return reject_setting(probed, found, why_not);
    }
    /* A card that another process has filled may be free later, so that is a failure too. */
    if (status != FWY_JOB_OK && status != FWY_JOB_DECLINED)
        return fallback_for_status(why_not, FWY_JOB_FAILED, &answer->result.reason);
    if (answer->description.was_probed &&
        has_unknown_option(probed->settings, answer->description, why_not))
        return reject_setting(probed, found, why_not);
    if (status == FWY_JOB_DECLINED) {
        *why_not = (fallback){.outcome = FWY_OUTCOME_UNAVAILABLE, .reason = answer->result.reason};
        return FWY_NO_BACKEND;
    }

    const uint64_t memory = answer->description.device.total_memory;
    if (memory == 0 || memory >= probed->settings->min_vram)
        return FWY_OK;
    fallback_set(why_not, FWY_OUTCOME_LOW_VRAM, "its device has %.0f MiB, and min_vram is %.0f MiB",
                 (double)memory / MIB, (double)probed->settings->min_vram / MIB);
    snprintf(why_not->reason.remedy, sizeof why_not->reason.remedy, "lower min_vram in [%s]",
             probed->settings->name);
    return FWY_NO_BACKEND;
}

fwy_status probe_backend(backend *probed, progress *caller, probe *found, fallback *why_not)
{
    const backend_services *const services = probed->services;
    const backend_settings *const own = probed->settings;
    *found = (probe){0};
    const fwy_status search = settings_find_plugin(services->settings, own->plugin,
                                                   found->plugin_file, sizeof found->plugin_file);
    if (search != FWY_OK)
        found->plugin_file[0] = '\0';
    if (search == FWY_NO_BACKEND) {
        fallback_set(why_not, FWY_OUTCOME_UNAVAILABLE, "%s", fwy_error_message());
        COPY_TEXT(why_not->reason.remedy, "install the plugin, or add its folder to plugin_path");
    }
    TRY(search);

    const plugin_setup setup = {
        .name = own->name,
        .file = found->plugin_file,
        .settings = own->plugin_settings,
        .setting_count = own->plugin_setting_count,
        .cache = {services->settings->cache_dir, services->settings->cache_size},
        .pool = services->pool,
        .logger = services->logger,
    };
    reply answer;
    session *const opened = session_open(
        caller, own, &setup, own->isolated ? services->settings->worker_program : NULL, &answer);
    found->description = answer.description;

    const fwy_status status = judge(probed, caller, &answer, found, why_not);
    if (opened && status == FWY_OK) {
        opened->backend = probed;
        found->session = opened;
        log_event(services->logger, (log_fields){FWY_LOG_INFO, "started", own->name},
                  "%s started on %s", own->name, answer.description.device.device);
    } else if (opened) {
        session_end(opened, NULL);
        session_stop_worker(opened);
        session_release(opened);
    } else if (fallback_is_set(why_not)) {
        const log_fields fields = {FWY_LOG_INFO, "not_started", own->name,
                                   .reason = why_not->reason.message};
        log_event(services->logger, fields, "%s did not start: %s", fields.backend, fields.reason);
    }
    return status;
}
