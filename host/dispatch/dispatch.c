/* Dispatching between buffers: which contents a task reads and writes, and what is remembered so
 * that a result left on a device can be made again. */
#include "dispatch/task.h"

#include "dispatch/buffer_state.h"
#include "dispatch/engine.h"
#include "dispatch/resident.h"
#include "dispatch/run.h"

static fwy_status remember(const task_run *work, const contents *origin, fwy_buffer *output)
{
    /* The caller's own memory may go away, so the journal needs a copy of that. */
    if (!contents_can_grow(origin)) {
        contents_clear(&output->origin);
        TRY(contents_append(&output->origin, work->call, contents_data(origin), origin->size));
        origin = &output->origin;
    }
    const journal_origin start = {origin->shared ? NULL : origin->memory, origin->shared,
                                  origin->size};
    return journal_extend(origin->history, start, work->task, &work->target->history);
}

static fwy_status dispatch_into(call *call, task *task, fwy_input input, fwy_buffer *output,
                                contents *target)
{
    TRY(buffer_check_engine(output, call));
    TRY(input_hold(call, input));
    segment plain = segment_borrow(input.data, input.size);
    contents borrowed = {.size = input.size, .memory = &plain};
    task_run work;
    contents *const source = input.buffer ? &input.buffer->current : &borrowed;
    run_init(&work, call, task, source, target);
    work.may_place_source = buffer_is_resident(input.buffer);
    work.may_place_target = output && buffer_is_resident(output) && task->class->keep;
    const bool is_journal_full = source->history && source->history->depth == JOURNAL_MAX_DEPTH;
    fwy_status status =
        work.may_place_target && is_journal_full ? resident_fetch(call, source) : FWY_OK;
    if (status == FWY_OK)
        status = run_task(&work);
    if (status == FWY_OK && output && work.writes_device && target->is_away)
        status = remember(&work, source, output);
    input_let_go(input);
    return status;
}

fwy_status dispatch(call *call, task *task, fwy_input input, fwy_buffer *output)
{
    if (!output)
        return dispatch_into(call, task, input, NULL, NULL);
    if (!buffer_overlaps(output, input)) {
        buffer_clear(output);
        return dispatch_into(call, task, input, output, &output->current);
    }

    TRY(buffer_check_overlap(output, input));
    const fwy_status status = dispatch_into(call, task, input, output, &output->spare);
    if (status == FWY_OK)
        buffer_promote_spare(output);
    contents_clear(&output->spare);
    return status;
}

fwy_status dispatch_append(call *call, task *task, fwy_input input, fwy_buffer *output)
{
    if (!output)
        return dispatch(call, task, input, NULL);
    if (buffer_overlaps(output, input))
        return fail(FWY_BAD_ARGUMENT, "the input overlaps the output");
    TRY(buffer_check_engine(output, call));
    TRY(resident_fetch(call, &output->current));
    contents_leave_devices(&output->current);
    return dispatch_into(call, task, input, NULL, &output->current);
}

bool dispatch_finds_device(call *call, const task *task, fwy_input input, uint32_t variants)
{
    if (call->only || input_hold(call, input) != FWY_OK)
        return false;
    route planned;
    route_plan(&(route_job){call, task, &input.buffer->current, true}, &planned);
    input_let_go(input);
    for (const route_stop *stop = planned.stops; stop < planned.stops + planned.count; stop++) {
        session *entered;
        if (stop->is_passed_over ||
            backend_enter(stop->backend, call->progress, &entered, &(fallback){0}) != FWY_OK)
            continue;
        const bool is_found =
            entered->description.has_resident &&
            (entered->description.device.variants[task->operation->id] & variants) == variants;
        backend_leave(entered, &(fallback){.outcome = FWY_OUTCOME_RAN});
        return is_found;
    }
    return false;
}
