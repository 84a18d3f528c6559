#include "dispatch/frame.h"

#include "base/options.h"
#include "dispatch/buffer_state.h"
#include "dispatch/engine.h"
#include "dispatch/future.h"

static void note_reliance(const call *ended)
{
    for (uint64_t left = ended->relied_on; left; left &= left - 1) {
        backend_account *const used = &ended->engine->accounts[__builtin_ctzll(left)];
        atomic_store_explicit(&used->relied_at, used->last_worked, memory_order_release);
    }
}

/* If the call has relied on a backend that is now retired, either makes it ready to be run again
 * and returns true, or sets *status to say that it is too late for that. */
static bool prepare_to_redo(call *call, fwy_buffer *output, bool is_apart, fwy_status *status)
{
    /* A sink that has failed may have taken part of a piece, and must get no more. */
    if (*status == FWY_IO_ERROR)
        return false;
    /* An output that has replaced the input was checked as it did so. */
    if ((*status == FWY_OK && output && !is_apart) || call_check_trust(call) == FWY_OK)
        return false;
    *status = FWY_WRONG_ANSWER;
    if (call->has_delivered || (buffer_is_sink(output) && fwy_buffer_size(output) > 0))
        return false;
    if (is_apart)
        buffer_clear(output);
    call->relied_on = 0;
    call->progress->completed = 0;
    return true;
}

static fwy_status run_or_submit(const call_frame *given, size_t size)
{
    const bool is_apart = given->output && !buffer_overlaps(given->output, given->input);
    if (is_apart)
        buffer_clear(given->output);
    fwy_call user;
    TRY(OPTIONS_READ(&user, given->user));
    if (user.future)
        return future_submit(given, size, &user);

    call call;
    TRY(call_begin(&call, given->engine, given->user));
    if (!given->output && !given->has_no_output)
        return fail(FWY_BAD_ARGUMENT, "the output is NULL");
    call.destination = given->output ? given->output->destination : NULL;
    call.progress->stop = given->stop;
    if (given->stop || user.deadline)
        TRY(progress_check(call.progress));

    fwy_status status;
    do
        status = given->body(&call, given);
    while (prepare_to_redo(&call, given->output, is_apart, &status));
    if (status == FWY_OK) {
        note_reliance(&call);
        progress_finish(call.progress);
    } else if (is_apart) {
        buffer_clear(given->output);
    }
    return status;
}

fwy_status frame_run(const call_frame *given, size_t size)
{
    const fwy_status status = run_or_submit(given, size);
    if (status != FWY_OK && given->has_failed)
        *given->has_failed = true;
    return status;
}

fwy_status fwy_engine_confirm(fwy_engine *engine, uint64_t since)
{
    call all;
    TRY(call_begin(&all, engine, NULL));
    for (size_t i = 0; i < MAX_DEVICES; i++)
        if (engine->accounts[i].relied_at > since)
            all.relied_on |= UINT64_C(1) << i;
    return call_check_trust(&all);
}
