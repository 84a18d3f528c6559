#include "dispatch/call.h"

#include <stdio.h>

#include "base/options.h"
#include "dispatch/engine.h"
#include "dispatch/report.h"

fwy_status call_begin_without_engine(call *self, const fwy_call *user)
{
    fwy_call given;
    TRY(OPTIONS_READ(&given, user));
    if (given.future)
        return fail(FWY_BAD_ARGUMENT, "this function cannot be submitted");
    *self =
        (call){.report = given.report,
               .job_size = given.job_size,
               .progress = &self->own_progress,
               .own_progress = {given.cancelled, given.progress, given.context, given.deadline}};
    return FWY_OK;
}

fwy_status call_begin(call *self, fwy_engine *engine, const fwy_call *user)
{
    if (!engine)
        return fail(FWY_BAD_ARGUMENT, "the engine is NULL");
    if (log_is_calling_back(&engine->logger))
        return fail(FWY_BAD_ARGUMENT, "a log handler cannot use the engine whose message it has");
    engine_follow_fork(engine);
    TRY(call_begin_without_engine(self, user));
    self->engine = engine;
    self->lineup = engine->lineup;
    return FWY_OK;
}

call call_within(call *parent)
{
    return (call){.engine = parent->engine,
                  .lineup = parent->lineup,
                  .progress = parent->progress,
                  .parent = parent};
}

fwy_status call_check_trust(call *self)
{
    const uint64_t relied_on = call_root(self)->relied_on;
    return relied_on ? engine_check_trust(self->engine, relied_on) : FWY_OK;
}

bool call_may_do_without_backend(call *self, fwy_status status)
{
    return status == FWY_NO_BACKEND && !call_root(self)->lacks_required;
}

call call_on_reference(call *parent)
{
    call check = call_within(parent);
    check.only = parent->lineup->checker;
    return check;
}

bool call_is_answered_by_reference(const call *self)
{
    return self->answering && self->answering->is_reference;
}

bool call_is_answered_by_worker(const call *self)
{
    return self->answering && self->answering->settings->isolated;
}

call *call_root(call *self)
{
    while (self->parent)
        self = self->parent;
    return self;
}

fwy_status call_advance(call *self, uint64_t work)
{
    if (work > 0)
        progress_complete(self->progress, work);
    return progress_check(self->progress);
}

void call_note(call *self, fwy_operation operation, const char *format, ...)
{
    if (!self->report)
        return;
    char note[REPORT_REASON_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    const fwy_report_entry entry = {"host", operation, FWY_OUTCOME_NOTE, note};
    report_add(self->report, &entry);
}

void call_log(const call *self, fwy_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_event_v(&self->engine->logger, (log_fields){level, "note"}, format, arguments);
    va_end(arguments);
}

const settings *call_settings(const call *self)
{
    return &self->lineup->settings;
}

uint32_t call_threads(const call *self)
{
    return self->engine->pool.threads;
}

void call_parallel_for(const call *self, uint64_t count, fwy_loop_body *body, void *context)
{
    pool_run(&self->engine->pool, count, body, context, NULL);
}
