#include "dispatch/engine.h"

#include <stdlib.h>

#include "base/options.h"
#include "config/sources.h"
#include "os/fork.h"

const char *fwy_version(void)
{
    return FALLWAY_VERSION;
}

/* A backend may never be started, if all jobs are below its floor, so its probe cannot be left to
 * find this. */
static void log_unfit_plugins(const logger *log, const settings *configured)
{
    for (size_t i = 0; i < configured->backend_count && log_wants(log, FWY_LOG_ERROR); i++) {
        const backend_settings *const listed = &configured->backends[i];
        if (settings_check_plugin(configured, listed) == FWY_OK)
            continue;
        const log_fields fields = {FWY_LOG_ERROR, "bad_setting", listed->name,
                                   .reason = fwy_error_message()};
        log_event(log, fields, "%s is skipped: %s", fields.backend, fields.reason);
    }
}

static void init_threads(fwy_engine *self, uint32_t threads)
{
    pool_init(&self->pool, threads);
    runners_init(&self->runners);
    self->reloading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static fwy_status open_first_lineup(fwy_engine *self, const fwy_engine_options *given,
                                    lineup **first)
{
    TRY(sources_copy(given, &self->sources));
    settings loaded;
    TRY(settings_load(given, &loaded));
    return lineup_open(self, &loaded, NULL, first);
}

fwy_status fwy_engine_open(const fwy_engine_options *options, fwy_engine **engine)
{
    REQUIRE(engine);
    *engine = NULL;
    fwy_engine_options given;
    TRY(OPTIONS_READ(&given, options));
    given.struct_size = sizeof given; /* settings_load reads this copy as options again */
    fwy_engine *const self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    lineup *first;
    const fwy_status status = open_first_lineup(self, &given, &first);
    if (status != FWY_OK) {
        free(self->sources);
        free(self);
        return status;
    }

    self->logger = (logger){
        .write = given.log, .write_record = given.log_record, .context = given.log_context};
    self->references = 1;
    self->generation = fork_generation();
    init_threads(self, first->settings.threads);
    engine_switch_to(self, first);
    log_unfit_plugins(&self->logger, &first->settings);
    *engine = self;
    return FWY_OK;
}

void engine_switch_to(fwy_engine *self, lineup *next)
{
    self->logger.level = next->settings.log_level;
    self->logger.is_json = next->settings.logs_json;
    self->lineup = next;
    lineup_take_over(next);
}

fwy_status engine_find_backend(const fwy_engine *self, size_t index, backend **found)
{
    if (!self)
        return fail(FWY_BAD_ARGUMENT, "the engine is NULL");
    *found = lineup_backend_at(self->lineup, index);
    return *found ? FWY_OK : fail(FWY_BAD_ARGUMENT, "there is no backend at index %zu", index);
}

fwy_status engine_check_trust(const fwy_engine *self, uint64_t backends)
{
    for (uint64_t left = backends; left; left &= left - 1) {
        const backend_account *const used = &self->accounts[__builtin_ctzll(left)];
        if (used->history.is_retired)
            return fail(FWY_WRONG_ANSWER,
                        "%s gave a wrong answer, so the results that it had already delivered "
                        "cannot be trusted; do the job again without it",
                        used->name);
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
    init_threads(self, self->pool.threads);
    for (lineup *each = self->lineup; each; each = each->previous)
        lineup_adopt(each);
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
    for (lineup *previous, *each = engine->lineup; each; each = previous) {
        previous = each->previous;
        lineup_close(each);
    }
    pool_destroy(&engine->pool);
    free(engine->sources);
    free(engine);
}
