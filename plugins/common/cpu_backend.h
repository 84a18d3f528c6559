/* The frame round the two plugins that compute on the CPU. */
#ifndef FALLWAY_COMMON_CPU_BACKEND_H
#define FALLWAY_COMMON_CPU_BACKEND_H

#include <pthread.h>

#include "common/build_progress.h"
#include "common/job.h"

typedef struct cpu_backend {
    ComputeBackend table;
    const fwy_host *host;
    const struct cpu_plugin *plugin;
    pthread_mutex_t lock;
    pthread_cond_t build_ended;
    struct cached_tables *cache;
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
    /* NULL if memory runs out or the build is cancelled. */
    void *(*build)(const void *prepared, build_progress *progress);
    void (*destroy)(void *tables);
} cpu_derivation;

/* The tables for one of the job's inputs, which is prepared memory. They are built on first use,
 * shared by all threads, and kept until the host drops that memory. One job builds them, and others
 * that need them wait for it. If the job is cancelled or memory runs out, it returns NULL and sets
 * *failure; the next job then starts afresh. */
void *cpu_derive(cpu_backend *self, const fwy_job *job, uint32_t input, const cpu_derivation *how,
                 fwy_job_status *failure);

#endif
