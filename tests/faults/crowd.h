/* Many threads playing the scenarios on one engine. */
#ifndef FALLWAY_TESTS_FAULTS_CROWD_H
#define FALLWAY_TESTS_FAULTS_CROWD_H

#include <pthread.h>

#include "faults/rig.h"

#define CROWD_MOST_THREADS 64

typedef struct crowd {
    fwy_engine *engine;
    unsigned cancel_one_in; /* of the calls is cancelled partway; 0 is none */

    atomic_bool is_stopping;
    _Atomic uint64_t seeds;
    _Atomic uint64_t right;
    _Atomic uint64_t wrong; /* or failed; each is printed */
    _Atomic uint64_t cancelled;
    pthread_t threads[CROWD_MOST_THREADS];
    size_t thread_count;
} crowd;

/* Each thread plays at least once. */
void crowd_start(crowd *self, size_t thread_count);
void crowd_stop(crowd *self);

#endif
