#include "dispatch/dispatch.h"

#include <stdio.h>

#include "dispatch/engine.h"
#include "dispatch/report.h"
#include "dispatch/resident.h"
#include "dispatch/route.h"
#include "support/util.h"

typedef struct attempt {
    const assignment *work;
    uint64_t target_start; /* the target's size before the task */
    session *session;
    setback setback;
} attempt;

uint32_t backend_bit(const backend *listed)
{
    return UINT32_C(1) << (listed - listed->engine->backends);
}

void dispatch_record(call *call, fwy_operation operation, backend *tried, const setback *why_not)
{
    if (call->only)
        return;
    tried->counters.fallbacks[why_not->outcome]++;
    if (why_not->outcome == FWY_OUTCOME_FAILED)
        call_root(call)->failed_backends |= backend_bit(tried);
    const fwy_report_entry entry = {tried->settings->name, operation, why_not->outcome,
                                    why_not->reason.message};
    report_add(call->user.report, &entry);
}

static void record_work(const assignment *assigned, const run *ended, uint64_t work, uint64_t start)
{
    backend *const worker = ended->session->backend;
    const uint64_t now = clock_now();
    worker->last_used = now;
    if (ended->call->only || (work == 0 && has_setback(ended->setback)))
        return;
    const uint64_t nanoseconds = now - start - min_u64(now - start, ended->time_aside);
    worker->counters.calls++;
    worker->counters.bytes_in += ended->bytes_in;
    worker->counters.bytes_out += ended->bytes_out;
    worker->counters.nanoseconds += nanoseconds;
    if (ended->task->finished && worker->failures_in_a_row)
        worker->failures_in_a_row = 0;
    const double seconds = (double)nanoseconds / (double)SECOND;
    if (ended->task->finished && work == ended->task->work)
        route_learn(assigned, worker, seconds);
    const fwy_report_entry entry = {worker->settings->name,
                                    ended->task->operation,
                                    FWY_OUTCOME_RAN,
                                    ended->session->description.device.device,
                                    work,
                                    seconds};
    report_add(ended->call->user.report, &entry);
}

/* A backend gets real work of a kind only after a right answer to a known job of that kind. */
static fwy_status prove(attempt *self)
{
    const task *const task = self->work->task;
    const uint32_t variant = FWY_VARIANT_BIT(task->variant);
    const operation_class *const class = operation_class_of(task->operation);
    if (!(self->session->description.device.variants[task->operation] & variant))
        return set_back(&self->setback, FWY_OUTCOME_DECLINED, "it does not offer %s:%s",
                        fwy_operation_name(task->operation), class->variant_names[task->variant]);
    if (self->work->call->only || !self->session->backend->settings->has_self_test ||
        (self->session->proven_variants[task->operation] & variant))
        return FWY_OK;

    call trial = call_within(self->work->call);
    trial.only = self->session->backend;
    trial.setback = &self->setback;
    bool is_right = false;
    const fwy_status status = class->self_test(&trial, task->variant, &is_right);
    if (status != FWY_BAD_INPUT && status != FWY_OUTPUT_FULL)
        TRY(status);
    if (status != FWY_OK || !is_right)
        return set_back_as_wrong(&self->setback, "the known-answer test");
    self->session->proven_variants[task->operation] |= variant;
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
    if (self->setback.outcome != FWY_OUTCOME_OUT_OF_MEMORY)
        return false;
    self->setback.outcome = FWY_OUTCOME_RAN;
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
    const assignment *const work = self->work;
    run running = {.call = work->call,
                   .task = work->task,
                   .session = self->session,
                   .setback = &self->setback,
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
    self->setback.outcome = FWY_OUTCOME_RAN;
    TRY(backend_enter(tried, self->work->call, &self->session, &self->setback));
    const fwy_status status = work_there(self);
    backend_leave(self->session, &self->setback);
    return status;
}

static fwy_status try_only(attempt *self)
{
    call *const call = self->work->call;
    const fwy_status status = try_backend(self, call->only);
    if (!has_setback(&self->setback))
        return status;
    if (call->setback)
        *call->setback = self->setback;
    return fail(FWY_NO_BACKEND, "%s: %s", call->only->settings->name, self->setback.reason.message);
}

static void pass_over(const assignment *work, const route *planned, const route_stop *passed,
                      setback *why_not)
{
    why_not->outcome = FWY_OUTCOME_PASSED_OVER;
    if (work->call->user.report)
        route_explain(work, planned, passed, why_not);
    dispatch_record(work->call, work->task->operation, passed->backend, why_not);
}

static fwy_status try_each(attempt *self)
{
    const assignment *const work = self->work;
    route planned;
    route_plan(work, &planned);
    char reasons[ERROR_MESSAGE_SIZE];
    size_t length = 0;
    reasons[0] = '\0';
    for (size_t i = 0; i < planned.count; i++) {
        backend *const next = planned.stops[i].backend;
        if (planned.stops[i].is_passed_over) {
            pass_over(work, &planned, &planned.stops[i], &self->setback);
            continue;
        }
        if (call_root(work->call)->failed_backends & backend_bit(next)) {
            set_back(&self->setback, FWY_OUTCOME_RESTING, "it failed earlier in this call");
        } else {
            const fwy_status status = try_backend(self, next);
            if (!has_setback(&self->setback))
                return status;
            dispatch_record(work->call, work->task->operation, next, &self->setback);
            TRY(call_check_trust(work->call));
        }
        snprintf(reasons + length, sizeof reasons - length, "%s%s: %s: %s", length ? "; " : "",
                 next->settings->name, fwy_outcome_name(self->setback.outcome),
                 self->setback.reason.message);
        length += strlen(reasons + length);
    }
    return fail(FWY_NO_BACKEND, "no backend could %s this (%s)",
                fwy_operation_name(work->task->operation), reasons);
}

fwy_status dispatch_assignment(const assignment *work)
{
    task *const task = work->task;
    rewind_task(task);
    call_expect(work->call, work->call->work_before + task->work);
    if (!task->finished) {
        attempt self;
        self.work = work;
        self.target_start = work->target ? work->target->size : 0;
        TRY(work->call->only ? try_only(&self) : try_each(&self));
        TRY(call_check_trust(work->call));
    }
    call_complete(work->call, task->work);
    return FWY_OK;
}
