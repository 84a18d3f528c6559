/*
 * Many documents in one job. They are joined with a separator: a byte that no rule can match, make
 * or tell from the end of a text. It comes through every pass, so the output can be cut at it
 * again. A document's own bytes of that value come through too, and are told apart by counting.
 */
#include "base/error.h"
#include "dispatch/buffer.h"
#include "dispatch/fixture.h"
#include "dispatch/frame.h"
#include "ops/replace/replace.h"
#include "ops/replace/rules.h"
#include "support/util.h"

/* Where matches must start lines, a line feed follows the separator. No match can take that, since
 * it does not start a line itself. */
static size_t gap_size(const fwy_rules *rules)
{
    return rules->passes->matching_flags & FWY_REPLACE_LINE_START ? 2 : 1;
}

static uint64_t count_bytes(const uint8_t *text, const uint8_t *end, int byte)
{
    uint64_t count = 0;
    for (; (text = memchr(text, byte, end - text)); text++)
        count++;
    return count;
}

/* Sets `own_counts` to how many separators each document already had. */
static fwy_status join(const fwy_rules *rules, replace_documents documents, bytes *joined,
                       uint64_t *own_counts)
{
    const uint64_t *const offsets = documents.offsets;
    const uint8_t gap[] = {rules->separator, '\n'};
    TRY(bytes_reserve(joined,
                      offsets[documents.count] - offsets[0] + documents.count * sizeof gap));
    for (size_t i = 0; i < documents.count; i++) {
        const size_t size = offsets[i + 1] - offsets[i];
        uint8_t *const copy = joined->data + joined->size;
        if (size > 0)
            memcpy(copy, documents.text + offsets[i], size);
        own_counts[i] = count_bytes(copy, copy + size, rules->separator);
        memcpy(copy + size, gap, sizeof gap);
        joined->size += size + gap_size(rules);
    }
    return FWY_OK;
}

/* Closes the gaps in `output`, and turns the counts that join gave into offsets. */
static fwy_status split(const fwy_rules *rules, size_t count, fwy_buffer *output, uint64_t *offsets)
{
    const size_t size = fwy_buffer_size(output);
    void *data;
    TRY(fwy_buffer_resize(output, size, &data));
    uint8_t *const text = data;
    size_t kept = 0;
    for (size_t i = 0, begin = 0; i < count; i++) {
        size_t next = begin;
        for (uint64_t left = offsets[i] + 1; left > 0; left--) {
            const uint8_t *const found =
                next < size ? memchr(text + next, rules->separator, size - next) : NULL;
            if (!found)
                return fail(FWY_WRONG_ANSWER, "a backend lost the end of a document");
            next = found + 1 - text;
        }
        memmove(text + kept, text + begin, next - 1 - begin);
        offsets[i] = kept;
        kept += next - 1 - begin;
        begin = next - 1 + gap_size(rules);
    }
    offsets[count] = kept;
    return fwy_buffer_resize(output, kept, &data);
}

/* For rules that use every byte value that could be a separator. */
static fwy_status replace_one_by_one(call *call, const fwy_rules *rules,
                                     replace_documents documents,
                                     const fwy_replace_options *options, fwy_buffer *output,
                                     uint64_t *offsets)
{
    for (size_t i = 0; i < documents.count; i++) {
        const size_t size = documents.offsets[i + 1] - documents.offsets[i];
        offsets[i] = fwy_buffer_size(output);
        if (size > 0)
            TRY(replace_appending(call, rules,
                                  fwy_from_memory(documents.text + documents.offsets[i], size),
                                  options, output));
    }
    offsets[documents.count] = fwy_buffer_size(output);
    return FWY_OK;
}

fwy_status replace_batch(call *call, const fwy_rules *rules, replace_documents documents,
                         const fwy_replace_options *options, fwy_buffer *output,
                         uint64_t *output_offsets)
{
    if (rules->separator == NO_SEPARATOR) {
        TRY(replace_one_by_one(call, rules, documents, options, output, output_offsets));
    } else {
        SCOPED(bytes_free) bytes joined = {0};
        TRY(join(rules, documents, &joined, output_offsets));
        TRY(replace_text(call, rules, fwy_from_memory(joined.data, joined.size), options, output));
        TRY(split(rules, documents.count, output, output_offsets));
    }
    if (options->matches)
        options->matches->last = FWY_NO_OFFSET;
    return FWY_OK;
}

typedef struct batch_frame {
    call_frame common;
    const uint64_t *text_offsets;
    size_t count;
    uint64_t *output_offsets;
} batch_frame;

static fwy_status check_batch(const batch_frame *self, const fwy_replace_options *options)
{
    if (!self->text_offsets || !self->output_offsets || self->text_offsets == self->output_offsets)
        return fail(FWY_BAD_ARGUMENT, "a batch needs two arrays of offsets");
    if (options->start > 0)
        return fail(FWY_BAD_ARGUMENT, "a batch cannot have a start");
    for (size_t i = 0; i < self->count; i++)
        if (self->text_offsets[i] > self->text_offsets[i + 1])
            return fail(FWY_BAD_ARGUMENT, "document %zu ends before it begins", i);
    if (self->text_offsets[self->count] > input_size(self->common.input))
        return fail(FWY_BAD_ARGUMENT, "the last document ends after the text");
    return buffer_check_overlap(self->common.output, self->common.input);
}

static fwy_status run_batch(call *call, const call_frame *given)
{
    const batch_frame *const self = (const batch_frame *)given;
    fwy_buffer *const output = given->output;
    fwy_replace_options options;
    TRY(replace_begin(given->prepared, given->options, &options));
    TRY(check_batch(self, &options));
    replace_documents documents = {NULL, self->text_offsets, self->count};
    TRY(input_view(call, given->input, &documents.text));
    const bool is_in_place = buffer_overlaps(output, given->input);
    if (buffer_owns_memory(output) && !buffer_is_resident(output) && !is_in_place)
        return replace_batch(call, given->prepared, documents, &options, output,
                             self->output_offsets);

    SCOPED_HANDLE(fwy_buffer) made = NULL;
    TRY(fwy_buffer_open(&made));
    TRY(replace_batch(call, given->prepared, documents, &options, made, self->output_offsets));
    if (is_in_place)
        return buffer_swap(call, output, made);
    const uint8_t *data;
    TRY(input_view(call, fwy_from_buffer(made), &data));
    return buffer_append(call, output, data, fwy_buffer_size(made));
}

fwy_status fwy_replace_batch(fwy_engine *engine, const fwy_rules *rules, fwy_input text,
                             const uint64_t *text_offsets, size_t count,
                             const fwy_replace_options *options, fwy_buffer *output,
                             uint64_t *output_offsets, const fwy_call *call)
{
    batch_frame given = {
        {run_batch, engine, rules, text, options, output, call}, text_offsets, count};
    given.output_offsets = output_offsets;
    return frame_run(&given.common, sizeof given);
}
