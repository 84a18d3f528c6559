#include "dispatch/lanes.h"

#include <stdio.h>

#include "base/units.h"
#include "config/table.h"
#include "dispatch/report.h"
#include "dispatch/required.h"
#include "dispatch/resident.h"
#include "dispatch/self_test.h"
#include "dispatch/sizing.h"
#include "support/util.h"

static bool is_resident(const task_run *run)
{
    return run->may_place_source || run->may_place_target;
}

/* ---- Reports and counters ------------------------------------------------------------------- */

static bool is_traced(const call *call)
{
    return log_wants(&call->engine->logger, FWY_LOG_DEBUG);
}

__attribute__((cold)) static void trace(const call *call, const fwy_report_entry *entry)
{
    const logger *const log = &call->engine->logger;
    log_fields fields = {FWY_LOG_DEBUG, "job", entry->backend,
                         operation_sections[entry->operation]};
    if (entry->outcome == FWY_OUTCOME_RAN) {
        log_event(log, fields, "%s ran on %s: %s in %s", fields.operation, entry->backend,
                  show_work(entry->operation, entry->work).text, show_time(entry->seconds).text);
    } else {
        fields.event = "fallback";
        fields.reason = entry->reason;
        log_event(log, fields, "%s did not run on %s: %s: %s", fields.operation, entry->backend,
                  fwy_outcome_name(entry->outcome), entry->reason);
    }
}

static void record(const call *call, const fwy_report_entry *entry)
{
    report_add(call->report, entry);
    if (is_traced(call))
        trace(call, entry);
}

void lanes_record_fallback(call *call, fwy_operation operation, backend *tried,
                           const fallback *why_not)
{
    if (call->only)
        return;
    counters_of(tried, operation)->fallbacks[why_not->outcome]++;
    if (why_not->outcome == FWY_OUTCOME_FAILED)
        call_root(call)->failed_backends |= record_of(tried)->bit;
    const fwy_report_entry entry = {tried->settings->name, operation, why_not->outcome,
                                    why_not->reason.message};
    record(call, &entry);
}

static route_job job_of(const task_run *run)
{
    return (route_job){run->call, run->task, run->source, run->may_place_source,
                       run->may_place_target};
}

static void record_work(const task_run *run, const lane *ended)
{
    backend *const worker = ended->backend;
    backend_counters *const counters =
        counters_of(worker, run->copier ? COPY_COUNTERS : run->task->operation->id);
    const uint64_t now = clock_now();
    atomic_store_explicit(&worker->last_used, now, memory_order_relaxed);
    atomic_store_explicit(&account_for(worker)->last_worked, now, memory_order_relaxed);
    if (ended->session->description.has_resident && !run->call->only) {
        counters->bytes_uploaded += run->reads_device ? 0 : ended->bytes_in;
        counters->bytes_downloaded += run->writes_device ? 0 : ended->bytes_out;
    }
    if (run_is_pinned(run) || (ended->work == 0 && (run->task->done > 0 || !run->task->finished)))
        return;
    const uint64_t elapsed = now - ended->opened_at;
    const uint64_t nanoseconds = elapsed - min_u64(elapsed, ended->time_aside);
    counters->calls++;
    counters->bytes_in += ended->bytes_in;
    counters->bytes_out += ended->bytes_out;
    counters->nanoseconds += nanoseconds;
    if (run->task->finished && worker->failures_in_a_row)
        worker->failures_in_a_row = 0;
    const double seconds = (double)nanoseconds / (double)SECOND;
    if (run->task->finished && ended->work == run->task->work) {
        const route_job job = job_of(run);
        route_learn(&job, worker, seconds);
    }
    const fwy_report_entry entry = {worker->settings->name,
                                    run->task->operation->id,
                                    FWY_OUTCOME_RAN,
                                    ended->session->description.device.device,
                                    ended->work,
                                    seconds};
    record(run->call, &entry);
}

/* ---- Opening and closing -------------------------------------------------------------------- */

static void close_lane(task_run *run, lane *closed)
{
    if (closed->state == LANE_OPEN)
        record_work(run, closed);
    if (closed->session && !run->copier)
        backend_leave(closed->session, &run->fallback);
    run->active_lanes -= closed->is_active;
    *closed = (lane){closed->backend, closed->tier, LANE_CLOSED, closed->has_teammates};
}

