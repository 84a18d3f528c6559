/* The peers of tokenize are Python packages, which peers.py times. */
#ifndef FALLWAY_BENCH_TOKENIZE_PEER_H
#define FALLWAY_BENCH_TOKENIZE_PEER_H

#include "support/bench.h"

typedef struct peer_run {
    const char *python;
    const char *script;
    const char *peer;
    const char *vocab;
    const char *encoding;
    bool has_one_thread;
    fwy_input text;
} peer_run;

/* The median is 0, with a note, if the peer cannot run. */
bench_timing peer_time(const peer_run *run, uint32_t *ids_crc);

#endif
