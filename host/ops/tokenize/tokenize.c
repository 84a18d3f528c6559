/* The public calls that tokenize. */
#include <stdlib.h>

#include "base/options.h"
#include "dispatch/buffer.h"
#include "dispatch/frame.h"
#include "dispatch/stream.h"
#include "ops/tokenize/coverage.h"
#include "ops/tokenize/nfc.h"
#include "ops/tokenize/text_task.h"

#define NFC_NOTE "the text was normalised to NFC"

static fwy_status read_flags(const fwy_vocab *vocab, const fwy_tokenize_options *given,
                             uint32_t *flags)
{
    fwy_tokenize_options options;
    TRY(OPTIONS_READ(&options, given));
    if ((unsigned)options.special > FWY_SPECIAL_AS_TEXT)
        return fail(FWY_BAD_ARGUMENT, "options.special is not a fwy_special_tokens");
    const bool as_text = options.special == FWY_SPECIAL_DEFAULT
                             ? vocab->special_is_text
                             : options.special == FWY_SPECIAL_AS_TEXT;
    if (!as_text && *vocab->special_refusal)
        return fail(FWY_BAD_INPUT, "%s; take special tokens as text", vocab->special_refusal);
    *flags = as_text ? FWY_TOKENIZE_SPECIAL_AS_TEXT : 0;
    return FWY_OK;
}

/* ---- Whole texts ---------------------------------------------------------------------------- */

typedef struct text_call {
    call *call;
    const fwy_vocab *vocab;
    uint32_t flags;
    fwy_input text;
    text_range range;

    /* If NFC has work to do, `text` and `range` are pointed at these. */
    bytes normal_text;
    bytes normal_ends;
} text_call;

static fwy_status normalize(text_call *self)
{
    const uint8_t *text;
    TRY(input_view(self->call, self->text, &text));
    text_range *const range = &self->range;
    if (range->start == range->end ||
        nfc_is_inert(self->call, text + range->start, range->end - range->start))
        return FWY_OK;
    call_note(self->call, FWY_OPERATION_TOKENIZE, NFC_NOTE);
    TRY(bytes_reserve(&self->normal_text, range->end - range->start));
    for (uint64_t i = 0, at = range->start; at < range->end || i < range->document_count; i++) {
        const uint64_t end = i < range->document_count ? range->document_ends[i] : range->end;
        TRY(nfc_append(self->call, self->vocab, self->flags, text + at, end - at,
                       &self->normal_text));
        TRY(bytes_append(&self->normal_ends, &(uint64_t){self->normal_text.size}, sizeof end));
        at = end;
    }
    self->text = fwy_from_memory(self->normal_text.data, self->normal_text.size);
    range->start = 0;
    range->end = self->normal_text.size;
    range->document_ends = (const uint64_t *)self->normal_ends.data;
    return FWY_OK;
}

static fwy_status run_task(text_call *self, fwy_buffer *ids, uint64_t *count)
{
    const bool is_checked = self->vocab->refuses_uncovered_bytes;
    const uint32_t flags = self->flags | (ids || is_checked ? 0 : FWY_TOKENIZE_COUNT_ONLY);
    text_task task = text_task_for(self->vocab->blob, flags, self->text, self->range);
    TRY(is_checked ? coverage_dispatch(self->call, &task, 0, ids)
                   : dispatch(self->call, &task.base, self->text, ids));
    *count = task.id_count;
    return FWY_OK;
}

static fwy_status run_text_call(text_call *self, fwy_buffer *ids, uint64_t *count)
{
    const fwy_input given = self->text;
    if (self->vocab->needs_nfc)
        TRY(normalize(self));
    if (!ids || !(self->normal_text.data || self->vocab->refuses_uncovered_bytes))
        return run_task(self, ids, count);

    /* If `ids` is also the input, a failure must leave it as it was. The dispatcher cannot see to
     * that when it is given a normalised copy, or when the failure comes after it has finished. */
    fwy_buffer *target;
    TRY(buffer_begin(ids, given, &target));
    return buffer_end(self->call, ids, target, run_task(self, target, count));
}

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
    const uint64_t *const offsets = given->text_offsets;
    const size_t count = given->document_count;
    REQUIRE(given->text_offsets && given->id_offsets && given->id_offsets != given->text_offsets);
    for (size_t i = 0; i < count; i++)
        if (offsets[i] > offsets[i + 1])
            return fail(FWY_BAD_ARGUMENT, "document %zu ends before it starts", i);
    if (offsets[count] > range->end)
        return fail(FWY_BAD_ARGUMENT, "the last document ends after the text");
    given->id_offsets[0] = 0;
    *range =
        (text_range){offsets[0], offsets[count], true, offsets + 1, count, given->id_offsets + 1};
    return FWY_OK;
}

