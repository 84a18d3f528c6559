/* Other tools, loaded from the paths given. Each timing has a median of 0 without its library. */
#ifndef FALLWAY_BENCH_REPLACE_PEERS_H
#define FALLWAY_BENCH_REPLACE_PEERS_H

#include "workloads.h"

/* A workload's data. `output` has room for the result. */
typedef struct scene {
    const workload *work;
    const char *text;
    size_t size;
    char *output;
    const void *expected;
    size_t expected_size;
} scene;

extern const option_spec peer_options[];

bench_timing time_cuda_replace(const scene *data);
bench_timing time_stringzilla(const scene *data);
bench_timing time_hyperscan(const scene *data);

/* On every CPU. */
bench_timing time_memcpy(const scene *data);

#endif
