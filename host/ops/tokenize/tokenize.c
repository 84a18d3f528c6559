/* The public calls that tokenize. */
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "dispatch/stream.h"
#include "ops/tokenize/text_call.h"

static fwy_status read_flags(const fwy_vocab *vocab, const fwy_tokenize_options *given,
                             uint32_t *flags)
{
    fwy_tokenize_options options;
    TRY(OPTIONS_READ(&options, given));
    return read_special_choice(vocab, options.special, flags);
}

/* ---- Whole texts ---------------------------------------------------------------------------- */

typedef struct text_frame {
    call_frame common;
    uint64_t *id_count; /* optional, if there is an output */
    bool is_batch;
    const uint64_t *text_offsets;
    size_t document_count;
    uint64_t *id_offsets;
} text_frame;

static fwy_status read_documents(const text_frame *given, text_range *range)
{
    REQUIRE(given->text_offsets && given->id_offsets && given->id_offsets != given->text_offsets);
    TRY(read_text_offsets(given->common.input, given->text_offsets, given->document_count, range));
    given->id_offsets[0] = 0;
    range->id_ends = given->id_offsets + 1;
    return FWY_OK;
}

static fwy_status tokenize(call *call, const call_frame *common)
{
    const text_frame *const given = (const text_frame *)common;
    const fwy_vocab *const vocab = common->prepared;
    REQUIRE(vocab);
    SCOPED(text_call_space_free) text_call_space space = {0};
    text_call self = {call, vocab, .text = common->input,
                      .range = {.end = input_size(common->input), .is_last = true},
                      .space = &space};
    if (given->is_batch)
        TRY(read_documents(given, &self.range));
    TRY(read_flags(vocab, common->options, &self.flags));
    return run_text_call(&self, common->output, given->id_count ? given->id_count : &(uint64_t){0});
}

fwy_status fwy_tokenize(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                        const fwy_tokenize_options *options, fwy_buffer *ids, const fwy_call *call)
{
    const text_frame given = {{tokenize, engine, vocab, text, options, ids, call}};
    return frame_run(&given.common, sizeof given);
}

fwy_status fwy_tokenize_count(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                              const fwy_tokenize_options *options, uint64_t *count,
                              const fwy_call *call)
{
    REQUIRE(count);
    *count = 0;
    const text_frame given = {{tokenize, engine, vocab, text, options, NULL, call, true}, count};
    return frame_run(&given.common, sizeof given);
}

fwy_status fwy_tokenize_batch(fwy_engine *engine, const fwy_vocab *vocab, fwy_input text,
                              const uint64_t *text_offsets, size_t count,
                              const fwy_tokenize_options *options, fwy_buffer *ids,
                              uint64_t *id_offsets, const fwy_call *call)
{
    text_frame given = {{tokenize, engine, vocab, text, options, ids, call, !ids},
                        .is_batch = true,
                        .text_offsets = text_offsets,
                        .document_count = count};
    given.id_offsets = id_offsets;
    return frame_run(&given.common, sizeof given);
}

/* ---- Streams -------------------------------------------------------------------------------- */

#define MAX_HELD_BACK (FWY_TOKENIZE_MAX_UNBROKEN + FWY_TOKENIZE_MAX_TAIL)

typedef struct text_stream {
    fwy_vocab *vocab;
    uint32_t flags;
    uint64_t bytes_done;
    running_score score;

    /* Each stage is a stream of its own, which feeds the next. The last stream tokenizes. */
    stage_run stage;
    fwy_stream *next;
    prepare_space space;
} text_stream;

static fwy_status check_held_back(uint64_t size)
{
    if (size > MAX_HELD_BACK)
        return fail(FWY_BAD_INPUT,
                    "the text has over %zu MiB with no place to cut, which is the "
                    "limit for a stream",
                    FWY_TOKENIZE_MAX_UNBROKEN / MIB);
    return FWY_OK;
}

static fwy_status tokenize_step(void *state, call *call, fwy_input input, uint64_t offset,
                                bool is_last, fwy_buffer *output, uint64_t *consumed)
{
    text_stream *const self = state;
    const text_range range = {offset, input_size(input), is_last};
    text_task task = text_task_for(self->vocab->blob, self->flags, input, range);
    TRY(run_text_task(call, self->vocab, &task, &self->score, self->bytes_done, output));
    *consumed = task.base.done;
    self->bytes_done += *consumed;
    return check_held_back(range.end - offset - *consumed);
}

static fwy_status prepare_step(void *state, call *call, fwy_input input, uint64_t offset,
                               bool is_last, fwy_buffer *output, uint64_t *consumed)
{
    text_stream *const self = state;
    const uint64_t length = input_size(input) - offset;
    const uint8_t *text = (const uint8_t *)"";
    if (length > 0) {
        TRY(input_view(call, input, &text));
        text += offset;
    }
    *consumed = is_last ? length : stage_find_cut(&self->stage, text, length, 0, length);
    if (*consumed == 0 && !is_last)
        return check_held_back(length);
    text_batch batch = {
        {text, *consumed, NULL, self->bytes_done > 0, !is_last}, &(uint64_t){*consumed}, 1};
    TRY(prepare_batch(call, &self->stage, &batch, &self->space));
    if (batch.text.data != text)
        note_host_stage(call, &self->stage);
    self->bytes_done += *consumed;
    TRY(stream_push(self->next, call, fwy_from_memory(batch.text.data, batch.text.size), is_last,
                    output));
    return check_held_back(length - *consumed);
}

static void release_stream(void *state)
{
    text_stream *const self = state;
    fwy_stream_close(self->next);
    fwy_vocab_close(self->vocab);
    prepare_space_free(&self->space);
    free(self);
}

/* Puts another in front of *stream, which may be NULL. */
static fwy_status add_stream(fwy_engine *engine, const stream_class *class, stage_run stage,
                             uint32_t flags, fwy_stream **stream)
{
    fwy_stream *const next = *stream;
    *stream = NULL;
    text_stream *const self = malloc(sizeof *self);
    if (!self) {
        fwy_stream_close(next);
        return fail_no_memory();
    }
    *self = (text_stream){vocab_retain(stage.vocab), flags, .stage = stage, .next = next};
    return stream_open(engine, class, self, stream);
}

fwy_status fwy_tokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                    const fwy_tokenize_options *options, fwy_stream **stream)
{
    static const stream_class tokenizing = {tokenize_step, release_stream};
    static const stream_class preparing = {prepare_step, release_stream};
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(engine && vocab);
    uint32_t flags;
    TRY(read_flags(vocab, options, &flags));
    TRY(add_stream(engine, &tokenizing, (stage_run){vocab}, flags, stream));
    stage_run stages[STAGE_COUNT];
    for (size_t i = stages_for_backend(vocab, flags, stages); i-- > 0;)
        TRY(add_stream(engine, &preparing, stages[i], flags, stream));
    return FWY_OK;
}