static fwy_status tokenize(call *call, const call_frame *common)
{
    const text_frame *const given = (const text_frame *)common;
    const fwy_vocab *const vocab = common->prepared;
    REQUIRE(vocab);
    text_call self = {call, vocab, .text = common->input,
                      .range = {.end = input_size(common->input), .is_last = true}};
    if (given->is_batch)
        TRY(read_documents(given, &self.range));
    TRY(read_flags(vocab, common->options, &self.flags));
    const fwy_status status =
        run_text_call(&self, common->output, given->id_count ? given->id_count : &(uint64_t){0});
    bytes_free(&self.normal_text);
    bytes_free(&self.normal_ends);
    return status;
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

    /* A vocabulary with NFC has two streams in a chain: one normalises, and feeds this one, which
     * tokenizes. */
    fwy_stream *next_stage;
    bytes normal_text;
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
    TRY(self->vocab->refuses_uncovered_bytes
            ? coverage_dispatch(call, &task, self->bytes_done, output)
            : dispatch_append(call, &task.base, input, output));
    *consumed = task.base.done;
    self->bytes_done += *consumed;
    return check_held_back(range.end - offset - *consumed);
}

static fwy_status normalize_step(void *state, call *call, fwy_input input, uint64_t offset,
                                 bool is_last, fwy_buffer *output, uint64_t *consumed)
{
    text_stream *const self = state;
    const uint64_t length = input_size(input) - offset;
    const uint8_t *text = (const uint8_t *)"";
    if (length > 0) {
        TRY(input_view(call, input, &text));
        text += offset;
    }
    /* NFC may make an added token that spans the cut. To refuse it as one call does, the text is
     * normalised a token's length further than it is passed on. */
    const size_t lookahead = NFC_MOST_SHRINKAGE * (size_t)vocab_header(self->vocab)->longest;
    const size_t checked = is_last ? length : nfc_safe_prefix_size(self->vocab, text, length);
    *consumed =
        is_last ? length
                : nfc_safe_prefix_size(self->vocab, text, checked - min_u64(checked, lookahead));
    fwy_input normal = fwy_from_memory(text, *consumed);
    if (!nfc_is_inert(call, text, checked)) {
        bytes *const result = &self->normal_text;
        call_note(call, FWY_OPERATION_TOKENIZE, NFC_NOTE);
        result->size = 0;
        TRY(nfc_append(call, self->vocab, self->flags, text + *consumed, checked - *consumed,
                       result));
        const size_t excess = result->size;
        result->size = 0;
        TRY(nfc_append(call, self->vocab, self->flags, text, checked, result));
        normal = fwy_from_memory(result->data, result->size - excess);
    }
    TRY(stream_push(self->next_stage, call, normal, is_last, output));
    return check_held_back(length - *consumed);
}

static void release_stream(void *state)
{
    text_stream *const self = state;
    fwy_stream_close(self->next_stage);
    fwy_vocab_close(self->vocab);
    bytes_free(&self->normal_text);
    free(self);
}

/* Puts a stage in front of *stream, which may be NULL. */
static fwy_status add_stage(fwy_engine *engine, const stream_class *class, const fwy_vocab *vocab,
                            uint32_t flags, fwy_stream **stream)
{
    fwy_stream *const next_stage = *stream;
    *stream = NULL;
    text_stream *const self = malloc(sizeof *self);
    if (!self) {
        fwy_stream_close(next_stage);
        return fail_no_memory();
    }
    *self = (text_stream){vocab_retain(vocab), flags, .next_stage = next_stage};
    return stream_open(engine, class, self, stream);
}

fwy_status fwy_tokenize_stream_open(fwy_engine *engine, const fwy_vocab *vocab,
                                    const fwy_tokenize_options *options, fwy_stream **stream)
{
    static const stream_class tokenizing = {tokenize_step, release_stream};
    static const stream_class normalizing = {normalize_step, release_stream};
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(engine && vocab);
    uint32_t flags;
    TRY(read_flags(vocab, options, &flags));
    TRY(add_stage(engine, &tokenizing, vocab, flags, stream));
    return vocab->needs_nfc ? add_stage(engine, &normalizing, vocab, flags, stream) : FWY_OK;
}
