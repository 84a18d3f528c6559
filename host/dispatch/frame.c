#include "dispatch/frame.h"

#include "dispatch/buffer.h"
#include "dispatch/engine.h"

static fwy_status run_until_trusted(const call_frame *given, bool is_apart)
{
    call call;
    TRY(call_begin(&call, given->engine, given->user));
    if (!given->output && !given->has_no_output)
        return fail(FWY_BAD_ARGUMENT, "the output is NULL");
    for (;;) {
        const fwy_status status = given->body(&call, given);
        /* An output that has replaced the input was checked as it did so. */
        if ((status == FWY_OK && given->output && !is_apart) || call_check_trust(&call) == FWY_OK) {
            if (status == FWY_OK && (call.relied_on & ~given->engine->relied_on))
                given->engine->relied_on |= call.relied_on;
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

fwy_status frame_run(const call_frame *given)
{
    const bool is_apart = given->output && !buffer_overlaps(given->output, given->input);
    if (is_apart)
        buffer_clear(given->output);
    const fwy_status status = run_until_trusted(given, is_apart);
    if (is_apart && status != FWY_OK)
        buffer_clear(given->output);
    return status;
}

fwy_status fwy_engine_confirm(fwy_engine *engine)
{
    call all;
    TRY(call_begin(&all, engine, NULL));
    all.relied_on = engine->relied_on;
    for (size_t i = 0; i < engine->settings.backend_count; i++)
        if (engine->backends[i].backend.state == FWY_BACKEND_RETIRED)
            engine->relied_on &= ~engine->backends[i].bit;
    return call_check_trust(&all);
}
