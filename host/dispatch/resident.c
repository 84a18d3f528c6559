#include "dispatch/resident.h"

#include "dispatch/engine.h"
#include "dispatch/lanes.h"
#include "support/util.h"

/* For less, the round trip to a worker costs more than pinned memory saves. */
#define LEAST_PINNED_READ (4 * MIB)

/* ---- Copying is a task too, so that it is staged and sliced like any other ------------------ */

typedef struct copy_task {
    task task;
    uint64_t offset;
} copy_task;

static void rewind_copy(task *self)
{
    self->position = 0;
    self->finished = self->work == 0;
}

static fwy_status cut_copy(const task *self, const slice_bounds *bounds, slice *next)
{
    const uint64_t size = min_u64(bounds->size, bounds->stop - bounds->start);
    next->end = bounds->start + size;
    next->input_offset = CONTAINER_OF(self, const copy_task, task)->offset + bounds->start;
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
    self->position = self->done = answered->end;
    self->finished = self->done == self->work;
    return FWY_OK;
}

typedef enum copy_direction {
    COPY_UP,
    COPY_DOWN,
    COPY_ON_DEVICE
} copy_direction;

static fwy_status run_copier(call *call, session *user, task *copying, copy_direction direction,
                             contents *source, contents *target, fallback *why_not)
{
    struct call inner = call_within(call);
    inner.only = call->only;
    inner.fallback = why_not;
    task_run run;
    run_init(&run, &inner, copying, source, target);
    run.copier = user;
    run.reads_device = direction != COPY_UP;
    run.writes_device = direction != COPY_DOWN;
    return run_task(&run);
}

static fwy_status copy(call *call, session *user, copy_direction direction, contents *source,
                       uint64_t offset, uint64_t size, contents *target, fallback *why_not)
{
    static const task_class class = {rewind_copy, cut_copy, check_copy, commit_copy};
    copy_task copying = {{&class, .work = size, .likely_output = size, .end = size}, offset};
    return run_copier(call, user, &copying.task, direction, source, target, why_not);
}

fwy_status resident_run(call *call, session *user, task *copying, contents *placed,
                        fallback *why_not)
{
    return run_copier(call, user, copying, COPY_DOWN, placed, NULL, why_not);
}

/* ---- To and on a device --------------------------------------------------------------------- */

/* Leaves *lent as it is if the backend does not map the block, through no fault of its own. */
static fwy_status map(call *call, session *user, shared_block *block, placement *lent,
                      fallback *why_not)
{
    if (!card_is_reached_by(block->card, &user->description))
        return FWY_OK;
    fwy_reason reason = {0};
    const fwy_job_status answer = block_map(block, user, call->progress, &reason);
    if (answer == FWY_JOB_CANCELLED)
        TRY(progress_check(call->progress));
    if (answer == FWY_JOB_DECLINED || answer == FWY_JOB_NO_MEMORY) {
        call_log(call, FWY_LOG_INFO,
                 "%s cannot map device memory, so data goes through the host: %s",
                 user->settings->name, reason.message);
        return FWY_OK;
    }
    if (answer != FWY_JOB_OK)
        return fallback_for_status(why_not, answer, &reason);
    placement_drop(lent);
    *lent = placement_make(user, block->handle, block_capacity(block), block);
    return FWY_OK;
}

static fwy_status allocate(call *call, session *user, uint64_t capacity, placement *placed,
                           fallback *why_not)
{
    exchange asked;
    exchange_init(&asked, REQUEST_ALLOCATE);
    asked.request.size = max_u64(capacity, 1);
    const fwy_job_status answer = queue_ask(user, call->progress, &asked);
    if (answer == FWY_JOB_CANCELLED)
        TRY(progress_check(call->progress));
    if (answer != FWY_JOB_OK)
        return fallback_for_status(why_not, answer, &asked.reply.result.reason);
    if (asked.reply.resident == 0)
        return fallback_set(why_not, FWY_OUTCOME_FAILED, "it allocated a buffer with no handle");
    *placed = placement_make(user, asked.reply.resident, asked.request.size, NULL);
    return FWY_OK;
}

