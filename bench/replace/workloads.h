#ifndef FALLWAY_BENCH_REPLACE_WORKLOADS_H
#define FALLWAY_BENCH_REPLACE_WORKLOADS_H

#include "support/bench.h"

typedef struct workload {
    const char *name;
    const fwy_rule *list;
    size_t count;
    bool is_run;        /* its text is one letter repeated, not prose */
    bool is_sequential; /* it gets a twentieth of the text, for the sake of the reference */
    uint64_t matching;  /* FWY_RULES_* */
    /* Targets, or 0. */
    double resident_ratio;
    double resident_rate;
    double one_thread_ratio;
} workload;

/* NULL past the last. */
const workload *workload_get(size_t index);

#endif
