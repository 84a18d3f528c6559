#include "dispatch/sizing.h"

#include <math.h>

#include "dispatch/lanes.h"
#include "dispatch/recheck.h"
#include "dispatch/staging.h"
#include "support/util.h"

/* In seconds: how long a slice lasts when someone may be waiting for it. */
#define SLICE_TIME 0.01

/* When nothing is copied and nobody waits, a slice's size only bounds what a failure costs. */
#define DIRECT_SLICE GIB

/* Copied slices are large enough to fill a GPU's own pipeline, and small enough for ours. */
#define STAGED_SLICE (64 * MIB)

/* Output for a sink should still be in cache when it is handed over. */
#define SINK_SLICE_PER_THREAD (2 * MIB)
#define LARGEST_SINK_SLICE (32 * MIB)

/* However many calls share a backend's staging memory, each may have this much. */
#define SMALLEST_SHARE MIB

/* A backend that has no memory even for this is passed over. */
#define SMALLEST_SLICE (64 * KIB)

/* Input, output and the backend's own scratch must fit in max_vram together. */
#define SLICES_PER_DEVICE 4

/* One slice runs while the next is on its way, so the backend never waits for the host. */
#define USUAL_DEPTH 2

/* A side of a team that is this many times slower than the other costs it more, in threads and
 * attention, than it adds. So does copying that is less than this many times faster than the work.
 */
#define WORTHWHILE_RATIO 4

/* A lane that is left out of its team is measured again once the others have worked this many times
 * as long as that takes. */
#define RETRIAL_PERIOD 128

/* A trial alone keeps the rest of the team idle, so it is much rarer. */
#define RETRIALS_PER_TRIAL_ALONE 32

static speed *speed_of(const task_run *run, const lane *worker)
{
    return &record_of(worker->backend)
                ->speeds[run->task->operation->id][run->task->variant % KNOWN_VARIANTS];
}

/* An input that is staged whole, such as a search's queries, need not keep slices small. */
static bool stages_much(const task_run *run, const lane *worker, bool is_in_team)
{
    return (staging_copies_input(run, worker) && run->source->size > STAGED_SLICE / 8) ||
           (run->target && (is_in_team || !staging_writes_in_place(run, worker)));
}

static uint64_t staged_size_limit(const task_run *run, const lane *worker)
{
    const uint32_t users = worker->session->users;
    const uint64_t limit =
        worker->session->description.device.total_memory > 0
            ? STAGED_SLICE
            : min_u64(SINK_SLICE_PER_THREAD * call_threads(run->call), LARGEST_SINK_SLICE);
    return users > USUAL_DEPTH ? max_u64(limit * USUAL_DEPTH / users, SMALLEST_SHARE) : limit;
}

void sizing_open(const task_run *run, lane *opened)
{
    const settings *const configured = call_settings(run->call);
    const bool has_device = opened->session->description.device.total_memory > 0;
    const bool is_staged = stages_much(run, opened, opened->has_teammates);
    uint64_t limit = DIRECT_SLICE;
    const uint64_t max_vram = opened->backend->settings->max_vram;
    if (has_device && max_vram > 0)
        limit = min_u64(limit, max_u64(max_vram / SLICES_PER_DEVICE, SMALLEST_SLICE));
    if (configured->slice_size > 0 && !run->copier)
        limit = min_u64(limit, configured->slice_size);
    opened->size_limit = limit;

    /* Where the host has nothing to copy or commit, a second slice could only wait for the first.
     */
    const bool can_overlap = (is_staged || !run->target) && session_is_isolated(opened->session);
    const bool has_one_device = run->writes_device || (run->reads_device && !run->copier);
    opened->depth = can_overlap && !has_one_device ? USUAL_DEPTH : 1;
}

static bool fills_buffer(const task_run *run)
{
    return run->target && !run->target->sink;
}

/* Beside a worker, a local lane has small slices and writes to staging memory, which can make it
 * seem several times slower than it is. So it first works alone for a moment. */
