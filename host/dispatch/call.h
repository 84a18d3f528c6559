/* One public call in progress, which may dispatch several tasks. It lives on the caller's stack
 * and needs no clean-up. */
#ifndef FALLWAY_DISPATCH_CALL_H
#define FALLWAY_DISPATCH_CALL_H

#include <fallway.h>
#include <fallway/plugin.h>

#include "base/error.h"

typedef struct call {
    fwy_engine *engine;
    fwy_call user;

    /* Backends are chosen for this much work if it exceeds a task's own, as in a stream. */
    uint64_t expected_work;

    /* Its jobs carry FWY_JOB_TUNE, so their times say nothing of a backend's speed. */
    bool is_tuning;

    /* Results have gone where they cannot be taken back, so the call cannot be run again. */
    bool has_delivered;
    uint32_t relied_on; /* a bit for each backend from which it took answers unchecked */

    /* The rest is the dispatcher's. */
    struct call *parent;       /* the call that this one serves, and is cancelled with */
    struct backend *only;      /* the one backend to use, for a self-test or a check */
    struct setback *setback;   /* if not NULL, gets that backend's */
    struct backend *answering; /* whose answer is being checked */
    uint32_t failed_backends;  /* a bit for each that is not to be tried again */
    uint64_t work_total;
    uint64_t work_before; /* of the tasks that have ended */
    uint64_t slice_start; /* within the task */
    uint64_t slice_work;
    uint64_t work_shown;
    uint64_t next_poll;
    bool is_cancelled;
} call;

/* Checks the engine and the caller's struct. */
fwy_status call_begin(call *self, fwy_engine *engine, const fwy_call *user);

/* For a call of several tasks: their work in all, so that progress runs from 0 to 1 once. */
void call_expect(call *self, uint64_t work);

/* For long steps on the host: counts `work` as done, shows progress, and fails if the caller has
 * cancelled. Calling thread only. */
fwy_status call_advance(call *self, uint64_t work);

/* Fails with FWY_WRONG_ANSWER if it has relied on a backend that is now retired. */
fwy_status call_check_trust(call *self);

/* A call whose tasks run on the reference plugin, listed or not, and appear in no report. They
 * fail with FWY_NO_BACKEND if it is not installed. */
call call_on_reference(call *parent);

/* Whether the answer being checked comes from the reference, and so needs no confirming. */
bool call_is_answered_by_reference(const call *self);

/* Tells the report something that no backend's entry shows, such as a step done on the host. */
void call_note(call *self, fwy_operation operation, const char *format, ...) PRINTF_LIKE(3);

void call_log(const call *self, fwy_log_level level, const char *format, ...) PRINTF_LIKE(3);

/* The engine's threads, for steps on the host. The rules are those of fwy_host.parallel_for. */
uint32_t call_threads(const call *self);
void call_parallel_for(const call *self, uint64_t count, fwy_loop_body *body, void *context);

/* ---- For the dispatcher --------------------------------------------------------------------- */

/* A call for work that the caller did not ask for: it shows no progress and has no report. */
call call_within(call *parent);

call *call_root(call *self);

bool call_has_callbacks(call *self);

/* Runs the callbacks if they are due, with that much of the slice done. Returns whether the call
 * is cancelled. */
bool call_poll(call *self, double fraction);

/* The same between slices, as a status. */
fwy_status call_check(call *self);

/* Counts `work` as done and shows it, but is past cancelling. */
void call_complete(call *self, uint64_t work);

#endif
