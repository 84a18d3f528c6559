/*
 * Each piece of text goes through all the passes before the next piece starts, so it stays in cache
 * and nothing the size of the input is kept. A pass holds back the tail that it cannot yet decide,
 * and the pass before it appends to that. When rules make a piece grow, what is left of it waits on
 * a stack while the first part goes on ahead.
 */
#include "ops/replace/chain.h"

#include <stdlib.h>

#include "base/error.h"
#include "dispatch/buffer.h"
#include "support/util.h"

#define PIECE (4 * MIB)
/* How much of a tail is searched for a byte that no pattern has. */
#define TAIL_SEARCH 256

/* What a pass keeps from one piece to the next. */
typedef struct pass_state {
    bytes held; /* it begins with the context */
    uint64_t consumed;
} pass_state;

/* Text that waits for a pass. */
typedef struct pending_text {
    size_t pass;
    fwy_input text; /* a buffer of the chain's own, for any pass but the first */
    const uint8_t *data;
    uint64_t position;
    uint64_t stop;
    uint64_t end;
    bool is_last;
} pending_text;

struct chain {
    fwy_rules *rules;
    fwy_replace_options options;
    uint64_t *counts;   /* for one task, before they are added to the caller's */
    bytes pending;      /* a stack */
    bytes buffers;      /* of fwy_buffer *, all that were opened */
    size_t buffers_out; /* how many of those, from the first, hold a pending text */
    pass_state passes[];
};

void matches_add(fwy_matches *total, const pass_task *done, uint64_t base)
{
    if (!total || done->matches.count == 0)
        return;
    total->count += done->matches.count;
    if (done->rules->has_one_text)
        total->last = base + done->matches.last;
}

/* How many bytes that a pass has consumed it must see again, before the next. */
static uint64_t context_of(const chain *self, size_t pass)
{
    return min_u64(self->passes[pass].consumed, pass_context(&self->rules->passes[pass]));
}

uint64_t chain_context(const chain *self)
{
    return context_of(self, 0);
}

/* The offset before which the text so far decides every match. */
static uint64_t decided_stop(const rule_pass *pass, const pending_text *waiting)
{
    const uint64_t end = waiting->end;
    if (waiting->is_last)
        return end;
    const uint64_t available = end - waiting->position;
    const uint64_t reach = min_u64(pass->shape.longest_pattern - 1 + pass_context(pass), available);
    /* No match crosses a byte that is in no pattern, which lets a whole line out at once. */
    for (uint64_t back = 0; back < min_u64(reach, TAIL_SEARCH); back++)
        if (!pass_has_byte(pass, waiting->data[end - 1 - back]))
            return end - back;
    /* With a long pattern, wait until the text is twice its length. Otherwise each small piece
     * would cause the whole tail to be searched again. */
    return reach > TAIL_SEARCH && available < 2 * reach ? waiting->position : end - reach;
}

static fwy_status push_pending(chain *self, call *call, pending_text waiting)
{
    TRY(input_view(call, waiting.text, &waiting.data));
    waiting.stop = decided_stop(&self->rules->passes[waiting.pass], &waiting);
    return bytes_append(&self->pending, &waiting, sizeof waiting);
}

static fwy_buffer **buffers_of(const chain *self)
{
    return (fwy_buffer **)self->buffers.data;
}

static fwy_status take_buffer(chain *self, fwy_buffer **buffer)
{
    if (self->buffers_out == self->buffers.size / sizeof(fwy_buffer *)) {
        TRY(bytes_reserve(&self->buffers, sizeof(fwy_buffer *)));
        TRY(fwy_buffer_open(&buffers_of(self)[self->buffers_out]));
        self->buffers.size += sizeof(fwy_buffer *);
    }
    *buffer = buffers_of(self)[self->buffers_out++];
    buffer_clear(*buffer);
    return FWY_OK;
}

/* Makes what a pass held back the contents of `buffer`. */
static fwy_status resume(call *call, bytes *held, fwy_buffer *buffer)
{
    const size_t size = held->size;
    held->size = 0;
    buffer_clear(buffer);
    return buffer_append(call, buffer, held->data, size);
}

/* The buffer of the pending text that has ended is the last one out, or the last but one. */
static void return_buffer(chain *self, fwy_buffer *buffer)
{
    fwy_buffer **const last = &buffers_of(self)[--self->buffers_out];
    if (*last != buffer) {
        last[-1] = *last;
        *last = buffer;
    }
}

/* Appends to `target` the result for the next piece of a pending text, or for all of it in the last
 * pass. */
