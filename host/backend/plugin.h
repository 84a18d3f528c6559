/* A plugin loaded into this process, be it the application or a worker. This is the one place that
 * calls into plugins, and the one that they call back. */
#ifndef FALLWAY_BACKEND_PLUGIN_H
#define FALLWAY_BACKEND_PLUGIN_H

#include <string.h>

#include "backend/request.h"
#include "base/log.h"
#include "base/pool.h"
#include "cache/cache.h"
#include "config/settings.h"

typedef struct plugin plugin;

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

/* Who follows a request. The waiter's tick, if any, runs on the serving thread whenever the plugin
 * looks for cancellation there. */
typedef struct plugin_watch {
    pool_waiter waiter;
    pulse *pulse;
    uint64_t serial;
    _Atomic uint64_t time_preparing;
} plugin_watch;

/* Whether a setting is the plugin's own, and not one that the host knows too. */
static inline bool is_plugin_option(const char *key)
{
    static const char prefix[] = "option.";
    return strncmp(key, prefix, sizeof prefix - 1) == 0;
}

/* Loads and probes. Returns NULL unless answer->status is FWY_JOB_OK. */
plugin *plugin_open(const plugin_setup *setup, reply *answer);

void plugin_serve(plugin *self, const request *asked, plugin_watch *watch, reply *answer);

void plugin_close(plugin *self);

/* Makes a reply that says only this. */
void reply_refuse(reply *self, fwy_job_status status, const char *format, ...) PRINTF_LIKE(3);

/* Makes a reply from a plugin safe to read: a known status, and strings that end. */
void reply_distrust(reply *self, bool has_description);

#endif
