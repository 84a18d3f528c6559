/* A parallel loop whose steps run operations. A call belongs to one thread, so each thread gets a
 * call of its own, and what those learn is handed to the caller's. */
#ifndef FALLWAY_PIPELINES_REWRITE_SUBCALLS_H
#define FALLWAY_PIPELINES_REWRITE_SUBCALLS_H

#include "dispatch/call.h"

typedef struct subcall {
    call call;
    fwy_call user;   /* the same, for public functions */
    uint32_t thread; /* 0 is the caller's; under subcalls_run, below call_threads */

    /* The rest is private. */
    struct subcall_loop *loop;
    uint64_t index;
} subcall;

typedef fwy_status subcall_step(void *context, uint64_t index, subcall *own);

/* Runs `step` for each index below `count`. It fails as the first that fails does, and by then all
 * before that one are done. A single step runs on the calling thread. */
fwy_status subcalls_run(call *call, uint64_t count, subcall_step *step, void *context);

/* The same for steps that mostly wait for a disk, on threads of their own, however few the cores.
 */
fwy_status subcalls_run_waiting(call *call, uint64_t count, subcall_step *step, void *context);

/* Counts work towards the caller's progress, and fails if the step is no longer wanted. */
fwy_status subcall_advance(subcall *self, uint64_t work);

#endif
