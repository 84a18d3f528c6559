#include "ops/replace/replace.h"

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "ops/replace/chain.h"
#include "ops/replace/stream.h"

fwy_status replace_begin(const fwy_rules *rules, const fwy_replace_options *options,
                         fwy_replace_options *chosen)
{
    if (!rules)
        return fail(FWY_BAD_ARGUMENT, "the rules are NULL");
    TRY(OPTIONS_READ(chosen, options));
    if (chosen->matches)
        *chosen->matches = (fwy_matches){.last = FWY_NO_OFFSET};
    if (rules->count == 0)
        chosen->counts = NULL;
    if (chosen->counts)
        memset(chosen->counts, 0, rules->count * sizeof *chosen->counts);
    return FWY_OK;
}

/* One pass over a whole text, as far as `before`. With no output it only counts. */
static fwy_status run_pass(call *call, const fwy_rules *rules, size_t pass, fwy_input input,
                           uint64_t before, const fwy_replace_options *options, fwy_buffer *output)
{
    const uint64_t size = input_size(input);
    const pass_range range = {.first = options->start, .stop = min_u64(before, size), .end = size};
    pass_task task = pass_task_for(rules, pass, range);
    task.is_count_only = !output;
    task.counts = options->counts ? options->counts + task.pass->first_rule : NULL;
    TRY(dispatch(call, &task.base, input, output));
    matches_add(options->matches, &task, 0);
    return FWY_OK;
}

/* An output that is also the input changes only once every pass has succeeded. */
static fwy_status run_passes_resident(call *call, const fwy_rules *rules, fwy_input input,
                                      const fwy_replace_options *options, fwy_buffer *output)
{
    progress_expect(call->progress, input_size(input) * rules->pass_count);
    const bool is_in_place = buffer_overlaps(output, input);
    fwy_buffer *between;
    fwy_status status = fwy_buffer_open_resident(call->engine, &between);
    for (size_t pass = 0; status == FWY_OK && pass < rules->pass_count; pass++) {
        const bool is_final = pass + 1 == rules->pass_count;
        status = run_pass(call, rules, pass, pass == 0 ? input : fwy_from_buffer(between),
                          UINT64_MAX, options, is_final && !is_in_place ? output : between);
    }
    if (status == FWY_OK && is_in_place)
        status = buffer_swap(call, output, between);
    fwy_buffer_close(between);
    return status;
}

fwy_status replace_appending(call *call, const fwy_rules *rules, fwy_input input,
                             const fwy_replace_options *options, fwy_buffer *output)
{
    void *state;
    TRY(replace_stream_open(rules, options, &state));
    uint64_t consumed;
    const fwy_status status =
        replace_stream_class.step(state, call, input, 0, true, output, &consumed);
    replace_stream_class.release(state);
    return status;
}

fwy_status replace_text(call *call, const fwy_rules *rules, fwy_input input,
                        const fwy_replace_options *options, fwy_buffer *output)
{
    if (rules->pass_count == 1)
        return run_pass(call, rules, 0, input, UINT64_MAX, options, output);

    call->expected_work = max_u64(call->expected_work, input_size(input));
    TRY(buffer_check_overlap(output, input));
    if (buffer_overlaps(output, input) || buffer_is_resident(output) ||
        buffer_is_resident(input.buffer))
        return run_passes_resident(call, rules, input, options, output);
    return replace_appending(call, rules, input, options, output);
}

static fwy_status replace(call *call, const call_frame *given)
{
    fwy_replace_options options;
    TRY(replace_begin(given->prepared, given->options, &options));
    return replace_text(call, given->prepared, given->input, &options, given->output);
}

fwy_status fwy_replace(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                       const fwy_replace_options *options, fwy_buffer *output, const fwy_call *call)
{
    return FRAME_RUN(replace, engine, rules, input, options, output, call);
}

typedef struct find_frame {
    call_frame common;
    uint64_t before;
} find_frame;

static fwy_status find(call *call, const call_frame *given)
{
    const fwy_rules *const rules = given->prepared;
    fwy_replace_options options;
    TRY(replace_begin(rules, given->options, &options));
    if (!rules->has_one_text)
        return fail(FWY_BAD_ARGUMENT, "a sequential list of several rules cannot be searched "
                                      "without rewriting, since each rule sees another text");
    return run_pass(call, rules, 0, given->input, ((const find_frame *)given)->before, &options,
                    NULL);
}

fwy_status fwy_replace_find(fwy_engine *engine, const fwy_rules *rules, fwy_input input,
                            uint64_t before, const fwy_replace_options *options,
                            const fwy_call *call)
{
    const find_frame given = {{find, engine, rules, input, options, NULL, call, true}, before};
    return frame_run(&given.common, sizeof given);
}

fwy_status fwy_replace_stream_open(fwy_engine *engine, const fwy_rules *rules,
                                   const fwy_replace_options *options, fwy_stream **stream)
{
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(engine);
    fwy_replace_options chosen;
    TRY(replace_begin(rules, options, &chosen));
    void *state;
    TRY(replace_stream_open(rules, &chosen, &state));
    return stream_open(engine, &replace_stream_class, state, stream);
}
