/* One public call in progress, which may dispatch several tasks. It lives on the caller's stack
 * and needs no clean-up. */
#ifndef FALLWAY_DISPATCH_CALL_H
#define FALLWAY_DISPATCH_CALL_H

#include <fallway.h>
#include <fallway/plugin.h>

#include "backend/backend.h"

typedef struct call {
    fwy_engine *engine;
    const struct lineup *lineup; /* the engine's, when the call began */
    fwy_report *report;
    progress *progress; /* of the outermost call */

    /* Backends are chosen for this much work if it exceeds a task's own, as in a stream. */
    uint64_t expected_work;
    uint64_t job_size; /* the same, as the caller gave it */

    /* Its jobs carry FWY_JOB_TUNE, so their times say nothing of a backend's speed. */
    bool is_tuning;

    /* Results have gone where they cannot be taken back, so the call cannot be run again. */
    bool has_delivered;
    uint64_t relied_on; /* a bit for each backend from which it took answers unchecked */

    bool lacks_required; /* a required backend was found unusable */

    /* The rest is the dispatcher's. */
    struct card *destination; /* on which its result is wanted as a tensor, or NULL */
    struct call *parent;      /* the call that this one serves, and is cancelled with */
    backend *only;            /* the one backend to use, for a self-test or a check */
    fallback *fallback;       /* if not NULL, gets that backend's */
    backend *answering;       /* whose answer is being checked */
    uint64_t failed_backends; /* a bit for each that is not to be tried again */
    progress own_progress;
} call;

/* Checks the engine and the caller's struct. The call must stay where it is. */
fwy_status call_begin(call *self, fwy_engine *engine, const fwy_call *user);

/* The same for work on host memory, which needs no engine. */
fwy_status call_begin_without_engine(call *self, const fwy_call *user);

/* For long steps on the host: counts `work` as done, shows progress, and fails if the caller has
 * cancelled. Calling thread only. */
fwy_status call_advance(call *self, uint64_t work);

/* Fails with FWY_WRONG_ANSWER if it has relied on a backend that is now retired. */
fwy_status call_check_trust(call *self);

/* Whether `status` says that no backend could run a task, which the host may then do another way.
 */
bool call_may_do_without_backend(call *self, fwy_status status);

/* A call whose tasks run on the reference plugin, listed or not, and appear in no report. They
 * fail with FWY_NO_BACKEND if it is not installed. */
call call_on_reference(call *parent);

/* Whether the answer being checked comes from the reference, and so needs no confirming. */
bool call_is_answered_by_reference(const call *self);

/* Whether the latest answer came from another process. */
bool call_is_answered_by_worker(const call *self);

/* Tells the report something that no backend's entry shows, such as a step done on the host. */
void call_note(call *self, fwy_operation operation, const char *format, ...) PRINTF_LIKE(3);

/* Logs something about the call's data. */
void call_log(const call *self, fwy_log_level level, const char *format, ...) PRINTF_LIKE(3);

/* Those that were in force when the call began. */
const settings *call_settings(const call *self);

/* The engine's threads, for steps on the host. The rules are those of fwy_host.parallel_for. */
uint32_t call_threads(const call *self);
void call_parallel_for(const call *self, uint64_t count, fwy_loop_body *body, void *context);

/* ---- For the dispatcher --------------------------------------------------------------------- */

/* A call for work that the caller did not ask for: it shows no progress and has no report. */
call call_within(call *parent);

call *call_root(call *self);

#endif
