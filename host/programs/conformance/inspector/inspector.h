/* The inspector's backend; see ledger.h. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_INSPECTOR_H
#define FALLWAY_PROGRAMS_CONFORMANCE_INSPECTOR_INSPECTOR_H

#include <pthread.h>

#include "programs/conformance/inspector/watch.h"

typedef struct inspector {
    ComputeBackend table;
    watching_host host;
    ledger *ledger;
    int ledger_file;

    ComputeBackend *plugin;
    ComputeBackend slots; /* a copy, in which those that an older plugin lacks are NULL */
    const fwy_retain_table *retain;
    const fwy_resident_table *resident;
    ComputeBackend *reference;
    const fwy_retain_table *reference_retain;

    /* The host keeps the slices of a backend that takes one job at a time short, so such a plugin
     * would never meet a huge job. The inspector is concurrent, and keeps order itself. */
    bool is_concurrent;
    pthread_mutex_t turn;
    pthread_mutex_t evidence_lock;
} inspector;

/* Runs a job on the plugin, as the ledger orders, and enters what it does. */
fwy_job_status inspector_run(inspector *self, fwy_slot slot, const fwy_job *job,
                             fwy_job_result *result);

#endif
