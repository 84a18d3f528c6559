/* What the dispatcher keeps about a backend. */
#ifndef FALLWAY_DISPATCH_RECORD_H
#define FALLWAY_DISPATCH_RECORD_H

#include "backend/backend.h"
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

typedef enum health_verdict {
    HEALTH_UNCHECKED,
    HEALTH_FAILED,
    HEALTH_PASSED
} health_verdict;

/* What goes with a backend's name, whatever its settings, for the life of the engine. */
typedef struct backend_account {
    backend_history history;
    char name[BACKEND_NAME_SIZE];
    _Atomic uint64_t last_worked;
    _Atomic uint64_t relied_at; /* when it last gave unchecked answers to a call that succeeded */
    _Atomic health_verdict health; /* of the latest check */
    backend_counters counters[COPY_COUNTERS + 1];
} backend_account;

/* The records of a section's devices are an array. */
typedef struct backend_record {
    backend backend;
    uint64_t bit; /* in a call's masks: that of its account, or 0 for the checker */
    recheck_account rechecks[OPERATION_COUNT];
    speed speeds[OPERATION_COUNT][KNOWN_VARIANTS];
    _Atomic uint32_t tests_under_way[OPERATION_COUNT]; /* on other threads; a bit a variant */
    struct costs *costs;                               /* under the backend's lock */
} backend_record;

static inline backend_record *record_of(const backend *listed)
{
    return (backend_record *)listed;
}

static inline backend_account *account_for(const backend *listed)
{
    return (backend_account *)listed->history;
}

static inline backend_counters *counters_of(const backend *listed, size_t operation)
{
    return &account_for(listed)->counters[operation];
}

/* The first device of the backend's section. */
static inline const backend *section_of(const backend *device)
{
    return &(record_of(device) - device->settings->device_index)->backend;
}

/* Device `index` of the section that begins with `first`, or NULL past the last. */
static inline backend *section_device(const backend *first, size_t index)
{
    return index <= first->settings->other_device_count ? &record_of(first)[index].backend : NULL;
}

/*
 * Under `device = all` a section has a backend for every device that there could be. How many there
 * are is found by trying: device k is tried once device k / 2 has been found, so that eight devices
 * start in four steps.
 */
static inline bool section_may_have(const backend *device)
{
    const int index = device->settings->device_index;
    return index == 0 || record_of(device)[index / 2 - index].backend.is_present;
}

/* Whether the backend is one of those, and has been tried in vain. */
static inline bool section_lacks(const backend *device)
{
    return device->settings->device_index > 0 && device->state == FWY_BACKEND_UNAVAILABLE &&
           !device->is_present;
}

#endif
