#ifndef FALLWAY_DISPATCH_ENGINE_H
#define FALLWAY_DISPATCH_ENGINE_H

#include "backend/backend.h"

typedef struct backend_counters {
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes_in;
    _Atomic uint64_t bytes_out;
    _Atomic uint64_t bytes_uploaded;
    _Atomic uint64_t bytes_downloaded;
    _Atomic uint64_t nanoseconds;
    _Atomic uint64_t fallbacks[FWY_OUTCOME_NOTE];
} backend_counters;

/* What rechecking has cost so far, in nanoseconds. */
typedef struct recheck_account {
    _Atomic uint64_t working;
    _Atomic uint64_t rechecking;
    _Atomic double cost_per_work; /* in the latest sample; 0 before the first */
    atomic_bool has_led;          /* the slice that goes before the next sample has been run */
} recheck_account;

/* A backend, and what the dispatcher keeps about it. */
typedef struct backend_record {
    backend backend;
    uint32_t bit; /* in a call's masks; 0 for the checker */
    backend_counters counters;
    recheck_account rechecks[OPERATION_COUNT];
    struct costs *costs; /* under the backend's lock */
} backend_record;

static inline backend_record *record_of(const backend *listed)
{
    return (backend_record *)listed;
}

struct fwy_engine {
    settings settings;
    logger logger;
    pool pool;
    backend_services services;
    _Atomic uint32_t references;
    _Atomic uint32_t generation;
    _Atomic uint32_t relied_on; /* as in a call, over the calls that have succeeded */

    /* The reference plugin in this process, listed or not, to settle doubts about answers. */
    backend_settings checker_settings;
    backend_record checker;

    /* Under policy = fastest, the backend that did each operation's latest job. */
    _Atomic(backend *) incumbents[OPERATION_COUNT];

    backend_record backends[]; /* as in the settings */
};

/* Keeps the engine open until a matching fwy_engine_close. */
fwy_engine *engine_retain(fwy_engine *self);

/* Comes before any other use: in a forked child, the engine starts afresh. */
void engine_follow_fork(fwy_engine *self);

#endif
