#include "dispatch/call.h"

#include <stdio.h>

#include "base/options.h"
#include "dispatch/engine.h"
#include "dispatch/report.h"

fwy_status call_begin(call *self, fwy_engine *engine, const fwy_call *user)
{
    *self = (call){.engine = engine};
    if (!engine)
        return fail(FWY_BAD_ARGUMENT, "the engine is NULL");
    engine_follow_fork(engine);
    return OPTIONS_READ(&self->user, user);
}

call call_within(call *parent)
{
    return (call){.engine = parent->engine, .parent = parent};
}

fwy_status call_check_trust(call *self)
{
    for (uint32_t left = call_root(self)->relied_on; left; left &= left - 1) {
        const backend *const used = &self->engine->backends[__builtin_ctz(left)];
        if (used->state == FWY_BACKEND_RETIRED)
            return fail(FWY_WRONG_ANSWER,
                        "%s gave a wrong answer, so the results that it had already delivered "
                        "cannot be trusted; do the job again without it",
                        used->settings->name);
    }
    return FWY_OK;
}

call call_on_reference(call *parent)
{
    call check = call_within(parent);
    check.only = &parent->engine->checker;
    return check;
}

bool call_is_answered_by_reference(const call *self)
{
    return self->answering && self->answering->is_reference;
}

call *call_root(call *self)
{
    while (self->parent)
        self = self->parent;
    return self;
}

bool call_has_callbacks(call *self)
{
    const fwy_call *const user = &call_root(self)->user;
    return user->cancelled || user->progress;
}

/* Work that is redone after a failure is not shown as undone. */
static void show_progress(call *self, uint64_t done)
{
    self->work_shown = max_u64(self->work_shown, done);
    self->work_total = max_u64(self->work_total, self->work_shown);
    if (self->user.progress && self->work_total > 0)
        self->user.progress(self->user.context, self->work_shown, self->work_total);
}

bool call_poll(call *self, double fraction)
{
    call *const root = call_root(self);
    if (root->is_cancelled || !call_has_callbacks(root))
        return root->is_cancelled;
    const uint64_t now = clock_now();
    if (now < root->next_poll)
        return false;
    /* A little under a tick, so that a wait of one tick never just misses. */
    root->next_poll = now + TICK * 3 / 4;

    const uint64_t in_slice = self == root ? (uint64_t)(fraction * (double)root->slice_work) : 0;
    show_progress(root,
                  root->work_before + root->slice_start + min_u64(in_slice, root->slice_work));
    root->is_cancelled = root->user.cancelled && root->user.cancelled(root->user.context);
    return root->is_cancelled;
}

fwy_status call_check(call *self)
{
    return call_poll(self, 0) ? fail(FWY_CANCELLED, "cancelled") : FWY_OK;
}

void call_expect(call *self, uint64_t work)
{
    self->work_total = max_u64(self->work_total, work);
}

void call_complete(call *self, uint64_t work)
{
    self->work_before += work;
    self->slice_start = 0;
    self->slice_work = 0;
    if (self->work_before >= self->work_total)
        show_progress(self, self->work_before);
}

fwy_status call_advance(call *self, uint64_t work)
{
    if (work > 0)
        call_complete(self, work);
    return call_check(self);
}

void call_note(call *self, fwy_operation operation, const char *format, ...)
{
    if (!self->user.report)
        return;
    char note[REPORT_REASON_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    const fwy_report_entry entry = {"host", operation, FWY_OUTCOME_NOTE, note};
    report_add(self->user.report, &entry);
}

void call_log(const call *self, fwy_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_message_v(&self->engine->logger, level, format, arguments);
    va_end(arguments);
}

uint32_t call_threads(const call *self)
{
    return self->engine->settings.threads;
}

void call_parallel_for(const call *self, uint64_t count, fwy_loop_body *body, void *context)
{
    pool_run(&self->engine->pool, count, body, context, NULL);
}
