/*
 * One run of a task: all that the dispatcher knows about it.
 *
 * Each backend that the run tries is a *lane*. The *window* holds the slices that have been cut and
 * not yet committed, in order. Whatever no slice in the window covers is a gap, and still to be
 * cut: the rest of the task, what a backend left undone, and the slices of a lane that failed.
 */
#ifndef FALLWAY_DISPATCH_RUN_H
#define FALLWAY_DISPATCH_RUN_H

#include "dispatch/contents.h"
#include "dispatch/engine.h"
#include "dispatch/route.h"

typedef enum lane_state {
    LANE_UNTRIED,
    LANE_STARTING, /* another thread is starting and testing its backend */
    LANE_OPEN,
    LANE_CLOSED
} lane_state;

typedef struct lane {
    backend *backend;
    size_t tier; /* lanes of one tier work together; a later tier is a fallback */
    lane_state state;
    bool has_teammates;
    bool is_active; /* it is open, and should get more slices */

    /* While it is open. */
    session *session;
    uint64_t size_limit;
    uint32_t depth;      /* the most slices that it has at once */
    uint32_t unanswered; /* how many it has now */
    uint64_t turn;       /* of its latest slice, in its backend's queue */
    uint64_t busy_until; /* when its latest slice ended */

    uint64_t opened_at;
    uint64_t time_aside; /* compiling and rechecking */
    uint64_t work;       /* committed */
    uint64_t bytes_in;
    uint64_t bytes_out;
} lane;

typedef enum slice_stage {
    SLICE_CUT,
    SLICE_STAGED, /* it has a place in its lane's queue, and its inputs are ready */
    SLICE_SENT,
    SLICE_ANSWERED
} slice_stage;

typedef struct window_slice {
    struct window_slice *next;
    lane *lane;
    slice_stage stage;
    uint64_t size_limit; /* that it was cut under */
    staging_area *area;  /* taken when it is first needed */
    bool is_output_staged;
    slice slice;
    exchange exchange;
} window_slice;

typedef struct task_run {
    /* Set by run_init, and then by whoever needs more. */
    call *call;
    task *task;
    contents *source;
    contents *target; /* appended to; may be NULL */
    bool may_place_source;
    bool may_place_target; /* which is then empty */
    session *copier;       /* if set, the task moves a resident buffer on this session */
    bool reads_device;
    bool writes_device;

    /* The rest is the scheduler's. */
    progress *shown; /* the caller's, or `unseen` for a check or a copy */
    progress unseen;
    uint64_t target_start;  /* the target's size before the task */
    size_t next_stop;       /* on the route */
    uint64_t lost_backends; /* a bit for each required one that has proved unusable */
    size_t lane_count;
    uint32_t active_lanes;
    bool has_starting_lane;
    bool must_choose_lanes;
    window_slice *window;
    window_slice *undelivered; /* committed, with its output still in staging memory */
    window_slice *spare_slices;
    size_t reasons_length;

    /* Why a lane is about to close. When a run on one given backend fails, this says why. */
    fallback fallback;

    /* Not zeroed, so that a small call need not pay for them. */
    route route;
    lane lanes[MAX_DEVICES];
    window_slice first_slice;
    char reasons[ERROR_MESSAGE_SIZE]; /* why each lane closed */
} task_run;

void run_init(task_run *self, call *call, task *task, contents *source, contents *target);

/* Runs the task from its start to its end. If the target is then away, it still lacks its history.
 */
fwy_status run_task(task_run *self);

/* Whether it is tied to one backend, and is none of the caller's own work. */
static inline bool run_is_pinned(const task_run *self)
{
    return self->call->only || self->copier;
}

#endif
