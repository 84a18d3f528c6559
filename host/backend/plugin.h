/* A plugin loaded into this process, be it the application or a worker. This is the one place that
 * calls into plugins. */
#ifndef FALLWAY_BACKEND_PLUGIN_H
#define FALLWAY_BACKEND_PLUGIN_H

#include "backend/services.h"

typedef struct plugin plugin;

/* Loads and probes. Returns NULL unless answer->status is FWY_JOB_OK. */
plugin *plugin_open(const plugin_setup *setup, reply *answer);

void plugin_serve(plugin *self, const request *asked, job_watch *watch, reply *answer);

/* Has it drop every copy and pin of that memory. */
void plugin_forget(plugin *self, uint64_t identity);

void plugin_close(plugin *self);

#endif