static bool is_on_trial_alone(const task_run *run, const lane *local)
{
    return local->has_teammates && !session_is_isolated(local->session) && fills_buffer(run) &&
           speed_of(run, local)->when_alone == 0;
}

static double best_speed(const task_run *run, const lane *member)
{
    const speed *const measured = speed_of(run, member);
    return fmax(speed_get(measured), measured->when_alone);
}

/* A concurrent backend has threads to spare for whoever comes next, and a long slice costs less
 * than several short ones. */
bool sizing_is_timed(const task_run *run, const lane *taker)
{
    const session *const used = taker->session;
    if (run->copier || run->call->is_tuning)
        return false;
    return run->active_lanes > 1 || run->has_starting_lane || !session_is_concurrent(used) ||
           (session_is_isolated(used) && used->users > 1) || is_on_trial_alone(run, taker);
}

/* Near the end, each lane of a team takes only its share of what is left, so that all end together.
 */
static double work_in_time(const task_run *run, const lane *taker)
{
    const double own_speed = speed_get(speed_of(run, taker));
    if (run->active_lanes < 2 || own_speed == 0)
        return own_speed * SLICE_TIME;
    double team_speed = 0;
    for (const lane *each = run->lanes; each < run->lanes + run->lane_count; each++)
        team_speed += each->is_active ? speed_get(speed_of(run, each)) : 0;
    double uncut = (double)(run->task->work - run->task->done);
    for (const window_slice *each = run->window; each; each = each->next)
        uncut -= each->stage > SLICE_STAGED ? (double)each->slice.work : 0;
    return own_speed * fmin(SLICE_TIME, fmax(uncut, 0) / team_speed / USUAL_DEPTH);
}

void sizing_set_limits(const task_run *run, const lane *taker, slice_bounds *bounds)
{
    bounds->size = taker->size_limit;
    if (stages_much(run, taker, run->active_lanes > 1))
        bounds->size = min_u64(bounds->size, staged_size_limit(run, taker));
    bounds->work = UINT64_MAX;
    if (sizing_is_timed(run, taker))
        bounds->work =
            max_u64((uint64_t)work_in_time(run, taker), run->task->operation->least_work);
    if (recheck_applies(run, taker))
        recheck_vary_limits(run, taker, bounds);
    const bool is_followed = taker->depth > 1 || run->active_lanes > 1;
    bounds->text = is_followed && !run->reads_device ? contents_data(run->source) : NULL;
}

/* How fast the host copies a team's outputs into place, or 0 if it need not, or has not yet. */
static double output_copy_speed(const task_run *run)
{
    return fills_buffer(run) ? speed_get(&run->call->engine->copy_speed) : 0;
}

/* A worker in a team is no faster than the host copies its input and output. */
static double speed_ceiling(const task_run *run, const lane *worker)
{
    const double copy_speed = output_copy_speed(run);
    return copy_speed > 0 && staging_copies_input(run, worker) ? copy_speed / 2 : INFINITY;
}

static void learn_of_teammate(task_run *run, const window_slice *answered, double seconds)
{
    const slice *const part = &answered->slice;
    speed *const measured = speed_of(run, answered->lane);
    const uint64_t size = max_u64(part->input_length, part->result.produced[0]);
    const uint64_t limit = staged_size_limit(run, answered->lane);
    const bool is_whole = part->work == run->task->work;
    if (size > (is_whole ? 1 : WORTHWHILE_RATIO) * limit)
        measured->when_alone = (float)((double)part->work / seconds);
    else if (answered->size_limit == limit && 2 * size > limit && seconds < SLICE_TIME)
        measured->is_cramped = true;

    /* More slices could not change the verdict, and each costs the team dearly. */
    const lane *const local = lanes_active_local(run);
    if (local && best_speed(run, local) > speed_ceiling(run, answered->lane))
        measured->unsurprising = SPEED_SETTLES_AFTER;
}

