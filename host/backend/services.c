#include "backend/services.h"

#include <stdio.h>

#include "support/util.h"

static _Thread_local job_watch *served_here;

static const plugin_services *services_of(const fwy_host *host)
{
    return CONTAINER_OF(host, plugin_services, table);
}

static void serve_log(const fwy_host *host, fwy_plugin_log_level level, const char *message)
{
    const plugin_setup *const setup = &services_of(host)->setup;
    log_event(setup->logger, (log_fields){(fwy_log_level)level, "plugin", setup->name}, "%s: %s",
              setup->name, message);
}

static const char *serve_setting(const fwy_host *host, const char *key)
{
    const plugin_services *const self = services_of(host);
    if (self->probing && strcmp(key, "device") == 0)
        self->probing->chooses_device = true;
    if (self->probing && is_plugin_option(key)) {
        char *const options = self->probing->options;
        const size_t used = strlen(options);
        snprintf(options + used, sizeof self->probing->options - used, "%s ", key);
    }
    for (size_t i = 0; i < self->setup.setting_count; i++)
        if (strcasecmp(self->setup.settings[i].key, key) == 0)
            return self->setup.settings[i].value;
    return NULL;
}

static void serve_parallel_for(const fwy_host *host, uint64_t count, fwy_loop_body *body,
                               void *context)
{
    pool_waiter *const waiter =
        served_here && served_here->waiter.tick ? &served_here->waiter : NULL;
    pool_run(services_of(host)->setup.pool, count, body, context, waiter);
}

/* Only a change counts as a sign of life: a plugin that repeats itself is getting nowhere. */
static void serve_progress(const fwy_job *job, uint64_t done, uint64_t total)
{
    heartbeat *const signs = ((job_watch *)job->host_context)->heartbeat;
    if (signs->done == done && signs->total == total)
        return;
    atomic_store_explicit(&signs->done, done, memory_order_relaxed);
    atomic_store_explicit(&signs->total, total, memory_order_relaxed);
    atomic_store_explicit(&signs->has_beaten, true, memory_order_relaxed);
}

static bool serve_cancelled(const fwy_job *job)
{
    job_watch *const watch = job->host_context;
    if (watch->waiter.tick && watch == served_here)
        watch->waiter.tick(&watch->waiter);
    return watch->heartbeat->is_cancelled;
}

static void serve_preparing(const fwy_job *job, bool is_preparing)
{
    job_watch *const watch = job->host_context;
    if (atomic_exchange(&watch->heartbeat->is_preparing, is_preparing) == is_preparing)
        return;
    watch->heartbeat->has_beaten = true;
    watch->time_preparing += is_preparing ? -clock_now() : clock_now();
}

static void *serve_cache_load(const fwy_host *host, const fwy_cache_key *key, size_t *size)
{
    return cache_load(&services_of(host)->setup.cache, key, size);
}

static void serve_cache_store(const fwy_host *host, const fwy_cache_key *key, const void *data,
                              size_t size)
{
    cache_store(&services_of(host)->setup.cache, key, data, size);
}

void services_init(plugin_services *self, const plugin_setup *setup)
{
    self->setup = *setup;
    self->table = (fwy_host){
        .struct_size = sizeof self->table,
        .abi_major = FWY_ABI_MAJOR,
        .abi_minor = FWY_ABI_MINOR,
        .threads = setup->pool->threads,
        .log = serve_log,
        .setting = serve_setting,
        .parallel_for = serve_parallel_for,
        .progress = serve_progress,
        .cancelled = serve_cancelled,
        .preparing = serve_preparing,
        .cache_load = serve_cache_load,
        .cache_store = serve_cache_store,
    };
}

job_watch *services_enter_job(const fwy_job *job)
{
    job_watch *const outer = served_here;
    served_here = job->host_context;
    return outer;
}

void services_leave_job(const fwy_job *job, job_watch *outer)
{
    served_here = outer;
    serve_preparing(job, false);
}
