#include "dispatch/engine.h"

#include <stdlib.h>

#include "base/options.h"
#include "dispatch/costs.h"
#include "os/fork.h"

const char *fwy_version(void)
{
    return FALLWAY_VERSION;
}

/* A backend may never be started, if all jobs are below its floor, so its probe cannot be left to
 * find this. */
static void log_unfit_plugins(const fwy_engine *self)
{
    for (size_t i = 0; i < self->settings.backend_count; i++) {
        const backend_settings *const listed = &self->settings.backends[i];
        if (log_wants(&self->logger, FWY_LOG_ERROR) &&
            settings_check_plugin(&self->settings, listed) != FWY_OK)
            log_event(&self->logger,
                      (log_fields){FWY_LOG_ERROR, "bad_setting", listed->name,
                                   .reason = fwy_error_message()},
                      "%s is skipped: %s", listed->name, fwy_error_message());
    }
}

fwy_status fwy_engine_open(const fwy_engine_options *options, fwy_engine **engine)
{
    REQUIRE(engine);
    *engine = NULL;
    fwy_engine_options given;
    TRY(OPTIONS_READ(&given, options));
    settings loaded;
    TRY(settings_load(options, &loaded));
    fwy_engine *const self = calloc(1, sizeof *self + loaded.device_count * sizeof *self->backends);
    if (!self) {
        settings_free(&loaded);
        return fail_no_memory();
    }

    self->settings = loaded;
    self->logger = (logger){loaded.log_level, loaded.logs_json, given.log, given.log_record,
                            given.log_context};
    self->references = 1;
    self->generation = fork_generation();
    pool_init(&self->pool, loaded.threads);
    runners_init(&self->runners);
    self->services = (backend_services){&self->settings, &self->logger, &self->pool};
    self->checker_settings = (backend_settings){.name = REFERENCE_PLUGIN};
    self->checker_settings.plugin = self->checker_settings.name;
    backend_init(&self->checker.backend, &self->services, &self->checker_settings);
    for (size_t i = 0; i < loaded.device_count; i++) {
        backend_init(&self->backends[i].backend, &self->services, &self->settings.backends[i]);
        self->backends[i].bit = UINT64_C(1) << i;
    }
    log_unfit_plugins(self);
    *engine = self;
    return FWY_OK;
}

bool engine_may_have_device(const fwy_engine *self, const backend *candidate)
{
    const backend_settings *const own = candidate->settings;
    return own->device_index == 0 || self->backends[own->found_after].backend.is_present;
}

bool engine_lacks_device(const backend *candidate)
{
    return candidate->settings->device_index > 0 && candidate->state == FWY_BACKEND_UNAVAILABLE &&
           !candidate->is_present;
}

backend *engine_device_of(const fwy_engine *self, backend *first, size_t index)
{
    if (index == 0 || index > first->settings->other_device_count)
        return index == 0 ? first : NULL;
    return (backend *)&self->backends[first->settings->other_devices + index - 1].backend;
}

bool engine_knows_available(backend *candidate)
{
    if (candidate->state == FWY_BACKEND_RUNNING)
        return true;
    monitor_lock(&candidate->monitor);
    const bool is_available = candidate->probes > 0 && !fallback_is_set(&candidate->why);
    monitor_unlock(&candidate->monitor);
    return is_available;
}

backend *engine_backend_at(const fwy_engine *self, size_t index)
{
    for (size_t i = 0; self && i < self->settings.device_count; i++) {
        const backend *const each = &self->backends[i].backend;
        if ((each->settings->device_index == 0 || each->is_present) && index-- == 0)
            return (backend *)each;
    }
    return NULL;
}

fwy_status engine_find_backend(const fwy_engine *self, size_t index, backend **found)
{
    if (!self)
        return fail(FWY_BAD_ARGUMENT, "the engine is NULL");
    *found = engine_backend_at(self, index);
    return *found ? FWY_OK : fail(FWY_BAD_ARGUMENT, "there is no backend at index %zu", index);
}

fwy_status engine_check_trust(const fwy_engine *self, uint64_t backends)
{
    for (uint64_t left = backends; left; left &= left - 1) {
        const backend *const used = &self->backends[__builtin_ctzll(left)].backend;
        if (used->state == FWY_BACKEND_RETIRED)
            return fail(FWY_WRONG_ANSWER,
                        "%s gave a wrong answer, so the results that it had already delivered "
                        "cannot be trusted; do the job again without it",
                        used->settings->name);
    }
    return FWY_OK;
}

fwy_engine *engine_retain(fwy_engine *self)
{
    self->references++;
    return self;
}

static void adopt(void *engine)
{
    fwy_engine *const self = engine;
    pool_init(&self->pool, self->settings.threads);
    runners_init(&self->runners);
    backend_adopt(&self->checker.backend);
    for (size_t i = 0; i < self->settings.device_count; i++) {
        backend_adopt(&self->backends[i].backend);
        memset(self->backends[i].tests_under_way, 0, sizeof self->backends[i].tests_under_way);
    }
}

void engine_follow_fork(fwy_engine *self)
{
    fork_adopt(&self->generation, adopt, self);
}

void fwy_engine_close(fwy_engine *engine)
{
    if (!engine || --engine->references > 0)
        return;
    engine_follow_fork(engine);
    runners_destroy(&engine->runners);
    cards_free(&engine->cards);
    for (size_t i = 0; i < engine->settings.device_count; i++) {
        backend_destroy(&engine->backends[i].backend);
        costs_free(&engine->backends[i].backend);
    }
    backend_destroy(&engine->checker.backend);
    pool_destroy(&engine->pool);
    settings_free(&engine->settings);
    free(engine);
}
