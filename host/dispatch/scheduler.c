/*
 * The dispatcher's loop. It runs on the calling thread, which cuts slices, keeps every active lane
 * supplied, and commits the answers in order. Other calls do the same on their own threads, and
 * each backend's queue gives them turns.
 */
#include <stdlib.h>

#include "dispatch/lanes.h"
#include "dispatch/recheck.h"
#include "dispatch/required.h"
#include "dispatch/sizing.h"
#include "dispatch/staging.h"
#include "support/util.h"

/* The window holds this many slices for each active lane, so that a slow lane holds the others up
 * only after they have got well ahead of it. */
#define WINDOW_PER_LANE 4

/* A thread can sleep on only one backend's reply, so it looks at the others this often. */
#define TEAM_POLL MILLISECOND

void run_init(task_run *self, call *call, task *task, contents *source, contents *target)
{
    memset(self, 0, offsetof(task_run, fallback));
    self->fallback.outcome = FWY_OUTCOME_RAN;
    self->call = call;
    self->task = task;
    self->source = source;
    self->target = target;
}

/* ---- The window ----------------------------------------------------------------------------- */

static bool is_next_to_commit(const task_run *self, const window_slice *held)
{
    return held && held->slice.start == self->task->position;
}

/* Returns the link at which a slice for the first gap belongs, or NULL if no gap can be cut yet. */
static window_slice **find_gap(task_run *self, slice_bounds *gap)
{
    gap->start = self->task->position;
    window_slice **link = &self->window;
    for (uint32_t count = 0; count < WINDOW_PER_LANE * self->active_lanes; count++) {
        gap->stop = *link ? (*link)->slice.start : self->task->end;
        if (gap->start < gap->stop)
            return link;
        if (!*link || (*link)->slice.is_open_ended)
            break;
        gap->start = (*link)->slice.end;
        link = &(*link)->next;
    }
    return NULL;
}

static void recycle(task_run *self, window_slice *used)
{
    if (used->area)
        session_return_staging(used->lane->session, used->area);
    used->next = self->spare_slices;
    self->spare_slices = used;
}

/* Takes a slice out of the window, which leaves a gap. */
static void discard(task_run *self, window_slice **link, uint64_t deadline)
{
    window_slice *const unwanted = *link;
    *link = unwanted->next;
    if (unwanted->stage == SLICE_STAGED)
        queue_unreserve(unwanted->lane->session, &unwanted->exchange);
    if (unwanted->stage == SLICE_SENT)
        queue_abandon(unwanted->lane->session, self->call->progress, &unwanted->exchange, deadline);
    unwanted->lane->unanswered -= unwanted->stage != SLICE_ANSWERED;
    recycle(self, unwanted);
}

/* Discards the slices that start before `position`: those of one lane, or if it is NULL, of all. */
static void discard_slices(task_run *self, const lane *only, uint64_t position)
{
    uint64_t deadline = 0;
    for (window_slice *each = self->window; each && each->slice.start < position;
         each = each->next) {
        if (each->stage == SLICE_SENT && (!only || each->lane == only)) {
            queue_cancel(each->lane->session, &each->exchange);
            deadline = clock_now() + QUEUE_CANCEL_GRACE;
        }
    }
    for (window_slice **link = &self->window; *link && (*link)->slice.start < position;) {
        if (!only || (*link)->lane == only)
            discard(self, link, deadline);
        else
            link = &(*link)->next;
    }
}

static void rewind_task(task *rewound)
{
    rewound->done = 0;
    rewound->finished = false;
    rewound->class->rewind(rewound);
}

static fwy_status deliver(task_run *self)
{
    window_slice *const committed = self->undelivered;
    if (!committed)
        return FWY_OK;
    self->undelivered = NULL;
    const fwy_status status = staging_deliver(self, committed);
    recycle(self, committed);
    return status;
}

/* Follows each step that a lane can fail in. A lane's failure is not the run's: its slices become
 * gaps, and the run goes on. Committed slices stay so, unless they were on its device. */
