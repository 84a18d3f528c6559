#include "dispatch/peek.h"

#include "dispatch/buffer_state.h"
#include "dispatch/lanes.h"
#include "dispatch/resident.h"
#include "support/util.h"

fwy_status input_is_away(call *call, fwy_input input, bool *is_away)
{
    TRY(input_hold(call, input));
    *is_away = input.buffer && input.buffer->current.is_away;
    input_let_go(input);
    return FWY_OK;
}

fwy_status input_peek(call *call, fwy_input input, uint64_t offset, uint64_t size, bytes *part)
{
    part->size = 0;
    TRY(bytes_reserve(part, size));
    TRY(input_hold(call, input));
    bool is_read = false;
    fwy_status status = FWY_OK;
    if (input.buffer && input.buffer->current.is_away)
        status = resident_peek(call, &input.buffer->current, offset, size, part->data, &is_read);
    input_let_go(input);
    TRY(status);
    if (is_read) {
        part->size = size;
        return FWY_OK;
    }
    const uint8_t *whole;
    TRY(input_view(call, input, &whole));
    return bytes_append(part, whole + offset, size);
}

/* ---- Excerpts ------------------------------------------------------------------------------- */

/* It is always one slice, which takes about as long as a copy on the device. */
typedef struct excerpt_task {
    task task;
    fwy_excerpt_params wanted;
    size_t most;
    bytes *found;
} excerpt_task;

static void rewind_search(task *base)
{
    base->position = 0;
}

static fwy_status cut_search(const task *base, const slice_bounds *bounds, slice *next)
{
    const excerpt_task *const self = CONTAINER_OF(base, const excerpt_task, task);
    next->end = bounds->stop;
    next->input_length = next->work = base->work;
    next->params_size = sizeof self->wanted;
    memcpy(next->params, &self->wanted, sizeof self->wanted);
    next->output_count = FWY_EXCERPTS_OUT_FOUND + 1;
    next->output_sizes[FWY_EXCERPTS_OUT_FOUND] = self->most * sizeof(fwy_excerpt);
    return FWY_OK;
}

static const char *check_search(task *base, call *call, const slice *answered)
{
    (void)call;
    const fwy_excerpt *const found = answered->outputs[FWY_EXCERPTS_OUT_FOUND];
    const uint64_t size = answered->result.produced[FWY_EXCERPTS_OUT_FOUND];
    bool is_possible = size % sizeof *found == 0;
    for (size_t i = 0; is_possible && i < size / sizeof *found; i++)
        is_possible =
            found[i].offset < base->work && (i == 0 || found[i - 1].offset < found[i].offset);
    return is_possible ? NULL : "its excerpts are out of order, or lie outside the input";
}

static fwy_status commit_search(task *base, const slice *answered)
{
    base->position = base->end;
    base->finished = true;
    return bytes_append(CONTAINER_OF(base, excerpt_task, task)->found,
                        answered->outputs[FWY_EXCERPTS_OUT_FOUND],
                        answered->result.produced[FWY_EXCERPTS_OUT_FOUND]);
}

static bool can_search(const session *candidate, const contents *source)
{
    return candidate->description.has_excerpts && !candidate->backend->is_overdue &&
           (source->placed.session == candidate ||
            (source->shared && card_is_reached_by(source->shared->card, &candidate->description)));
}

/* Starting a backend is the router's decision, so only those that are running are asked. */
static session *enter_searcher(const lineup *listed, const contents *source)
{
    for (size_t i = 0; i < listed->settings.device_count; i++) {
        session *const running = backend_enter_if_running(listed->backends[i]);
        if (running && can_search(running, source))
            return running;
        if (running)
            backend_leave(running, &(fallback){.outcome = FWY_OUTCOME_RAN});
    }
    return NULL;
}

static fwy_status search(call *call, task *searching, contents *source)
{
    session *const user = enter_searcher(call->lineup, source);
    if (!user)
        return FWY_OK;
    fallback why_not = {.outcome = FWY_OUTCOME_RAN};
    fwy_status status = FWY_OK;
    if (source->placed.session != user)
        status = resident_lend(call, user, source, &why_not);
    if (status == FWY_OK && source->placed.session == user)
        status = resident_run(call, user, searching, source, &why_not);
    if (why_not.outcome == FWY_OUTCOME_FAILED)
        lanes_record_fallback(call, FWY_OPERATION_DECOMPRESS, user->backend, &why_not);
    backend_leave(user, &why_not);
    return fallback_is_set(&why_not) ? FWY_OK : status;
}

fwy_status input_find_excerpts(call *call, fwy_input input, fwy_excerpt_params wanted, size_t most,
                               bytes *found)
{
    static const task_class class = {rewind_search, cut_search, check_search, commit_search};
    excerpt_task searching = {
        {&class, .variant = COPY_EXCERPTS, .work = input_size(input), .end = 1},
        wanted,
        most,
        found};
    found->size = 0;
    TRY(input_hold(call, input));
    const fwy_status status = search(call, &searching.task, &input.buffer->current);
    input_let_go(input);
    return status;
}
