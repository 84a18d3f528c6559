/* Text normally goes through a chain of passes. A long list is instead offered to a backend whole,
 * as FWY_REPLACE_SEQUENCE, and the chain makes a detour over each stretch that the backend gives up
 * on. They switch at a barrier: a byte that is in no pattern, which no match can cross. */
#include "ops/replace/stream.h"

#include <stdlib.h>

#include "base/error.h"
#include "dispatch/buffer.h"
#include "ops/replace/chain.h"
#include "ops/replace/sequence.h"

/* An unfinished stretch up to this long waits for its end. */
#define LONGEST_HELD (4 * KIB)
#define SHORTEST_DETOUR (4 * KIB)

typedef struct replace_stream {
    chain *passes;
    const fwy_rules *rules; /* which the chain keeps alive */
    fwy_replace_options options;
    bool tries_sequence;
    bool is_within_stretch; /* the chain is, so it must go on */
    uint64_t detour;        /* how much the chain gets when a backend gives up */
    uint64_t counts[];      /* for one sequence task */
} replace_stream;

/* What a step works on. */
typedef struct stream_window {
    fwy_input input;
    const uint8_t *text;
    uint64_t position;
    uint64_t end;
    bool is_last;
    fwy_buffer *output;
} stream_window;

static fwy_status run_sequence(replace_stream *self, call *call, stream_window *work, uint64_t end)
{
    const fwy_replace_options *const options = &self->options;
    sequence_task task =
        sequence_task_for(self->rules, &self->rules->sequence, work->text, work->position, end);
    task.counts = options->counts ? self->counts : NULL;
    const fwy_status status = dispatch_append(call, &task.base, work->input, work->output);
    if (call_may_do_without_backend(call, status))
        self->tries_sequence = false;
    else
        TRY(status);

    if (options->matches)
        options->matches->count += task.matches;
    for (size_t i = 0; options->counts && task.matches > 0 && i < self->rules->count; i++)
        options->counts[i] += self->counts[i];
    /* Where a backend keeps giving up, it is asked less and less often. */
    const bool was_worthwhile = task.base.position - work->position >= self->detour;
    self->detour = was_worthwhile || task.base.position == end ? SHORTEST_DETOUR : 2 * self->detour;
    work->position = task.base.position;
    return FWY_OK;
}

/* Gives the chain the text up to a barrier, or all of it if there is none. */
static fwy_status take_detour(replace_stream *self, call *call, stream_window *work)
{
    const uint64_t from = work->position + (self->is_within_stretch ? 0 : self->detour);
    const uint64_t end = after_first_barrier(&self->rules->sequence, work->text, from, work->end);
    self->is_within_stretch = end == 0 && !work->is_last;
    return chain_push(self->passes, call, work->input, &work->position, end > 0 ? end : work->end,
                      !self->is_within_stretch, work->output);
}

static fwy_status alternate(replace_stream *self, call *call, stream_window *work)
{
    TRY(input_view(call, work->input, &work->text));
    const uint64_t whole_end =
        work->is_last
            ? work->end
            : after_last_barrier(&self->rules->sequence, work->text, work->position, work->end);
    if (self->is_within_stretch)
        TRY(take_detour(self, call, work));
    while (!self->is_within_stretch) {
        if (work->position < whole_end)
            TRY(run_sequence(self, call, work, whole_end));
        if (!self->tries_sequence ||
            (work->position >= whole_end && work->end - work->position <= LONGEST_HELD))
            break;
        TRY(take_detour(self, call, work));
    }
    return FWY_OK;
}

static fwy_status step(void *state, call *call, fwy_input input, uint64_t offset, bool is_last,
                       fwy_buffer *output, uint64_t *consumed)
{
    replace_stream *const self = state;
    stream_window work = {input,   NULL,  offset + chain_context(self->passes), input_size(input),
                          is_last, output};
    if (self->tries_sequence)
        TRY(alternate(self, call, &work));
    if (!self->tries_sequence) {
        progress_expect(call->progress, (work.end - work.position) * self->rules->pass_count);
        TRY(chain_push(self->passes, call, input, &work.position, work.end, is_last, output));
    }
    progress_finish(call->progress);
    /* The context is left unconsumed, so that it comes again. */
    *consumed = work.position - offset - (is_last ? 0 : chain_context(self->passes));
    return FWY_OK;
}

static void release(void *state)
{
    chain_close(((replace_stream *)state)->passes);
    free(state);
}

const stream_class replace_stream_class = {step, release};

fwy_status replace_stream_open(const fwy_rules *rules, const fwy_replace_options *options,
                               void **state)
{
    const bool tries_sequence = rules->sequence.table_size > 0 && options->start == 0;
    const size_t count = tries_sequence && options->counts ? rules->count : 0;
    replace_stream *const self = malloc(sizeof *self + count * sizeof *self->counts);
    if (!self)
        return fail_no_memory();
    *self = (replace_stream){.rules = rules,
                             .options = *options,
                             .tries_sequence = tries_sequence,
                             .detour = SHORTEST_DETOUR};
    const fwy_status status = chain_open(rules, options, &self->passes);
    if (status == FWY_OK)
        *state = self;
    else
        free(self);
    return status;
}