static fwy_status absorb_failure(task_run *self, lane *failed, fwy_status status)
{
    if (!fallback_is_set(&self->fallback))
        return status;
    if (!self->copier)
        backend_blame(failed->session, &self->fallback);
    discard_slices(self, failed, UINT64_MAX);
    const fwy_status delivery = deliver(self);
    if (self->writes_device && !self->copier) {
        placement_drop(&self->target->placed);
        self->target->size = self->target_start;
        rewind_task(self->task);
        failed->work = 0;
    }
    status = lane_fail(self, failed);
    return delivery == FWY_OK ? status : delivery;
}

/* ---- Cutting and sending -------------------------------------------------------------------- */

static fwy_status fail_for_reply(task_run *self, const reply *answer)
{
    if (answer->status == FWY_JOB_CANCELLED)
        TRY(progress_check(self->call->progress));
    return fallback_for_status(&self->fallback, answer->status, &answer->result.reason);
}

/* A slice that is not needed yet does not wait for a place in the queue, and is not cut if there is
 * none. One that is needed waits only once it is cut, since making room for it on a device takes
 * places of its own. */
static fwy_status cut_and_stage(task_run *self, window_slice *fresh, slice_bounds gap)
{
    session *const taker = fresh->lane->session;
    const bool is_needed = gap.start == self->task->position && !self->undelivered;
    if (!is_needed && !queue_try_reserve(taker, &fresh->exchange))
        return FWY_OK;
    fresh->stage = is_needed ? SLICE_CUT : SLICE_STAGED;
    sizing_set_limits(self, fresh->lane, &gap);
    fresh->size_limit = gap.size;
    TRY(task_cut(self->task, &gap, &fresh->slice));
    if (is_needed) {
        TRY(staging_make_device_room(self, fresh));
        if (!queue_reserve(taker, self->call->progress, &fresh->exchange))
            return fail_for_reply(self, &fresh->exchange.reply);
        fresh->stage = SLICE_STAGED;
    }
    return staging_prepare_inputs(self, fresh);
}

/* Puts a slice for the lane at `link`. *is_added is false if it had no room for one. */
static fwy_status add_slice(task_run *self, lane *taker, window_slice **link, slice_bounds gap,
                            bool *is_added)
{
    window_slice *const fresh = self->spare_slices ? self->spare_slices : calloc(1, sizeof *fresh);
    if (!fresh)
        return fail_no_memory();
    self->spare_slices = fresh->next;
    fresh->next = *link;
    fresh->lane = taker;
    fresh->stage = SLICE_CUT;
    fresh->area = NULL;
    exchange_init(&fresh->exchange, self->copier ? REQUEST_COPY : REQUEST_JOB);
    *link = fresh;
    taker->unanswered++;

    const fwy_status status = cut_and_stage(self, fresh, gap);
    *is_added = status == FWY_OK && fresh->stage == SLICE_STAGED;
    if (!*is_added)
        discard(self, link, 0);
    return status;
}

/* Only the first slice in order knows its place in the output. A later one waits for that rather
 * than have its output copied, unless that would leave other lanes idle. */
static fwy_status send_if_ready(task_run *self, window_slice *staged)
{
    const bool is_first = is_next_to_commit(self, staged) && !self->undelivered;
    lane *const taker = staged->lane;
    if (!is_first && self->active_lanes == 1 && staging_writes_in_place(self, taker))
        return FWY_OK;
    TRY(staging_prepare_outputs(self, staged, is_first));
    taker->turn = max_u64(taker->turn, taker->session->round) + 1;
    staged->exchange.request.turn = taker->turn;
    queue_send(taker->session, &staged->exchange);
    staged->stage = SLICE_SENT;
    return FWY_OK;
}

/* Returns once every worker has all that it should, or one has failed. */
static fwy_status supply_workers(task_run *self)
{
    for (window_slice *each = self->window; each; each = each->next) {
        const fwy_status status = each->stage == SLICE_STAGED ? send_if_ready(self, each) : FWY_OK;
        if (status != FWY_OK)
            return absorb_failure(self, each->lane, status);
    }
    for (bool is_added = true; is_added;) {
        slice_bounds gap;
        window_slice **const link = find_gap(self, &gap);
        lane *const taker = link ? lanes_least_busy_worker(self, link == &self->window) : NULL;
        if (!taker)
            break;
        fwy_status status = add_slice(self, taker, link, gap, &is_added);
        if (status == FWY_OK && is_added)
            status = send_if_ready(self, *link);
        if (status != FWY_OK)
            return absorb_failure(self, taker, status);
    }
    return FWY_OK;
}