static fwy_status run_piece(chain *self, call *call, pending_text *waiting, fwy_buffer *target)
{
    pass_state *const state = &self->passes[waiting->pass];
    const bool is_final = waiting->pass + 1 == self->rules->pass_count;
    const uint64_t begin = waiting->position;
    const bool is_whole = is_final || waiting->stop - begin <= 2 * PIECE;
    const uint64_t skipped = self->options.start - min_u64(self->options.start, state->consumed);
    const pass_range range = {.origin = begin - context_of(self, waiting->pass),
                              .begin = begin,
                              .first = begin + min_u64(skipped, waiting->stop - begin),
                              .stop = is_whole ? waiting->stop : begin + PIECE,
                              .end = waiting->end};
    pass_task task = pass_task_for(self->rules, waiting->pass, range);
    task.counts = self->counts;
    task.enough = is_final ? UINT64_MAX : 6 * PIECE;
    TRY(dispatch_append(call, &task.base, waiting->text, target));

    matches_add(self->options.matches, &task, state->consumed - begin);
    for (uint32_t i = 0; self->counts && i < task.pass->shape.rule_count; i++)
        self->options.counts[task.pass->first_rule + i] += self->counts[i];
    state->consumed += task.base.position - begin;
    waiting->position = task.base.position;
    return FWY_OK;
}

/* Saves the undecided tail for the pass's next piece. The caller keeps that of the first pass. */
static fwy_status end_pending(chain *self, const pending_text *ended)
{
    if (ended->pass == 0)
        return FWY_OK;
    return_buffer(self, ended->text.buffer);
    const uint64_t kept = ended->position - context_of(self, ended->pass);
    if (kept == ended->end)
        return FWY_OK;
    return bytes_append(&self->passes[ended->pass].held, ended->data + kept, ended->end - kept);
}

static fwy_status feed(chain *self, call *call, size_t pass, fwy_buffer *text, bool is_last)
{
    const pending_text fed = {pass, fwy_from_buffer(text), .position = context_of(self, pass),
                              .end = fwy_buffer_size(text), .is_last = is_last};
    return push_pending(self, call, fed);
}

/* Adds `text` to what `pass` held back, and feeds it only once that decides something. */
static fwy_status add_to_tail(chain *self, call *call, size_t pass, fwy_buffer *text)
{
    bytes *const held = &self->passes[pass].held;
    const uint8_t *data;
    TRY(input_view(call, fwy_from_buffer(text), &data));
    TRY(bytes_append(held, data, fwy_buffer_size(text)));
    const pending_text tail = {
        .data = held->data, .position = context_of(self, pass), .end = held->size};
    if (decided_stop(&self->rules->passes[pass], &tail) == tail.position) {
        return_buffer(self, text);
        return FWY_OK;
    }
    TRY(resume(call, held, text));
    bytes_free(held); /* it may have grown to a whole piece */
    return feed(self, call, pass, text, false);
}

static fwy_status advance(chain *self, call *call, fwy_buffer *output)
{
    pending_text *const top = (pending_text *)(self->pending.data + self->pending.size) - 1;
    const size_t next = top->pass + 1;
    const bool has_work = top->position < top->stop;
    const bool feeds_next = next < self->rules->pass_count && (has_work || top->is_last);
    /* If the next pass holds back more than this piece, append the piece to that tail rather than
     * copy the tail in front of the piece. */
    const bool is_trickle =
        feeds_next && !top->is_last &&
        self->passes[next].held.size > max_u64(top->stop - top->position, TAIL_SEARCH);
    fwy_buffer *target = output;
    if (feeds_next)
        TRY(take_buffer(self, &target));
    if (feeds_next && !is_trickle)
        TRY(resume(call, &self->passes[next].held, target));
    if (has_work)
        TRY(run_piece(self, call, top, target));
    const bool has_ended = top->position >= top->stop;
    if (has_ended) {
        self->pending.size -= sizeof *top;
        TRY(end_pending(self, top));
    }
    if (!feeds_next)
        return FWY_OK;
    return is_trickle ? add_to_tail(self, call, next, target)
                      : feed(self, call, next, target, has_ended && top->is_last);
}

fwy_status chain_push(chain *self, call *call, fwy_input text, uint64_t *position, uint64_t end,
                      bool is_last, fwy_buffer *output)
{
    const uint64_t before = self->passes[0].consumed;
    const pending_text first = {
        .text = text, .position = *position, .end = end, .is_last = is_last};
    TRY(push_pending(self, call, first));
    while (self->pending.size > 0)
        TRY(advance(self, call, output));
    *position += self->passes[0].consumed - before;
    return FWY_OK;
}

void chain_close(chain *self)
{
    for (size_t i = 0; i < self->rules->pass_count; i++)
        bytes_free(&self->passes[i].held);
    for (size_t i = 0; i < self->buffers.size / sizeof(fwy_buffer *); i++)
        fwy_buffer_close(buffers_of(self)[i]);
    bytes_free(&self->buffers);
    bytes_free(&self->pending);
    free(self->counts);
    fwy_rules_close(self->rules);
    free(self);
}

fwy_status chain_open(const fwy_rules *rules, const fwy_replace_options *options, chain **opened)
{
    chain *const self = calloc(1, sizeof *self + rules->pass_count * sizeof *self->passes);
    if (!self)
        return fail_no_memory();
    self->rules = rules_retain(rules);
    self->options = *options;
    if (options->counts && !(self->counts = malloc(rules->count * sizeof *self->counts))) {
        chain_close(self);
        return fail_no_memory();
    }
    *opened = self;
    return FWY_OK;
}