/* Its slices grow from the least, and the trial ends with the first that is of full size. */
static void learn_from_trial(const task_run *run, const window_slice *answered, double seconds)
{
    const slice *const part = &answered->slice;
    const bool ends_task = run->task->done + part->work >= run->task->work;
    if (WORTHWHILE_RATIO * seconds > SLICE_TIME || answered->size_limit < STAGED_SLICE / 8 ||
        (ends_task && run->task->work > run->task->operation->least_work))
        speed_of(run, answered->lane)->when_alone = (float)((double)part->work / seconds);
}

/* By the work and not the clock, since a slice that runs alone may not be timed. */
static void count_time_left_out(const task_run *run, const window_slice *answered)
{
    const double team_speed = best_speed(run, answered->lane) * run->active_lanes;
    for (const lane *each = run->lanes; team_speed > 0 && each < run->lanes + run->lane_count;
         each++) {
        if (each->state != LANE_OPEN || each->is_active)
            continue;
        speed *const idle = speed_of(run, each);
        idle->time_left_out =
            idle->time_left_out + (float)((double)answered->slice.work / team_speed);
    }
}

/* Slices that overlap on a backend share its time, so each is charged only from the end of the one
 * before. */
void sizing_learn(task_run *run, const window_slice *answered)
{
    const reply *const answer = &answered->exchange.reply;
    lane *const worker = answered->lane;
    const uint64_t start = min_u64(answer->started + answer->time_preparing, answer->ended);
    const uint64_t busy =
        answer->ended - min_u64(answer->ended, max_u64(start, worker->busy_until));
    worker->busy_until = max_u64(worker->busy_until, answer->ended);
    if (worker->has_teammates)
        count_time_left_out(run, answered);
    if (run->copier || answer->ended == 0 || run->call->is_tuning)
        return;
    if (recheck_applies(run, worker))
        recheck_credit(run, worker, busy);
    if (2 * answered->slice.work >= run->task->operation->least_work)
        speed_add(speed_of(run, worker), answered->slice.work, busy, answer->ended - start);
    const double seconds = (double)max_u64(busy, 1) / (double)SECOND;
    if (worker->has_teammates && session_is_isolated(worker->session))
        learn_of_teammate(run, answered, seconds);
    else if (is_on_trial_alone(run, worker))
        learn_from_trial(run, answered, seconds);
}

bool sizing_shrink(const window_slice *too_large)
{
    const slice *const part = &too_large->slice;
    uint64_t size = max_u64(part->input_length, part->room);
    for (uint32_t i = 1; i < part->input_count; i++)
        size = max_u64(size, part->inputs[i].size);
    for (uint32_t i = 1; i < part->output_count; i++)
        size = max_u64(size, part->output_sizes[i]);
    size = min_u64(size, too_large->size_limit);

    /* Another of the lane's slices may have been in the way, but that excuse serves only once. */
    lane *const worker = too_large->lane;
    const bool had_company = worker->depth > 1;
    worker->depth = 1;
    worker->size_limit = min_u64(worker->size_limit, max_u64(size / 2, SMALLEST_SLICE));
    return size > SMALLEST_SLICE || had_company;
}

/* ---- Teams ---------------------------------------------------------------------------------- */

static void deactivate(task_run *run, lane *idle)
{
    run->active_lanes -= idle->is_active;
    idle->is_active = false;
}

/* A lane that gets no slices gets no better figure, so one slow moment must not decide for good. */
static void leave_out_as_slow(task_run *run, lane *slow)
{
    speed *const measured = speed_of(run, slow);
    if (!slow->is_active || !speed_is_settled(measured))
        return;
    deactivate(run, slow);
    const double trial_time = (double)run->task->operation->least_work / speed_get(measured);
    if (measured->time_left_out < RETRIAL_PERIOD * fmax(trial_time, SLICE_TIME))
        return;
    measured->time_left_out = 0;
    measured->unsurprising = SPEED_SETTLES_AFTER - 1;
    if (++measured->retrials % RETRIALS_PER_TRIAL_ALONE == 0 && !session_is_isolated(slow->session))
        measured->when_alone = 0;
}