static void note_answer(task_run *self, window_slice *answered)
{
    answered->stage = SLICE_ANSWERED;
    memcpy(&answered->slice.result, &answered->exchange.reply.result,
           offsetof(fwy_job_result, reason));
    answered->lane->unanswered--;
    answered->lane->time_aside += answered->exchange.reply.time_preparing;
    if (answered->exchange.reply.status == FWY_JOB_OK)
        sizing_learn(self, answered);
}

/* Has a backend in this process do the first gap, on this thread. */
static fwy_status serve_here(task_run *self, lane *local, bool *has_worked)
{
    slice_bounds gap;
    window_slice **const link = find_gap(self, &gap);
    /* A lane that has just been left alone lets the others' last slices end, or its own, which may
     * be the rest of the task, would have to be staged. */
    if (!link || (link != &self->window && self->active_lanes == 1))
        return FWY_OK;
    TRY(add_slice(self, local, link, gap, has_worked));
    if (!*has_worked)
        return FWY_OK;
    window_slice *const fresh = *link;
    TRY(staging_prepare_outputs(self, fresh, link == &self->window));

    const bool is_timed = sizing_is_timed(self, local) || recheck_applies(self, local);
    const uint64_t started = is_timed ? clock_now() : 0;
    self->shown->part = link == &self->window ? fresh->slice.work : 0;
    queue_serve_here(local->session, self->call->progress, &fresh->exchange);
    self->shown->part = 0;
    fresh->exchange.reply.started = started;
    fresh->exchange.reply.ended = is_timed ? clock_now() : 0;
    note_answer(self, fresh);
    return FWY_OK;
}

/* ---- Answers -------------------------------------------------------------------------------- */

static const char *find_fault(task_run *self, const window_slice *answered)
{
    const slice *const part = &answered->slice;
    if (part->result.consumed > part->input_length)
        return "it claims more input than it was given";
    for (uint32_t i = 0; i < FWY_JOB_MAX_OUTPUTS; i++)
        if (part->result.produced[i] > (i == 0 ? part->room : part->output_sizes[i]))
            return "it claims more output than the buffer holds";
    if (!staging_guards_hold(answered))
        return "it wrote past the end of its output";
    self->call->answering = answered->lane->backend;
    return self->task->class->check(self->task, self->call, part);
}

static fwy_status commit_first(task_run *self)
{
    window_slice *const answered = self->window;
    const char *const fault = find_fault(self, answered);
    if (fault) {
        /* A check that was cut short proves nothing. */
        TRY(progress_check(self->call->progress));
        return fallback_set(&self->fallback, FWY_OUTCOME_FAILED, "%s", fault);
    }
    lane *const worker = answered->lane;
    bool is_vouched_for = run_is_pinned(self);
    if (recheck_applies(self, worker))
        TRY(recheck_answer(self, answered, &is_vouched_for));
    if (!is_vouched_for)
        call_root(self->call)->relied_on |= record_of(worker->backend)->bit;

    task *const task = self->task;
    const uint64_t done_before = task->done;
    TRY(task->class->commit(task, &answered->slice));
    worker->work += task->done - done_before;
    worker->bytes_in += answered->slice.result.consumed;
    worker->bytes_out += answered->slice.result.produced[0];
    self->shown->step_done = task->done;
    self->window = answered->next;
    self->undelivered = answered;
    /* A match that crosses the end of a slice shows that the next began in the wrong place. */
    discard_slices(self, NULL, task->finished ? UINT64_MAX : task->position);
    return answered->is_output_staged ? FWY_OK : deliver(self);
}

static fwy_status resolve(task_run *self, window_slice **link)
{
    window_slice *const answered = *link;
    const reply *const answer = &answered->exchange.reply;
    if (answer->status == FWY_JOB_OK)
        return commit_first(self);
    if (answer->status == FWY_JOB_BAD_INPUT && !self->copier)
        return recheck_complaint(self, answered);
    if (answer->status != FWY_JOB_NO_MEMORY || !sizing_shrink(answered))
        return fail_for_reply(self, answer);
    discard(self, link, 0);
    return FWY_OK;
}

