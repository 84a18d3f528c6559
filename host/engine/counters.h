/* Reading a backend's counters, and their names in JSON and for Prometheus. */
#ifndef FALLWAY_ENGINE_COUNTERS_H
#define FALLWAY_ENGINE_COUNTERS_H

#include "backend/backend.h"

typedef struct counter_name {
    size_t offset; /* in fwy_backend_counters */
    const char *member;
    const char *metric;
    const char *help;
    bool is_by_operation;
} counter_name;

/* All but the fallbacks. Ended by one whose `member` is NULL. */
extern const counter_name counter_names[];

/* By fwy_outcome; NULL for one that is no reason to fall back. */
extern const char *const fallback_names[FWY_OUTCOME_NOTE];

static inline uint64_t counter_value(const fwy_backend_counters *counters, const counter_name *name)
{
    return *(const uint64_t *)((const char *)counters + name->offset);
}

fwy_backend_counters counters_read(const backend *counted, fwy_operation operation);
fwy_backend_counters counters_read_total(const backend *counted);

#endif
