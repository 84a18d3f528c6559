#include "dispatch/dispatch.h"

#include <stdio.h>

#include "dispatch/engine.h"
#include "dispatch/report.h"
#include "dispatch/resident.h"
#include "dispatch/route.h"
#include "support/util.h"

typedef struct attempt {
    const dispatch_order *work;
    uint64_t target_start; /* the target's size before the task */
    session *session;
    fallback fallback;
} attempt;

void dispatch_record(call *call, fwy_operation operation, backend *tried, const fallback *why_not)
{
    if (call->only)
        return;
    record_of(tried)->counters.fallbacks[why_not->outcome]++;
    if (why_not->outcome == FWY_OUTCOME_FAILED)
        call_root(call)->failed_backends |= record_of(tried)->bit;
    const fwy_report_entry entry = {tried->settings->name, operation, why_not->outcome,
                                    why_not->reason.message};
    report_add(call->report, &entry);
}

static void record_work(const dispatch_order *assigned, const run *ended, uint64_t work,
                        uint64_t start)
{
    backend *const worker = ended->session->backend;
    const uint64_t now = clock_now();
    worker->last_used = now;
    if (ended->call->only || (work == 0 && fallback_is_set(ended->fallback)))
        return;
    const uint64_t nanoseconds = now - start - min_u64(now - start, ended->time_aside);
    record_of(worker)->counters.calls++;
    record_of(worker)->counters.bytes_in += ended->bytes_in;
    record_of(worker)->counters.bytes_out += ended->bytes_out;
    record_of(worker)->counters.nanoseconds += nanoseconds;
    if (ended->task->finished && worker->failures_in_a_row)
        worker->failures_in_a_row = 0;
    const double seconds = (double)nanoseconds / (double)SECOND;
    if (ended->task->finished && work == ended->task->work)
        route_learn(assigned, worker, seconds);
    const fwy_report_entry entry = {worker->settings->name,
                                    ended->task->operation->id,
                                    FWY_OUTCOME_RAN,
                                    ended->session->description.device.device,
                                    work,
                                    seconds};
    report_add(ended->call->report, &entry);
}

/* A backend gets real work of a kind only after a right answer to a known job of that kind. */
static fwy_status prove(attempt *self)
{
    const task *const task = self->work->task;
    const uint32_t variant = FWY_VARIANT_BIT(task->variant);
    const operation_class *const class = task->operation;
    if (!(self->session->description.device.variants[task->operation->id] & variant))
        return fallback_set(&self->fallback, FWY_OUTCOME_DECLINED, "it does not offer %s:%s",
                            task->operation->name, class->variant_names[task->variant]);
    if (self->work->call->only || !self->session->backend->settings->has_self_test ||
        (self->session->proven_variants[task->operation->id] & variant))
        return FWY_OK;

    call trial = call_within(self->work->call);
    trial.only = self->session->backend;
    trial.fallback = &self->fallback;
    bool is_right = false;
    const fwy_status status = class->self_test(&trial, task->variant, &is_right);
    if (status != FWY_BAD_INPUT && status != FWY_OUTPUT_FULL)
        TRY(status);
    if (status != FWY_OK || !is_right)
        return fallback_for_wrong_answer(&self->fallback, "the known-answer test");
    self->session->proven_variants[task->operation->id] |= variant;
    return FWY_OK;
}

static void rewind_task(task *rewound)
{
    rewound->done = 0;
    rewound->finished = false;
    rewound->class->rewind(rewound);
}

static void start_over(const attempt *self)
{
    contents *const target = self->work->target;
    if (target) {
        placement_drop(&target->placed);
        target->size = self->target_start;
    }
    rewind_task(self->work->task);
}

static bool is_short_of_memory(attempt *self)
{
    if (self->fallback.outcome != FWY_OUTCOME_OUT_OF_MEMORY)
        return false;
    self->fallback.outcome = FWY_OUTCOME_RAN;
    return true;
}

/* A source that does not fit on the device is streamed through it instead. */
static fwy_status bring_source(attempt *self, run *running, bool may_place)
{
    contents *const source = running->source;
    running->reads_device = source->placed.session == self->session;
    if (running->reads_device && may_place)
        return FWY_OK;
    TRY(resident_fetch(running->call, source));
    if (running->reads_device)
        placement_drop(&source->placed);
    running->reads_device = false;
    if (!may_place || source->size == 0)
        return FWY_OK;
    const fwy_status status = resident_place(running);
    running->reads_device = status == FWY_OK;
    return is_short_of_memory(self) ? FWY_OK : status;
}

