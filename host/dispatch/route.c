#include "dispatch/route.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "dispatch/costs.h"
#include "dispatch/engine.h"

/* A caller that asks for resident data means to do more with it, and pays for the bus only once. */
#define RESIDENT_WORK_FACTOR 64

/* Changing backends has a price of its own, in cold caches and switched GPU contexts. So the one
 * that did the last job keeps the next, unless another is predicted to take at most this share. */
#define CHALLENGER_SHARE 0.9

static const operation_settings *settings_for(const route_job *work)
{
    return &work->call->lineup->settings.operations[work->task->operation->id];
}

/* The backend whose device has the source, or NULL. */
static backend *holder_of(const contents *source)
{
    const session *const holder = source->placed.session;
    return holder && session_is_alive(holder) ? holder->backend : NULL;
}

static uint64_t whole_work(const route_job *work)
{
    return max_u64(max_u64(work->task->work, work->call->expected_work), work->call->job_size);
}

/* ---- policy = priority ---------------------------------------------------------------------- */

static uint64_t floor_of(const backend *candidate, const route_job *work)
{
    const bool is_resident = work->may_place_source || work->may_place_target;
    const uint64_t floor = candidate->settings->min_work[work->task->operation->id];
    return is_resident ? floor / RESIDENT_WORK_FACTOR : floor;
}

static bool is_below_floor(const backend *candidate, const route_job *work)
{
    return whole_work(work) < floor_of(candidate, work) && holder_of(work->source) != candidate;
}

static void plan_by_priority(const route_job *work, route *planned)
{
    const operation_settings *const listed = settings_for(work);
    bool has_taker = false;
    for (size_t i = 0; i < listed->order_count; i++) {
        backend *const candidate = work->call->lineup->backends[listed->order[i]];
        const bool is_held_up = candidate->is_overdue && !candidate->settings->other_device_count &&
                                !candidate->settings->is_required;
        planned->stops[i] = (route_stop){candidate, is_held_up || is_below_floor(candidate, work)};
        has_taker |= !planned->stops[i].is_passed_over;
    }
    /* A backend is passed over only where some other backend could have the job. */
    planned->count = listed->order_count;
    for (route_stop *stop = planned->stops; stop < planned->stops + listed->order_count; stop++) {
        stop->is_passed_over &= has_taker;
        if (stop->is_passed_over)
            planned->stops[planned->count++] = (route_stop){stop->backend};
    }
}

/* ---- policy = fastest ----------------------------------------------------------------------- */

/* A resident source is taken to be on any device already: the steps that follow repay its upload.
 */
static job_shape shape_for(const route_job *work)
{
    return (job_shape){work->task->operation->id, work->task->variant, work->task->work,
                       (work->may_place_source ? work->source->size : 0) +
                           (work->may_place_target ? work->task->likely_output : 0)};
}

static route_stop predict(backend *candidate, const route_job *work)
{
    const job_shape job = shape_for(work);
    const prediction predicted = costs_predict(candidate, &job);
    if (predicted.seconds == 0)
        return (route_stop){candidate};

    backend *const holder = holder_of(work->source);
    const bool is_elsewhere = work->source->is_away && holder && holder != candidate;
    /* In a stream, each part bears its share of the start. */
    const double start = predicted.start_seconds * (double)max_u64(job.work, 1) /
                         (double)max_u64(whole_work(work), 1);
    const double transfer = is_elsewhere ? costs_transfer(holder, work->source->size) : 0;
    return (route_stop){candidate, .seconds = predicted.seconds + start + transfer,
                        .start_seconds = start};
}

static _Atomic(backend *) *incumbent_for(const route_job *work)
{
    return &work->call->engine->incumbents[work->task->operation->id];
}

/* Those with no figures go last, in the order that they had. */
static double rank_of(const route_stop *stop, const backend *incumbent)
{
    if (stop->seconds == 0 || (stop->backend->is_overdue && !stop->backend->settings->is_required))
        return INFINITY;
    return stop->backend == incumbent ? stop->seconds * CHALLENGER_SHARE : stop->seconds;
}

static bool is_out_of_service(const backend *candidate)
{
    return candidate->state == FWY_BACKEND_UNAVAILABLE || candidate->state == FWY_BACKEND_RETIRED;
}

