/*
 * Runs steps that threads hand in, on the calling thread and in the order of their shares. So all
 * that must happen in order happens on one thread, and needs no lock.
 *
 * There are two queues, each in that order. Between its steps in the first and the second, a share
 * can do work in parallel that depends on all the shares before it.
 */
#ifndef FALLWAY_PIPELINES_CORPUS_SEQUENCER_H
#define FALLWAY_PIPELINES_CORPUS_SEQUENCER_H

#include "base/progress.h"
#include "os/thread.h"

typedef enum step_queue {
    QUEUE_EARLY,
    QUEUE_LATE,
    QUEUE_COUNT
} step_queue;

typedef struct ordered_step {
    step_queue queue;
    uint64_t share;
    fwy_status (*run)(struct ordered_step *self);
    bool is_last; /* of its share in this queue; `run` may change it */

    /* The rest is the sequencer's. */
    struct ordered_step *next;
    pthread_cond_t woken;
    bool is_done;
} ordered_step;

typedef struct sequencer {
    monitor monitor;
    ordered_step *waiting;
    uint64_t turns[QUEUE_COUNT]; /* the share whose steps are due */
    uint64_t share_count;        /* UINT64_MAX until it is known */
    atomic_bool has_stopped;
} sequencer;

void sequencer_open(sequencer *self);
void sequencer_close(sequencer *self);

/* Waits until the step has been run. Fails with FWY_CANCELLED if the sequencer stops instead. */
fwy_status sequencer_submit(sequencer *self, ordered_step *step);

/* Says how many shares there are. */
void sequencer_expect(sequencer *self, uint64_t share_count);

/* Runs steps until every share has passed the late queue, a step fails or the call is cancelled,
 * and then stops. */
fwy_status sequencer_run(sequencer *self, progress *watch);

#endif