static fwy_status run_there(attempt *self, bool may_place)
{
    const dispatch_order *const work = self->work;
    run running = {.call = work->call,
                   .task = work->task,
                   .session = self->session,
                   .fallback = &self->fallback,
                   .source = work->source,
                   .target = work->target};
    TRY(bring_source(self, &running, may_place && work->may_place_source));
    running.writes_device =
        may_place && work->may_place_target && work->target && work->target->size == 0;

    const uint64_t done_before = work->task->done;
    const uint64_t start = clock_now();
    const fwy_status status = run_task(&running);
    /* Slices that are committed stay so, unless they were on the device. */
    if (status != FWY_OK && running.writes_device)
        start_over(self);
    record_work(work, &running, work->task->done - min_u64(work->task->done, done_before), start);
    if (status == FWY_OK && running.writes_device && running.target)
        running.target->is_away = running.target->size > 0;
    return status;
}

static fwy_status work_there(attempt *self)
{
    TRY(prove(self));
    const bool may_place = self->session->description.has_resident &&
                           (self->work->may_place_source || self->work->may_place_target);
    const fwy_status status = run_there(self, may_place);
    return may_place && is_short_of_memory(self) ? run_there(self, false) : status;
}

static fwy_status try_backend(attempt *self, backend *tried)
{
    self->fallback.outcome = FWY_OUTCOME_RAN;
    TRY(backend_enter(tried, self->work->call->progress, &self->session, &self->fallback));
    const fwy_status status = work_there(self);
    backend_leave(self->session, &self->fallback);
    return status;
}

static fwy_status try_only(attempt *self)
{
    call *const call = self->work->call;
    const fwy_status status = try_backend(self, call->only);
    if (!fallback_is_set(&self->fallback))
        return status;
    if (call->fallback)
        *call->fallback = self->fallback;
    return fail(FWY_NO_BACKEND, "%s: %s", call->only->settings->name,
                self->fallback.reason.message);
}

static void pass_over(const dispatch_order *work, const route *planned, const route_stop *passed,
                      fallback *why_not)
{
    why_not->outcome = FWY_OUTCOME_PASSED_OVER;
    if (work->call->report)
        route_explain(work, planned, passed, why_not);
    dispatch_record(work->call, work->task->operation->id, passed->backend, why_not);
}

static fwy_status try_each(attempt *self)
{
    const dispatch_order *const work = self->work;
    route planned;
    route_plan(work, &planned);
    char reasons[ERROR_MESSAGE_SIZE];
    size_t length = 0;
    reasons[0] = '\0';
    for (size_t i = 0; i < planned.count; i++) {
        backend *const next = planned.stops[i].backend;
        if (planned.stops[i].is_passed_over) {
            pass_over(work, &planned, &planned.stops[i], &self->fallback);
            continue;
        }
        if (call_root(work->call)->failed_backends & record_of(next)->bit) {
            fallback_set(&self->fallback, FWY_OUTCOME_RESTING, "it failed earlier in this call");
        } else {
            const fwy_status status = try_backend(self, next);
            if (!fallback_is_set(&self->fallback))
                return status;
            dispatch_record(work->call, work->task->operation->id, next, &self->fallback);
            TRY(call_check_trust(work->call));
        }
        snprintf(reasons + length, sizeof reasons - length, "%s%s: %s: %s", length ? "; " : "",
                 next->settings->name, fwy_outcome_name(self->fallback.outcome),
                 self->fallback.reason.message);
        length += strlen(reasons + length);
    }
    return fail(FWY_NO_BACKEND, "no backend could %s this (%s)", work->task->operation->name,
                reasons);
}

fwy_status dispatch_run_order(const dispatch_order *work)
{
    task *const task = work->task;
    rewind_task(task);
    progress *const shown = work->call->parent ? &(progress){0} : work->call->progress;
    progress_expect(shown, task->work);
    if (!task->finished) {
        attempt self;
        self.work = work;
        self.target_start = work->target ? work->target->size : 0;
        TRY(work->call->only ? try_only(&self) : try_each(&self));
        TRY(call_check_trust(work->call));
    }
    progress_complete(shown, task->work);
    return FWY_OK;
}