fwy_status lane_fail(task_run *run, lane *failed)
{
    fallback *const why_not = &run->fallback;
    backend *const tried = failed->backend;
    const bool lacks_room_to_place = why_not->outcome == FWY_OUTCOME_OUT_OF_MEMORY &&
                                     !run->copier && (run->reads_device || run->writes_device);
    close_lane(run, failed);
    run->must_choose_lanes = true;
    if (!run->copier)
        run->reads_device = run->writes_device = false;

    if (lacks_room_to_place) {
        /* The data can still be streamed through the device. */
        run->may_place_source = run->may_place_target = false;
        failed->state = LANE_UNTRIED;
    } else if (run_is_pinned(run)) {
        if (run->call->fallback)
            *run->call->fallback = *why_not;
        return fail(FWY_NO_BACKEND, "%s: %s", tried->settings->name, why_not->reason.message);
    } else if (!section_lacks(tried)) {
        lanes_record_fallback(run->call, run->task->operation->id, tried, why_not);
        char *const end = run->reasons + run->reasons_length;
        snprintf(end, sizeof run->reasons - run->reasons_length, "%s%s: %s: %s",
                 run->reasons_length ? "; " : "", tried->settings->name,
                 fwy_outcome_name(why_not->outcome), why_not->reason.message);
        run->reasons_length += strlen(end);
    }
    fwy_status status = FWY_OK;
    if (tried->settings->is_required && !lacks_room_to_place && !section_lacks(tried) &&
        why_not->outcome != FWY_OUTCOME_DECLINED) {
        run->lost_backends |= record_of(tried)->bit;
        status = required_check(run);
    }
    why_not->outcome = FWY_OUTCOME_RAN;
    return status == FWY_OK ? call_check_trust(run->call) : status;
}

/* A source that does not fit on the device is streamed through it instead. */
static fwy_status bring_source(task_run *run, session *user)
{
    contents *const source = run->source;
    const bool has_resident = user->description.has_resident;
    const bool may_place = has_resident && run->may_place_source;
    if (may_place && source->shared && source->placed.session != user)
        TRY(resident_lend(run->call, user, source, &run->fallback));
    run->reads_device = may_place && source->placed.session == user;
    if (!run->reads_device) {
        TRY(resident_fetch(run->call, source));
        if (source->placed.session == user)
            placement_drop(&source->placed);
    }
    if (may_place && !run->reads_device && source->size > 0) {
        const fwy_status status = resident_place(run->call, user, source, &run->fallback);
        run->reads_device = status == FWY_OK;
        if (run->fallback.outcome == FWY_OUTCOME_OUT_OF_MEMORY)
            run->fallback.outcome = FWY_OUTCOME_RAN;
        else
            TRY(status);
    }
    run->writes_device =
        has_resident && run->may_place_target && run->target && run->target->size == 0;
    return FWY_OK;
}

/* Waits for the backend to start, and to pass its test. */
static fwy_status enter(task_run *run, lane *opened)
{
    if (run->copier) {
        opened->session = run->copier;
        return FWY_OK;
    }
    call *const call = run->call;
    if (call_root(call)->failed_backends & record_of(opened->backend)->bit)
        return fallback_set(&run->fallback, FWY_OUTCOME_RESTING, "it failed earlier in this call");
    TRY(backend_enter(opened->backend, call->progress, &opened->session, &run->fallback));
    TRY(self_test_require(call, opened->session, run->task->operation, run->task->variant,
                          &run->fallback));
    return bring_source(run, opened->session);
}

static fwy_status open_lane(task_run *run, lane *opened)
{
    const fwy_status status = enter(run, opened);
    if (status != FWY_OK)
        return fallback_is_set(&run->fallback) ? lane_fail(run, opened) : status;
    opened->state = LANE_OPEN;
    opened->opened_at = clock_now();
    sizing_open(run, opened);
    return FWY_OK;
}

/* ---- Choosing ------------------------------------------------------------------------------- */

static void add_lane(task_run *run, backend *listed, size_t tier)
{
    lane *const added = &run->lanes[run->lane_count++];
    *added = (lane){listed, tier};
    if (run->lane_count > 1 && added[-1].tier == tier)
        added[-1].has_teammates = added->has_teammates = true;
}

/* Resident data lies on one device, so there the devices of a section are not a team. */
static void add_devices(task_run *run, backend *first, size_t tier)
{
    const route_job job = job_of(run);
    backend *const nearest = is_resident(run) ? route_nearest_device(&job, first) : first;
    if (nearest != first)
        add_lane(run, nearest, run->lane_count);
    add_lane(run, first, is_resident(run) ? run->lane_count : tier);
    backend *other;
    for (size_t i = 1; (other = section_device(first, i)); i++)
        if (other != nearest && !section_lacks(other))
            add_lane(run, other, is_resident(run) ? run->lane_count : tier);
}

/* Returns false if the route has no more backends. */
static bool add_tier(task_run *run)
{
    const size_t tier = run->lane_count;
    while (run->next_stop < run->route.count &&
           (run->lane_count == tier || run->next_stop < run->route.team_end)) {
        const route_stop *const stop = &run->route.stops[run->next_stop++];
        if (!stop->is_passed_over) {
            add_devices(run, stop->backend, tier);
            continue;
        }
        fallback why_not;
        why_not.outcome = FWY_OUTCOME_PASSED_OVER;
        const route_job job = job_of(run);
        why_not.reason.message[0] = '\0';
        if (run->call->report || is_traced(run->call))
            route_explain(&job, &run->route, stop, &why_not);
        lanes_record_fallback(run->call, run->task->operation->id, stop->backend, &why_not);
    }
    return run->lane_count > tier;
}