/* A result that is bound for a tensor is made in a shared block, which saves a copy. Only the
 * backend's own memory counts against max_vram, so a backend with that limit keeps to its own. */
static fwy_status allocate_result(call *call, session *user, uint64_t capacity, placement *placed,
                                  fallback *why_not)
{
    card *const home = call->destination;
    shared_block *block;
    if (home && user->settings->max_vram == 0 && card_is_reached_by(home, &user->description) &&
        card_take_block(home, capacity, true, &block) == FWY_OK) {
        const fwy_status status = map(call, user, block, placed, why_not);
        block_release(block);
        TRY(status);
    }
    return placed->session ? FWY_OK : allocate(call, user, capacity, placed, why_not);
}

/* Gives `moved` a new place on the device, filled from its old one or from host memory. */
static fwy_status move(call *call, session *user, copy_direction direction, contents *moved,
                       uint64_t capacity, fallback *why_not)
{
    contents fresh = {0};
    TRY((direction == COPY_UP ? allocate : allocate_result)(call, user, capacity, &fresh.placed,
                                                            why_not));
    const fwy_status status = copy(call, user, direction, moved, 0, moved->size, &fresh, why_not);
    placement_drop(status == FWY_OK ? &moved->placed : &fresh.placed);
    if (status == FWY_OK)
        moved->placed = fresh.placed;
    return status;
}

fwy_status resident_place(call *call, session *user, contents *source, fallback *why_not)
{
    return move(call, user, COPY_UP, source, source->size, why_not);
}

fwy_status resident_grow(call *call, session *user, contents *target, uint64_t capacity,
                         fallback *why_not)
{
    return move(call, user, COPY_ON_DEVICE, target,
                max_u64(capacity, target->size + target->size / 2), why_not);
}

fwy_status resident_read(call *call, session *user, contents *placed, uint64_t offset,
                         uint64_t size, contents *fetched, fallback *why_not)
{
    return copy(call, user, COPY_DOWN, placed, offset, size, fetched, why_not);
}

/* ---- Shared blocks -------------------------------------------------------------------------- */

fwy_status resident_lend(call *call, session *user, contents *source, fallback *why_not)
{
    return map(call, user, source->shared, &source->placed, why_not);
}

static bool enter_holder(const contents *placed)
{
    session *const holder = placed->placed.session;
    return holder && session_is_alive(holder) && session_enter(holder);
}

/* A backend that cannot hand data back has failed, whatever its excuse. Returns whether it has. */
static bool leave_holder(call *call, const contents *placed, fallback *why_not)
{
    session *const holder = placed->placed.session;
    const bool has_failed = fallback_is_set(why_not);
    if (has_failed)
        why_not->outcome = FWY_OUTCOME_FAILED;
    if (has_failed && placed->history)
        lanes_record_fallback(call, placed->history->step->operation->id, holder->backend, why_not);
    holder->backend->last_used = clock_now();
    backend_leave(holder, why_not);
    return has_failed;
}

fwy_status resident_hand_over(call *call, contents *placed, uint64_t offset, uint64_t size,
                              shared_block *target, bool *is_copied)
{
    *is_copied = false;
    if (!enter_holder(placed))
        return FWY_OK;
    session *const holder = placed->placed.session;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    contents mapped = {0};
    fwy_status status = map(call, holder, target, &mapped.placed, &why_not);
    if (mapped.placed.session) {
        status = copy(call, holder, COPY_ON_DEVICE, placed, offset, size, &mapped, &why_not);
        *is_copied = status == FWY_OK;
    }
    placement_drop(&mapped.placed);
    return leave_holder(call, placed, &why_not) ? FWY_OK : status;
}

static fwy_status read_block(call *call, const shared_block *block, uint64_t size,
                             contents *fetched)
{
    TRY(contents_reserve(fetched, call, size));
    TRY(block_read(block, 0, size, contents_data(fetched)));
    fetched->size = size;
    return FWY_OK;
}

/* ---- Back to the host ----------------------------------------------------------------------- */