/* Collects the replies that have come, and returns the link to one that needs a decision now. An
 * answer, or a complaint about the input, waits until all before it are committed. */
static window_slice **collect(task_run *self)
{
    window_slice **ready = NULL;
    for (window_slice **link = &self->window; *link; link = &(*link)->next) {
        window_slice *const each = *link;
        if (each->stage == SLICE_SENT && queue_collect(each->lane->session, &each->exchange))
            note_answer(self, each);
        if (ready || each->stage != SLICE_ANSWERED)
            continue;
        const fwy_job_status status = each->exchange.reply.status;
        if (is_next_to_commit(self, each) || (status != FWY_JOB_OK && status != FWY_JOB_BAD_INPUT))
            ready = link;
    }
    return ready;
}

static void await_news(task_run *self)
{
    const window_slice *sent = self->window;
    while (sent && sent->stage != SLICE_SENT)
        sent = sent->next;
    const bool has_other_news = self->lane_count > 1 && self->must_choose_lanes;
    const uint64_t patience =
        progress_patience(self->call->progress, has_other_news || !sent ? TEAM_POLL : TICK);
    if (!sent) {
        clock_sleep(patience);
        return;
    }
    queue_wait(sent->lane->session, &sent->exchange, patience);
    self->shown->part = is_next_to_commit(self, sent) ? sent->slice.work : 0;
    progress_poll(self->call->progress, queue_fraction(sent->lane->session, &sent->exchange));
    self->shown->part = 0;
}

/* ---- The loop ------------------------------------------------------------------------------- */

/* Workers are supplied before an output is delivered, so that they work while a sink does. */
static fwy_status step(task_run *self)
{
    TRY(progress_check(self->call->progress));
    if (self->must_choose_lanes)
        TRY(lanes_choose(self));

    window_slice **const ready = collect(self);
    if (ready) {
        lane *const worker = (*ready)->lane;
        TRY(absorb_failure(self, worker, resolve(self, ready)));
    }
    if (!self->task->finished)
        TRY(supply_workers(self));
    if (ready)
        return deliver(self);

    bool has_worked = false;
    lane *const local = lanes_active_local(self);
    if (local)
        TRY(absorb_failure(self, local, serve_here(self, local, &has_worked)));
    if (!has_worked && (self->window || self->has_starting_lane || self->active_lanes > 0))
        await_news(self);
    return FWY_OK;
}

static void begin(task_run *self)
{
    self->first_slice.next = NULL;
    self->first_slice.slice.scratch = (bytes){0};
    self->spare_slices = &self->first_slice;
    self->target_start = self->target ? self->target->size : 0;
    lanes_begin(self);
}

static fwy_status end(task_run *self, fwy_status status)
{
    discard_slices(self, NULL, UINT64_MAX);
    if (self->undelivered)
        recycle(self, self->undelivered);
    lanes_end(self, status);
    for (window_slice *next, *each = self->spare_slices; each; each = next) {
        next = each->next;
        bytes_free(&each->slice.scratch);
        if (each != &self->first_slice)
            free(each);
    }
    if (self->writes_device && !self->copier && status != FWY_OK) {
        placement_drop(&self->target->placed);
        self->target->size = self->target_start;
    }
    if (self->writes_device && !self->copier)
        self->target->is_away = self->target->size > 0;
    return status == FWY_OK ? call_check_trust(self->call) : status;
}

fwy_status run_task(task_run *self)
{
    self->shown = self->call->parent || self->copier ? &self->unseen : self->call->progress;
    rewind_task(self->task);
    progress_expect(self->shown, self->task->work);
    if (!self->task->finished) {
        if (required_applies(self))
            TRY(required_check(self));
        begin(self);
        fwy_status status = FWY_OK;
        while (status == FWY_OK && !self->task->finished)
            status = step(self);
        TRY(end(self, status));
    }
    progress_complete(self->shown, self->task->work);
    return FWY_OK;
}