void lanes_begin(task_run *run)
{
    run->must_choose_lanes = true;
    if (run_is_pinned(run)) {
        run->route.count = 0;
        add_lane(run, run->copier ? run->copier->backend : run->call->only, 0);
    } else {
        const route_job job = job_of(run);
        route_plan(&job, &run->route);
    }
}

static bool has_floor(const task_run *run, const lane *candidate)
{
    return !run_is_pinned(run) && candidate->backend->settings->min_work[run->task->operation->id];
}

/* A job that ended elsewhere meanwhile would hide a required backend's failure to start. */
static bool is_awaited_as_required(const task_run *run, const lane *candidate)
{
    const backend *const section = section_of(candidate->backend);
    for (const lane *each = run->lanes; each < candidate; each++)
        if (each->state == LANE_OPEN && section_of(each->backend) == section)
            return false;
    return candidate->backend->settings->is_required;
}

/* Whether anything else could be done while the lane's backend starts. */
static bool has_alternative(const task_run *run, const lane *candidate)
{
    const bool is_last =
        run->next_stop == run->route.count && candidate == &run->lanes[run->lane_count - 1];
    if (is_resident(run) || is_awaited_as_required(run, candidate))
        return false;
    return (has_floor(run, candidate) && !is_last) ||
           (candidate->has_teammates && candidate->backend->settings->isolated);
}

/* Takes a lane as far towards being open as it can go now. */
static fwy_status advance(task_run *run, lane *candidate, bool may_start)
{
    backend *const tried = candidate->backend;
    const operation_class *const operation = run->task->operation;
    const uint32_t variant = run->task->variant;
    if (candidate->state == LANE_STARTING)
        return self_test_is_under_way(tried, operation, variant) ? FWY_OK
                                                                 : open_lane(run, candidate);
    if (candidate->state != LANE_UNTRIED || !section_may_have(tried))
        return FWY_OK;
    if (!has_alternative(run, candidate) || self_test_is_settled(tried, operation, variant))
        return open_lane(run, candidate);
    if (!may_start && has_floor(run, candidate))
        return FWY_OK;
    if (!self_test_begin(run->call->engine, tried, operation, variant))
        return open_lane(run, candidate);
    candidate->state = LANE_STARTING;
    return FWY_OK;
}

/* The first tier that has an open lane does the work. One that is starting is waited for if it has
 * no floor. If it has one, the next tier works meanwhile, and hands over at the end of a slice. */
fwy_status lanes_choose(task_run *run)
{
    const lane *leader = NULL;
    const lane *starter = NULL;
    run->active_lanes = 0;
    for (size_t i = 0; i < run->lane_count; i++)
        run->lanes[i].is_active = false;
    for (size_t i = 0; i < run->lane_count || (!leader && add_tier(run)); i++) {
        lane *const each = &run->lanes[i];
        if (leader && each->tier != leader->tier)
            break;
        TRY(advance(run, each, !starter || starter->tier == each->tier));
        each->is_active = each->state == LANE_OPEN;
        run->active_lanes += each->is_active;
        if (each->state == LANE_STARTING && !starter)
            starter = each;
        if (!leader && (each->is_active || (each->state == LANE_STARTING && !has_floor(run, each))))
            leader = each;
    }
    if (!leader && !starter)
        return fail(FWY_NO_BACKEND, "no backend could %s this (%.*s)", run->task->operation->name,
                    (int)run->reasons_length, run->reasons);
    run->has_starting_lane = starter;
    run->must_choose_lanes = starter || leader->has_teammates;
    if (run->active_lanes > 1)
        sizing_trim_team(run);
    return FWY_OK;
}

lane *lanes_least_busy_worker(task_run *run, bool is_first)
{
    lane *best = NULL;
    for (lane *each = run->lanes; each < run->lanes + run->lane_count; each++) {
        if (!each->is_active || !session_is_isolated(each->session) ||
            (each->unanswered >= each->depth && !is_first))
            continue;
        if (!best || each->session->places_taken < best->session->places_taken)
            best = each;
    }
    return best;
}

lane *lanes_active_local(task_run *run)
{
    for (lane *each = run->lanes; each < run->lanes + run->lane_count; each++)
        if (each->is_active && !session_is_isolated(each->session))
            return each;
    return NULL;
}

/* From the last lane to the first, so that the report ends with the one that took over. */
void lanes_end(task_run *run, fwy_status status)
{
    const bool is_cancelled = status == FWY_CANCELLED || status == FWY_TIMED_OUT;
    if (!run_is_pinned(run))
        run->fallback.outcome = FWY_OUTCOME_RAN;
    for (lane *each = run->lanes + run->lane_count; each-- > run->lanes;) {
        const backend_settings *const settings = each->backend->settings;
        if (each->state == LANE_STARTING && settings->device_index == 0)
            lanes_record_fallback(run->call, run->task->operation->id, each->backend,
                                  &(fallback){FWY_OUTCOME_PASSED_OVER,
                                              .reason = {"the job ended while it was starting"}});
        if (is_cancelled && each->is_active && !run_is_pinned(run))
            counters_of(each->backend, run->task->operation->id)->cancels++;
        if (each->session)
            close_lane(run, each);
    }
}
