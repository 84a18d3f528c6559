/* What the host offers a plugin: the functions behind fwy_host. */
#ifndef FALLWAY_BACKEND_SERVICES_H
#define FALLWAY_BACKEND_SERVICES_H

#include <string.h>

#include "backend/request.h"
#include "base/log.h"
#include "base/pool.h"
#include "cache/cache.h"
#include "config/settings.h"

/* What it points to must outlast the plugin; `file` only its probe. */
typedef struct plugin_setup {
    const char *name;
    const char *file;
    const plugin_setting *settings;
    size_t setting_count;
    cache_place cache;
    pool *pool;
    const logger *logger;
} plugin_setup;

typedef struct plugin_services {
    fwy_host table;
    plugin_setup setup;
    device_description *probing; /* where to note the options asked for, until the probe ends */
} plugin_services;

void services_init(plugin_services *self, const plugin_setup *setup);

/* Who follows a job: its fwy_job.host_context. The waiter's tick, if any, runs on the serving
 * thread whenever the plugin looks for cancellation there. */
typedef struct job_watch {
    pool_waiter waiter;
    heartbeat *heartbeat;
    _Atomic uint64_t time_preparing;
} job_watch;

/* These bracket a job on the thread that serves it. The first returns what the second needs. */
job_watch *services_enter_job(const fwy_job *job);
void services_leave_job(const fwy_job *job, job_watch *outer);

/* Whether a setting is the plugin's own, and not one that the host knows too. */
static inline bool is_plugin_option(const char *key)
{
    static const char prefix[] = "option.";
    return strncmp(key, prefix, sizeof prefix - 1) == 0;
}

#endif
