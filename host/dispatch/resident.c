#include "dispatch/resident.h"

#include "dispatch/dispatch.h"
#include "dispatch/engine.h"
#include "support/util.h"

/* ---- Copying is a task too, so that it is staged and sliced like any other ------------------ */

typedef struct copy_task {
    task task;
    uint64_t offset;
} copy_task;

static fwy_status cut_copy(task *self, uint64_t limit, slice *next)
{
    const uint64_t size = min_u64(limit, self->work - self->done);
    next->input_offset = CONTAINER_OF(self, copy_task, task)->offset + self->done;
    next->input_length = next->work = size;
    next->least_room = next->likely_room = next->most_room = size;
    return FWY_OK;
}

static const char *check_copy(task *self, call *call, const slice *answered)
{
    (void)self, (void)call;
    return answered->result.produced[0] == answered->input_length
               ? NULL
               : "it copied only part of a resident buffer";
}

static fwy_status commit_copy(task *self, const slice *answered)
{
    self->done += answered->input_length;
    self->finished = self->done == self->work;
    return FWY_OK;
}

/* `route` says between what, on which session, and for which call. */
static fwy_status copy(run route, uint64_t offset, uint64_t size)
{
    static const task_class class = {.cut = cut_copy, .check = check_copy, .commit = commit_copy};
    copy_task copying = {
        .task = {.class = &class, .work = size, .likely_output = size, .finished = size == 0},
        .offset = offset,
    };
    call inner = call_within(route.call);
    inner.only = route.call->only;
    route.call = &inner;
    route.task = &copying.task;
    route.is_copy = true;
    return run_task(&route);
}

static run route_of(const run *user, contents *source, contents *target)
{
    return (run){.call = user->call,
                 .session = user->session,
                 .fallback = user->fallback,
                 .source = source,
                 .target = target};
}

/* ---- To and on a device --------------------------------------------------------------------- */

static fwy_status allocate(const run *user, uint64_t capacity, placement *placed)
{
    exchange asked;
    exchange_init(&asked, REQUEST_ALLOCATE);
    asked.request.size = max_u64(capacity, 1);
    const fwy_job_status answer = session_ask(user->session, user->call->progress, &asked);
    if (answer == FWY_JOB_CANCELLED)
        TRY(progress_check(user->call->progress));
    if (answer != FWY_JOB_OK)
        return fallback_for_status(user->fallback, answer, &asked.reply.result.reason);
    if (asked.reply.resident == 0)
        return fallback_set(user->fallback, FWY_OUTCOME_FAILED,
                            "it allocated a buffer with no handle");
    user->session->resident_count++;
    *placed = (placement){session_retain(user->session), asked.reply.resident, asked.request.size};
    return FWY_OK;
}

/* Gives `moved` a new place on the user's device, filled from its old one or from host memory. */
static fwy_status move(run *user, contents *moved, bool is_on_device, uint64_t capacity)
{
    contents fresh = {0};
    TRY(allocate(user, capacity, &fresh.placed));
    run route = route_of(user, moved, &fresh);
    route.reads_device = is_on_device;
    route.writes_device = true;
    const fwy_status status = copy(route, 0, moved->size);
    placement_drop(status == FWY_OK ? &moved->placed : &fresh.placed);
    if (status == FWY_OK)
        moved->placed = fresh.placed;
    return status;
}

fwy_status resident_place(run *user)
{
    return move(user, user->source, false, user->source->size);
}

fwy_status resident_grow(run *user, uint64_t capacity)
{
    contents *const target = user->target;
    return move(user, target, true, max_u64(capacity, target->size + target->size / 2));
}

fwy_status resident_read(run *user, contents *placed, uint64_t offset, uint64_t size,
                         contents *fetched)
{
    run route = route_of(user, placed, fetched);
    route.reads_device = true;
    return copy(route, offset, size);
}

/* ---- Back to the host ----------------------------------------------------------------------- */

/* A backend that cannot hand data back has failed, whatever its excuse. */
static fwy_status download(call *call, contents *wanted, contents *fetched, bool *is_lost)
{
    session *const holder = wanted->placed.session;
    *is_lost = !holder || !session_is_alive(holder) || !session_enter(holder);
    if (*is_lost)
        return FWY_OK;

    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    const run route = {.call = call,
                       .session = holder,
                       .fallback = &why_not,
                       .source = wanted,
                       .target = fetched,
                       .reads_device = true};
    const fwy_status status = copy(route, 0, wanted->size);
    *is_lost = fallback_is_set(&why_not);
    if (*is_lost) {
        why_not.outcome = FWY_OUTCOME_FAILED;
        dispatch_record(call, wanted->history->step->operation->id, holder->backend, &why_not);
    }
    holder->backend->last_used = clock_now();
    backend_leave(holder, &why_not);
    return *is_lost ? FWY_OK : status;
}

/* Other threads may be replaying the same step, so each runs a copy of its own. */
static fwy_status replay_step(call *call, const journal *entry, contents *source, contents *target)
{
    task *const step = entry->step->class->keep(entry->step);
    if (!step)
        return fail_no_memory();
    contents_clear(target);
    const fwy_status status = dispatch_run_order(
        &(dispatch_order){.call = call, .task = step, .source = source, .target = target});
    step->class->release(step);
    return status;
}

/* Each step's result comes to host memory, so that a further failure loses nothing. */
static fwy_status replay(call *call, const journal *history, contents *rebuilt)
{
    const journal *steps[JOURNAL_MAX_DEPTH];
    const uint32_t count = history->depth;
    steps[count - 1] = history;
    for (uint32_t i = count - 1; i > 0; i--)
        steps[i - 1] = steps[i]->previous;

    call_note(call, history->step->operation->id,
              "a resident buffer was lost with its backend, and was rebuilt from its source");
    struct call inner = call_within(call);
    inner.only = call->only;
    inner.report = call->report;
    contents origin = {.memory = steps[0]->origin, .size = steps[0]->origin_size};
    contents other = {0};
    contents *source = &origin;
    fwy_status status = FWY_OK;
    for (uint32_t i = 0; i < count && status == FWY_OK; i++) {
        contents *const target = (count - i) % 2 ? rebuilt : &other;
        status = replay_step(&inner, steps[i], source, target);
        source = target;
    }
    contents_free(&other);
    return status;
}

fwy_status resident_fetch(call *call, contents *wanted)
{
    if (!wanted->is_away)
        return FWY_OK;
    contents fetched = {.memory = wanted->memory};
    bool is_lost;
    fwy_status status = download(call, wanted, &fetched, &is_lost);
    if (is_lost) {
        placement_drop(&wanted->placed);
        /* A replay that meets a wrong answer starts again without that backend. */
        const uint32_t relied_on = call_root(call)->relied_on;
        do {
            status = replay(call, wanted->history, &fetched);
            if (status == FWY_WRONG_ANSWER)
                call_root(call)->relied_on = relied_on;
        } while (status == FWY_WRONG_ANSWER && call_check_trust(call) == FWY_OK);
    }
    wanted->memory = fetched.memory;
    TRY(status);
    if (fetched.size != wanted->size)
        return fail(FWY_NO_BACKEND,
                    "a resident buffer came from a backend that gave a wrong answer");

    /* Host memory is the better origin for whatever comes next. */
    wanted->is_away = false;
    journal_release(wanted->history);
    wanted->history = NULL;
    return FWY_OK;
}
