#ifndef FALLWAY_DISPATCH_ENGINE_H
#define FALLWAY_DISPATCH_ENGINE_H

#include "backend/backend.h"
#include "base/runners.h"
#include "dispatch/cards.h"
#include "dispatch/speed.h"

/* Variants beyond these share what is learnt with an earlier one. */
#define KNOWN_VARIANTS 12

typedef struct backend_counters {
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes_in;
    _Atomic uint64_t bytes_out;
    _Atomic uint64_t bytes_uploaded;
    _Atomic uint64_t bytes_downloaded;
    _Atomic uint64_t nanoseconds;
    _Atomic uint64_t fallbacks[FWY_OUTCOME_NOTE];
    _Atomic uint64_t cancels;
    _Atomic uint64_t rechecks;
    _Atomic uint64_t wrong_answers;
} backend_counters;

/* Counters go by operation, with one more set for copies of resident data. */
#define COPY_COUNTERS OPERATION_COUNT

/* What rechecking has cost so far, in nanoseconds. */
typedef struct recheck_account {
    _Atomic uint64_t working;
    _Atomic uint64_t rechecking;
    _Atomic double cost_per_work; /* in the latest sample; 0 before the first */
} recheck_account;

/* A backend, and what the dispatcher keeps about it. */
typedef struct backend_record {
    backend backend;
    uint64_t bit;               /* in a call's masks; 0 for the checker */
    _Atomic uint64_t relied_at; /* when it last gave unchecked answers to a call that succeeded */
    backend_counters counters[COPY_COUNTERS + 1];
    recheck_account rechecks[OPERATION_COUNT];
    speed speeds[OPERATION_COUNT][KNOWN_VARIANTS];
    _Atomic uint32_t tests_under_way[OPERATION_COUNT]; /* on other threads; a bit a variant */
    struct costs *costs;                               /* under the backend's lock */
} backend_record;

static inline backend_record *record_of(const backend *listed)
{
    return (backend_record *)listed;
}

static inline backend_counters *counters_of(const backend *listed, size_t operation)
{
    return &record_of(listed)->counters[operation];
}

struct fwy_engine {
    settings settings;
    logger logger;
    pool pool;
    runners runners;
    speed copy_speed; /* of the pool */
    backend_services services;
    card_list cards;
    _Atomic uint32_t references;
    _Atomic uint32_t generation;

    /* The reference plugin in this process, listed or not, to settle doubts about answers. */
    backend_settings checker_settings;
    backend_record checker;

    /* Under policy = fastest, the backend that did each operation's latest job. */
    _Atomic(backend *) incumbents[OPERATION_COUNT];

    backend_record backends[]; /* as in the settings */
};

/*
 * Under `device = all` a section has a backend for every device that there could be. How many there
 * are is found by trying: device k is tried once device k / 2 has been found, so that eight devices
 * start in four steps.
 */
bool engine_may_have_device(const fwy_engine *self, const backend *candidate);

/* Whether the backend is one of those, and has been tried in vain. */
bool engine_lacks_device(const backend *candidate);

/* Device `index` of the section that begins with `first`, or NULL past the last. */
backend *engine_device_of(const fwy_engine *self, backend *first, size_t index);

/* Whether its latest probe found it fit for use, and it has not failed since. */
bool engine_knows_available(backend *candidate);

/* The backends that an operator sees: those listed, then the further devices that have been found.
 * NULL past the last. */
backend *engine_backend_at(const fwy_engine *self, size_t index);

/* The same for an index that a caller gave. */
fwy_status engine_find_backend(const fwy_engine *self, size_t index, backend **found);

/* Fails with FWY_WRONG_ANSWER if any backend in the mask is retired. */
fwy_status engine_check_trust(const fwy_engine *self, uint64_t backends);

/* Keeps the engine open until a matching fwy_engine_close. */
fwy_engine *engine_retain(fwy_engine *self);

/* Comes before any other use: in a forked child, the engine starts afresh. */
void engine_follow_fork(fwy_engine *self);

#endif