static fwy_status download(call *call, contents *wanted, uint64_t offset, uint64_t size,
                           contents *fetched, bool *is_lost)
{
    *is_lost = !enter_holder(wanted);
    if (*is_lost)
        return FWY_OK;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    const fwy_status status =
        resident_read(call, wanted->placed.session, wanted, offset, size, fetched, &why_not);
    *is_lost = leave_holder(call, wanted, &why_not);
    return *is_lost ? FWY_OK : status;
}

fwy_status resident_peek(call *call, contents *wanted, uint64_t offset, uint64_t size, void *data,
                         bool *is_read)
{
    *is_read = true;
    if (wanted->shared)
        return block_read(wanted->shared, offset, size, data);
    segment memory = segment_borrow(data, size);
    bool is_lost;
    TRY(download(call, wanted, offset, size, &(contents){.memory = &memory}, &is_lost));
    *is_read = !is_lost;
    return FWY_OK;
}

/* Pages that are fresh, or not pinned, cost many times the transfer. So a block keeps the memory
 * that it was last read into, and a backend that has the block mapped does the reading, since it
 * pins. */
static fwy_status fetch_shared(call *call, const contents *wanted, contents *fetched)
{
    shared_block *const block = wanted->shared;
    const bool uses_landing = !fetched->memory;
    if (uses_landing)
        fetched->memory = block->landing;
    contents mapped = {wanted->size,
                       .placed = {block->importer, block->handle, block_capacity(block), block}};
    bool is_lost = true;
    fwy_status status = FWY_OK;
    if (wanted->size >= LEAST_PINNED_READ)
        status = download(call, &mapped, 0, mapped.size, fetched, &is_lost);
    if (is_lost) {
        fetched->size = 0;
        status = read_block(call, block, wanted->size, fetched);
    }
    if (uses_landing)
        block->landing = segment_retain(fetched->memory);
    return status;
}

/* Other threads may be replaying the same step, so each runs a copy of its own. */
static fwy_status replay_step(call *call, const journal *entry, contents *source, contents *target)
{
    task *const step = entry->step->class->keep(entry->step);
    if (!step)
        return fail_no_memory();
    contents_clear(target);
    task_run run;
    run_init(&run, call, step, source, target);
    const fwy_status status = run_task(&run);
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
    const journal_origin *const start = &steps[0]->origin;
    contents origin = {.memory = segment_retain(start->memory),
                       .size = start->memory ? start->size : 0};
    contents other = {0};
    contents *source = &origin;
    fwy_status status =
        start->shared ? read_block(call, start->shared, start->size, &origin) : FWY_OK;
    for (uint32_t i = 0; i < count && status == FWY_OK; i++) {
        contents *const target = (count - i) % 2 ? rebuilt : &other;
        status = replay_step(&inner, steps[i], source, target);
        source = target;
    }
    contents_free(&origin);
    contents_free(&other);
    return status;
}

/* A replay that meets a wrong answer starts again without that backend. */
static fwy_status rebuild(call *call, contents *wanted, contents *rebuilt)
{
    struct call *const root = call_root(call);
    const uint64_t relied_on_before = root->relied_on;
    fwy_status status;
    do {
        root->relied_on = 0;
        status = replay(call, wanted->history, rebuilt);
    } while (status == FWY_WRONG_ANSWER);
    if (status == FWY_OK && rebuilt->size == wanted->size)
        wanted->rebuilt_by = root->relied_on;
    root->relied_on |= relied_on_before;
    return status;
}

fwy_status resident_fetch(call *call, contents *wanted)
{
    if (!wanted->is_away)
        return FWY_OK;
    contents fetched = {.memory = wanted->memory};
    bool is_lost = false;
    fwy_status status = wanted->shared
                            ? fetch_shared(call, wanted, &fetched)
                            : download(call, wanted, 0, wanted->size, &fetched, &is_lost);
    if (is_lost) {
        placement_drop(&wanted->placed);
        status = rebuild(call, wanted, &fetched);
    }
    wanted->memory = fetched.memory;
    TRY(status);
    if (fetched.size != wanted->size)
        return fail(FWY_NO_BACKEND,
                    "a resident buffer came from a backend that gave a wrong answer");

    /* What comes next needs no more of the history. */
    wanted->is_away = false;
    journal_release(wanted->history);
    wanted->history = NULL;
    return FWY_OK;
}
