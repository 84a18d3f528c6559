/* Reading the settings again. The new lineup is tried before any call can see it, since only a
 * plugin knows whether its options are good. */
#include <stdlib.h>

#include "base/options.h"
#include "config/sources.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "engine/info.h"

static fwy_status probe_lineup(call *call, const lineup *tried, bool is_new)
{
    TRY(info_check_plugins(&tried->settings));
    backend_allow_probe(tried->checker);
    for (size_t i = 0; i < tried->settings.device_count; i++) {
        backend *const each = tried->backends[i];
        const bool is_due = backend_allow_probe(each) || (is_new && lineup_made(tried, each));
        if (is_due && section_may_have(each))
            TRY(info_check_options(call, each));
    }
    return progress_check(call->progress);
}

static fwy_status read_and_switch(call *call, const fwy_engine_options *sources)
{
    fwy_engine *const engine = call->engine;
    lineup *const current = engine->lineup;
    settings loaded;
    TRY(settings_load_again(sources, &current->settings, &loaded));
    if (settings_are_equal(&loaded, &current->settings)) {
        settings_free(&loaded);
        return probe_lineup(call, current, false);
    }

    const size_t account_count = engine->account_count;
    lineup *next = NULL;
    fwy_status status = lineup_open(engine, &loaded, current, &next);
    if (status == FWY_OK)
        status = probe_lineup(call, next, true);
    if (status == FWY_OK) {
        engine_switch_to(engine, next);
        return FWY_OK;
    }
    if (next)
        lineup_close(next);
    engine->account_count = account_count;
    return status;
}

static fwy_status reload_from(call *call, const fwy_reload_options *options)
{
    fwy_engine *const engine = call->engine;
    fwy_engine_options wanted = *engine->sources;
    if (options->config_file)
        wanted.config_file = options->config_file;
    if (options->backends)
        wanted.backends = *options->backends ? options->backends : NULL;
    if (options->settings)
        wanted.settings = options->settings;
    fwy_engine_options *sources;
    TRY(sources_copy(&wanted, &sources));
    const fwy_status status = read_and_switch(call, sources);
    fwy_engine_options *const unused = status == FWY_OK ? engine->sources : sources;
    if (status == FWY_OK)
        engine->sources = sources;
    free(unused);
    return status;
}

static void log_outcome(const logger *log, fwy_status status)
{
    if (status == FWY_OK)
        log_event(log, (log_fields){FWY_LOG_INFO, "reloaded"}, "the settings were reloaded");
    else
        log_event(log, (log_fields){FWY_LOG_WARN, "not_reloaded", .reason = fwy_error_message()},
                  "the old settings stay in force: %s", fwy_error_message());
}

static fwy_status reload(call *call, const call_frame *given)
{
    fwy_reload_options options;
    TRY(OPTIONS_READ(&options, given->options));
    while (!mutex_lock_within(&call->engine->reloading, TICK))
        TRY(progress_check(call->progress));
    const fwy_status status = reload_from(call, &options);
    pthread_mutex_unlock(&call->engine->reloading);
    log_outcome(&call->engine->logger, status);
    return status;
}

fwy_status fwy_engine_reload(fwy_engine *engine, const fwy_reload_options *options,
                             const fwy_call *call)
{
    return FRAME_RUN(reload, engine, .options = options, .user = call, .has_no_output = true);
}
