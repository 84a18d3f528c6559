/* A task on one backend's session: cut, stage, send, check and commit, slice after slice. */
#ifndef FALLWAY_DISPATCH_RUN_H
#define FALLWAY_DISPATCH_RUN_H

#include "backend/backend.h"
#include "dispatch/contents.h"
#include "dispatch/task.h"

/* Part of the source, copied into one of the staging_area's inputs. */
typedef struct window {
    uint64_t start;
    uint64_t end;
} window;

/* What staging.c keeps between slices. */
typedef struct staging {
    staging_area *area; /* taken when it is first needed */
    window windows[2];
    unsigned window; /* the one that the latest slice reads */
    unsigned output; /* the staging_area's output that the next staged slice writes */
    bool is_input_staged;
    bool is_output_staged;
    const void *backlog; /* output that is committed but not yet in the target */
    uint64_t backlog_size;
} staging;

typedef struct run {
    call *call;
    task *task;
    session *session;
    fallback *fallback;
    bool is_copy; /* it moves a resident buffer */

    contents *source;
    contents *target; /* may be NULL */
    bool reads_device;
    bool writes_device;

    /* Zero at first. */
    staging staging;
    uint64_t limit;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t time_aside; /* compiling and rechecking */
} run;

/* Goes on from where the task stands, until it is finished or the backend has a fallback. */
fwy_status run_task(run *self);

/* Has the backend answer one slice, and nothing more. staging_end must follow. */
fwy_status run_slice(run *self, slice *next, fwy_job_status *answer);

/* ---- staging.c: giving a slice's data to the backend, and taking its output back ------------ */

/* Whether the host has to copy the source, or the output, piece by piece. */
bool staging_copies_input(const run *self);
bool staging_copies_output(const run *self);

fwy_status staging_prepare(run *self, slice *next, exchange *asked);

/* While the backend works on a slice: delivers the one before, and copies the one after. */
fwy_status staging_overlap(run *self, const slice *sent);

/* Whether the bytes after the outputs that the host supplied are untouched. */
bool staging_guards_hold(const run *self, const slice *answered);

/* Whether output 0 fits in the caller's memory. */
fwy_status staging_check_fit(const run *self, const slice *answered);

/* Adds output 0 to the target, perhaps only later. */
fwy_status staging_accept(run *self, const slice *answered);

/* Delivers what is left unless `status` ends the call, and returns the outcome. */
fwy_status staging_end(run *self, fwy_status status);

#endif