/* Such as one card under both CUDA and OpenCL, or two plugins in this process. */
static bool compete(const lane *a, const lane *b)
{
    const fwy_device_info *const device = &a->session->description.device;
    if (!session_is_isolated(a->session))
        return !session_is_isolated(b->session);
    return device->total_memory > 0 &&
           strcmp(a->backend->settings->plugin, b->backend->settings->plugin) != 0 &&
           strcmp(device->device, b->session->description.device.device) == 0;
}

/* Results are committed in order, so one that is much slower keeps the others waiting. */
static bool holds_team_up(const task_run *run, const lane *worker)
{
    const double own_speed = speed_get(speed_of(run, worker));
    for (const lane *each = run->lanes; own_speed > 0 && each < run->lanes + run->lane_count;
         each++)
        if (each->is_active && session_is_isolated(each->session) &&
            speed_get(speed_of(run, each)) > WORTHWHILE_RATIO * own_speed)
            return true;
    return false;
}

static void leave_out_hindrances(task_run *run)
{
    for (lane *each = run->lanes; each < run->lanes + run->lane_count; each++) {
        for (const lane *earlier = run->lanes; each->is_active && earlier < each; earlier++)
            if (earlier->is_active && compete(earlier, each))
                deactivate(run, each);
        if (each->backend->is_overdue && run->active_lanes > 1)
            deactivate(run, each);
        if (holds_team_up(run, each))
            leave_out_as_slow(run, each);
    }
}

static bool deserves_trial_alone(const task_run *run, const lane *worker)
{
    const speed *const measured = speed_of(run, worker);
    return run->active_lanes == 2 && measured->is_cramped && measured->when_alone == 0 &&
           session_is_concurrent(worker->session) && !stages_much(run, worker, false) &&
           worker->size_limit > staged_size_limit(run, worker);
}

/* The calling thread both runs the local lane and feeds the workers, and in a team it must copy
 * each output to its place. So the two sides work together only if both are worth that. */
static void leave_out_slower_side(task_run *run)
{
    lane *const end = run->lanes + run->lane_count;
    const lane *a_worker = NULL;
    lane *local = NULL;
    double workers_speed = 0;
    double local_speed = 0;
    for (lane *each = run->lanes; each < end; each++) {
        if (each->is_active && session_is_isolated(each->session)) {
            a_worker = each;
            workers_speed += speed_get(speed_of(run, each));
        } else if (each->is_active) {
            local = each;
            local_speed = speed_get(speed_of(run, each));
        }
    }
    if (!a_worker || !local || workers_speed == 0 || local_speed == 0)
        return;
    if (deserves_trial_alone(run, a_worker)) {
        deactivate(run, local);
        return;
    }
    if (!stages_much(run, a_worker, false))
        workers_speed = fmax(workers_speed, speed_of(run, a_worker)->when_alone);
    workers_speed = fmin(workers_speed, speed_ceiling(run, a_worker));

    const double copy_speed = output_copy_speed(run);
    const double local_alone = best_speed(run, local);
    const double faster = fmax(workers_speed, local_alone);
    if (faster < WORTHWHILE_RATIO * fmin(workers_speed, local_speed) &&
        !(copy_speed > 0 && copy_speed < WORTHWHILE_RATIO * faster))
        return;
    for (lane *each = run->lanes; each < end; each++)
        if (each->is_active && session_is_isolated(each->session) == (local_alone > workers_speed))
            leave_out_as_slow(run, each);
}

static void leave_local_alone_for_trial(task_run *run)
{
    const lane *const local = lanes_active_local(run);
    if (!local || !is_on_trial_alone(run, local))
        return;
    for (lane *each = run->lanes; each < run->lanes + run->lane_count; each++)
        if (each != local)
            deactivate(run, each);
}

void sizing_trim_team(task_run *run)
{
    leave_out_hindrances(run);
    leave_local_alone_for_trial(run);
    leave_out_slower_side(run);
}
