/* The frame round the two plugins that compute on the CPU. */
#ifndef FALLWAY_COMMON_CPU_BACKEND_H
#define FALLWAY_COMMON_CPU_BACKEND_H

#include <pthread.h>

#include "common/job.h"

typedef struct cpu_backend {
    ComputeBackend table;
    const fwy_host *host;
    const struct cpu_plugin *plugin;
    pthread_mutex_t lock;
    pthread_cond_t build_ended;
    struct derived *derived;
} cpu_backend;

/* Jobs run on several threads at once. */
typedef struct cpu_operation {
    fwy_job_status (*run)(cpu_backend *self, const fwy_job *job, fwy_job_result *result);
    uint32_t variants;
} cpu_operation;

typedef struct cpu_plugin {
    const char *name;
    const char *api;
    const char *cpu_features;
    const cpu_operation *operations[FWY_MAX_SLOTS];
} cpu_plugin;

fwy_job_status cpu_backend_open(const cpu_plugin *plugin, const fwy_host *host,
                                ComputeBackend **backend, fwy_reason *reason);

/* How to make a backend's own tables from prepared memory. They must not point into it. */
typedef struct cpu_derivation {
    void *(*build)(const void *prepared, uint64_t size); /* NULL if memory runs out */
    void (*destroy)(void *tables);
    /* In place of `build`, for cpu_derive_watched. It also returns NULL once it is cancelled. */
    void *(*build_watched)(const void *prepared, build_watch *watch);
} cpu_derivation;

/* The tables for a span of prepared memory: built on first use, shared by all threads, and kept
 * until the host drops that memory. NULL if memory runs out. One job builds them, and others that
 * need them wait for it. */
void *cpu_derive(cpu_backend *self, const fwy_span *prepared, const cpu_derivation *how);

/* The same, but it returns NULL as soon as `watch` is cancelled. What was built so far is dropped,
 * and the next job starts afresh. */
void *cpu_derive_watched(cpu_backend *self, const fwy_span *prepared, const cpu_derivation *how,
                         build_watch *watch);

#endif