static void reorder_by_cost(const route_job *work, route *planned)
{
    const backend *const incumbent = *incumbent_for(work);
    route_stop ranked[MAX_BACKENDS];
    size_t count = 0;
    bool has_favourite = false;
    for (const route_stop *stop = planned->stops; stop < planned->stops + planned->count; stop++) {
        if (stop->is_passed_over)
            continue;
        const route_stop judged = predict(stop->backend, work);
        /* The one that priority would choose gets the job until it has figures. */
        if (!has_favourite && !is_out_of_service(stop->backend)) {
            if (judged.seconds == 0)
                return;
            has_favourite = true;
        }
        size_t place = count++;
        for (; place > 0 && rank_of(&judged, incumbent) < rank_of(&ranked[place - 1], incumbent);
             place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = judged;
    }
    if (!has_favourite)
        return;

    const job_shape job = shape_for(work);
    planned->count = 0;
    for (size_t i = 1; i < count; i++) {
        costs_pass_over(ranked[i].backend, &job, ranked[0].seconds);
        planned->stops[planned->count] = ranked[i];
        planned->stops[planned->count++].is_passed_over = true;
    }
    memcpy(planned->stops + planned->count, ranked, count * sizeof *ranked);
    planned->count += count;
}

void route_learn(const route_job *work, backend *finisher, double seconds)
{
    if (settings_for(work)->policy != POLICY_FASTEST)
        return;
    const job_shape job = shape_for(work);
    const bool is_warm = atomic_exchange(incumbent_for(work), finisher) == finisher;
    costs_observe(finisher, &job, seconds, is_warm);
}

/* ---- policy = together ---------------------------------------------------------------------- */

/* The reference is there to be right, not fast, so it stays a fallback. */
static void form_team(const route_job *work, route *planned)
{
    route_stop *const stops = planned->stops;
    size_t end = settings_for(work)->order_count;
    for (size_t i = end; i-- > 0;) {
        const route_stop stop = stops[i];
        if (stop.backend->is_reference && !stop.is_passed_over) {
            memmove(stops + i, stops + i + 1, (--end - i) * sizeof stop);
            stops[end] = stop;
        }
    }
    planned->team_end = end;
}

/* ---- device = all --------------------------------------------------------------------------- */

/* The card from which the source came as a tensor, or else that on which the result is wanted. */
static const card *card_for(const route_job *work)
{
    const journal *step = work->source->history;
    while (step && step->previous)
        step = step->previous;
    const shared_block *const tensor = step ? step->origin.shared : work->source->shared;
    return tensor ? tensor->card : work->call->destination;
}

static bool is_on_card(const route_job *work, backend *candidate, const card *home)
{
    monitor_lock(&candidate->monitor);
    const bool is_known = candidate->probes > 0;
    monitor_unlock(&candidate->monitor);
    session *started;
    if (!is_known &&
        backend_enter(candidate, work->call->progress, &started, &(fallback){0}) == FWY_OK)
        backend_leave(started, &(fallback){.outcome = FWY_OUTCOME_RAN});
    monitor_lock(&candidate->monitor);
    const bool is_there = card_is_reached_by(home, &candidate->description);
    monitor_unlock(&candidate->monitor);
    return is_there;
}

backend *route_nearest_device(const route_job *work, backend *first)
{
    const size_t count = first->settings->other_device_count;
    const card *const home = count > 0 ? card_for(work) : NULL;
    if (!home || is_on_card(work, first, home))
        return first;
    for (size_t i = 1; i <= count; i++) {
        backend *const other = section_device(first, i);
        if (section_may_have(other) && is_on_card(work, other, home))
            return other;
    }
    return first;
}

/* ---- All ------------------------------------------------------------------------------------ */

void route_plan(const route_job *work, route *planned)
{
    plan_by_priority(work, planned);
    if (settings_for(work)->policy == POLICY_FASTEST)
        reorder_by_cost(work, planned);
    planned->team_end = 0;
    if (settings_for(work)->policy == POLICY_TOGETHER && !work->may_place_source &&
        !work->may_place_target)
        form_team(work, planned);
}

void route_explain(const route_job *work, const route *planned, const route_stop *passed,
                   fallback *why_not)
{
    const route_stop *chosen = planned->stops;
    while (chosen->is_passed_over)
        chosen++;
    if (passed->backend->is_overdue && !is_below_floor(passed->backend, work)) {
        fallback_set(why_not, FWY_OUTCOME_PASSED_OVER,
                     "it is still busy for a call that was cancelled");
    } else if (chosen->seconds == 0) {
        const fwy_operation operation = work->task->operation->id;
        fallback_set(why_not, FWY_OUTCOME_PASSED_OVER,
                     "the job, of %s, is below its min_work of %s",
                     show_work(operation, whole_work(work)).text,
                     show_work(operation, floor_of(passed->backend, work)).text);
    } else if (passed->seconds == 0) {
        fallback_set(why_not, FWY_OUTCOME_PASSED_OVER,
                     "it has no figures: run `fallway calibrate`");
    } else {
        char start[64] = "";
        if (passed->start_seconds > 0)
            snprintf(start, sizeof start, " (%s to start)", show_time(passed->start_seconds).text);
        fallback_set(why_not, FWY_OUTCOME_PASSED_OVER, "predicted %s%s, against %s on %s",
                     show_time(passed->seconds).text, start, show_time(chosen->seconds).text,
                     chosen->backend->settings->name);
    }
}
