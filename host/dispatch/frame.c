#include "dispatch/frame.h"

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/engine.h"
#include "dispatch/future.h"

static void note_reliance(const call *ended)
{
    for (uint64_t left = ended->relied_on; left; left &= left - 1) {
        backend_record *const used = &ended->engine->backends[__builtin_ctzll(left)];
        atomic_store_explicit(&used->relied_at, used->backend.last_used, memory_order_release);
    }
}

static fwy_status run_until_trusted(const call_frame *given, const atomic_bool *stop, bool is_apart)
{
    call call;
    TRY(call_begin(&call, given->engine, given->user));
    if (!given->output && !given->has_no_output)
        return fail(FWY_BAD_ARGUMENT, "the output is NULL");
    call.progress->stop = stop;
    if (stop || call.progress->deadline)
        TRY(progress_check(call.progress));
    for (;;) {
        const fwy_status status = given->body(&call, given);
        /* An output that has replaced the input was checked as it did so. */
        if ((status == FWY_OK && given->output && !is_apart) || call_check_trust(&call) == FWY_OK) {
            if (status == FWY_OK)
                note_reliance(&call);
            return status;
        }
        if (call.has_delivered || (buffer_is_sink(given->output) && fwy_buffer_size(given->output)))
            return FWY_WRONG_ANSWER;
        if (is_apart)
            buffer_clear(given->output);
        call.relied_on = 0;
        call.progress->completed = 0;
    }
}

fwy_status frame_run_here(const call_frame *given, const atomic_bool *stop)
{
    const bool is_apart = given->output && !buffer_overlaps(given->output, given->input);
    if (is_apart)
        buffer_clear(given->output);
    const fwy_status status = run_until_trusted(given, stop, is_apart);
    if (is_apart && status != FWY_OK)
        buffer_clear(given->output);
    return status;
}

fwy_status frame_run_extended(const call_frame *given, size_t size)
{
    fwy_call user;
    if (!given->user || OPTIONS_READ(&user, given->user) != FWY_OK || !user.future)
        return frame_run_here(given, NULL);
    const fwy_status status = future_submit(given, size, &user);
    if (status != FWY_OK && given->output && !buffer_overlaps(given->output, given->input))
        buffer_clear(given->output);
    return status;
}

fwy_status fwy_engine_confirm(fwy_engine *engine, uint64_t since)
{
    call all;
    TRY(call_begin(&all, engine, NULL));
    for (size_t i = 0; i < engine->settings.device_count; i++)
        if (engine->backends[i].relied_at > since)
            all.relied_on |= engine->backends[i].bit;
    return call_check_trust(&all);
}
