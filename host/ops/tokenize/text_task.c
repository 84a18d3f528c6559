#include "ops/tokenize/text_task.h"

#include <stdlib.h>

#include "dispatch/buffer.h"
#include "ops/tokenize/operation.h"
#include "ops/tokenize/seam.h"
#include "support/util.h"

#define ID_SIZE sizeof(uint32_t)

/* Real text takes 3 to 5 bytes an id. */
#define LIKELY_ROOM_PER_BYTE 2

/* A slice up to this long always gets room for an id a byte. */
#define SMALL_SLICE (64 * KIB)

static text_task *text_task_of(const task *base)
{
    return CONTAINER_OF(base, text_task, base);
}

static bool only_counts(const text_task *self)
{
    return self->flags & FWY_TOKENIZE_COUNT_ONLY;
}

size_t text_range_documents_until(const text_range *self, size_t first, size_t most, uint64_t place)
{
    size_t low = 0;
    for (size_t high = most; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (self->document_ends[first + middle] <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t text_range_pass_empty(const text_range *self, size_t first, uint64_t place, uint64_t output)
{
    for (; first < self->document_count && self->document_ends[first] == place; first++)
        if (self->id_ends)
            self->id_ends[first] = output;
    return first;
}

static void pass_empty_documents(text_task *self)
{
    self->documents_done = text_range_pass_empty(&self->range, self->documents_done,
                                                 self->base.position, self->id_count);
}

static void rewind_task(task *base)
{
    text_task *const self = text_task_of(base);
    *self = (text_task){*base, self->vocab, self->flags, self->input, self->range};
    self->base.position = self->range.start;
    self->base.finished = base->work == 0;
    pass_empty_documents(self);
}

static fwy_status cut(const task *base, const slice_bounds *bounds, slice *next)
{
    const text_task *const self = text_task_of(base);
    const text_range *const range = &self->range;
    const uint64_t start = bounds->start;
    const uint64_t stalled = start == base->position ? self->stalled_length : 0;
    if (stalled == FWY_TOKENIZE_MAX_TEXT)
        return fail(FWY_BAD_INPUT, "the text has over 1 GiB with no place to cut");
    const uint64_t wanted =
        max_u64(min_u64(bounds->size / LIKELY_ROOM_PER_BYTE, bounds->work), 2 * stalled);
    uint64_t length = min_u64(bounds->stop - start, min_u64(wanted + 1, FWY_TOKENIZE_MAX_TEXT));

    const size_t first = text_range_documents_until(&self->range, 0, range->document_count, start);
    const size_t most_documents =
        min_u64(range->document_count - first, bounds->size / sizeof(uint64_t) + 1);
    const size_t documents =
        text_range_documents_until(&self->range, first, most_documents, start + length);
    const uint64_t *const ends = documents > 0 ? range->document_ends + first : NULL;

    /* It ends at a cut if it can: the end of a document, the start of the next slice, or a seam. */
    uint64_t cut = documents > 0 ? ends[documents - 1] - start : 0;
    if (!cut && start + length == bounds->stop && (bounds->stop < range->end || range->is_last))
        cut = length;
    if (!cut && bounds->text && start + length < bounds->stop) {
        const uint64_t end =
            first < range->document_count ? range->document_ends[first] : range->end;
        cut = seam_find(blob_data(self->vocab), bounds->text + start, end - start, length);
    }
    length = cut ? cut : length;
    next->end = start + length;
    next->is_open_ended = !cut;

    const fwy_tokenize_params params = {start, self->flags};
    memcpy(next->params, &params, sizeof params);
    next->params_size = sizeof params;
    next->is_last = cut > 0;
    next->work = next->input_length = length;
    next->input_offset = start;
    next->input_count = FWY_TOKENIZE_IN_ENDS + 1;
    next->inputs[FWY_TOKENIZE_IN_VOCAB] = side_blob(self->vocab);
    next->inputs[FWY_TOKENIZE_IN_ENDS] = side_memory(ends, documents * sizeof *ends);
    next->output_count = FWY_TOKENIZE_OUT_ENDS + 1;
    next->output_sizes[FWY_TOKENIZE_OUT_ENDS] = documents * sizeof *ends;
    if (!only_counts(self)) {
        next->most_room = length * ID_SIZE;
        next->least_room =
            (self->needs_full_room ? length : min_u64(length, SMALL_SLICE)) * ID_SIZE;
        next->likely_room = max_u64(length * LIKELY_ROOM_PER_BYTE, next->least_room);
    }
    return FWY_OK;
}

static bool had_full_room(const slice *answered)
{
    return answered->room >= answered->most_room;
}

static size_t ends_in(const slice *answered)
{
    return answered->result.produced[FWY_TOKENIZE_OUT_ENDS] / sizeof(uint64_t);
}

/* A backend may consume nothing only if the text has no place to cut, so the reference is asked
 * whether it finds one. To save time it gets only the start of the text, unless the text is so long
 * that the call is about to fail for lack of a cut. */
static bool has_missed_a_cut(const text_task *self, call *parent, const slice *answered)
{
    const uint64_t length = answered->input_length;
    if (length <= 2 * FWY_TOKENIZE_MAX_TAIL || input_size(self->input) == 0 ||
        call_is_answered_by_reference(parent))
        return false;
    const uint64_t searched = length - FWY_TOKENIZE_MAX_TAIL;
    const bool is_last_chance = length == FWY_TOKENIZE_MAX_TEXT ||
                                (!self->range.is_last && length > FWY_TOKENIZE_MAX_UNBROKEN);
    const text_range range = {self->base.position,
                              self->base.position +
                                  (is_last_chance ? searched : min_u64(searched, SMALL_SLICE))};
    text_task retrial =
        text_task_for(self->vocab, self->flags | FWY_TOKENIZE_COUNT_ONLY, self->input, range);
    call reference = call_on_reference(parent);
    return dispatch(&reference, &retrial.base, self->input, NULL) == FWY_OK &&
           retrial.base.done >= FWY_TOKENIZE_MAX_TAIL;
}

static const char *check(task *base, call *call, const slice *answered)
{
    const text_task *const self = text_task_of(base);
    const fwy_job_result *const result = &answered->result;
    const uint64_t id_count = result->state[FWY_TOKENIZE_STATE_IDS];
    if (id_count > result->consumed)
        return "it gave more ids than it took bytes";
    if (result->produced[FWY_TOKENIZE_OUT_IDS] != (only_counts(self) ? 0 : id_count * ID_SIZE))
        return "its output does not match its count of ids";
    if (result->consumed == 0 && had_full_room(answered) &&
        (answered->is_last || has_missed_a_cut(self, call, answered)))
        return "it made no progress";

    const size_t offered = answered->output_sizes[FWY_TOKENIZE_OUT_ENDS] / sizeof(uint64_t);
    const size_t passed = text_range_documents_until(&self->range, self->documents_done, offered,
                                                     self->base.position + result->consumed);
    if (result->produced[FWY_TOKENIZE_OUT_ENDS] != passed * sizeof(uint64_t))
        return "it ended the wrong number of documents";
    const uint64_t *const id_ends = answered->outputs[FWY_TOKENIZE_OUT_ENDS];
    for (size_t i = 0; i < passed; i++)
        if (id_ends[i] > (i + 1 < passed ? id_ends[i + 1] : id_count))
            return "its documents' ids are out of order";
    return NULL;
}

static fwy_status commit(task *base, const slice *answered)
{
    text_task *const self = text_task_of(base);
    const uint64_t consumed = answered->result.consumed;
    const uint64_t *const id_ends = answered->outputs[FWY_TOKENIZE_OUT_ENDS];
    for (size_t i = 0; self->range.id_ends && i < ends_in(answered); i++)
        self->range.id_ends[self->documents_done + i] = self->id_count + id_ends[i];
    self->documents_done += ends_in(answered);
    self->id_count += answered->result.state[FWY_TOKENIZE_STATE_IDS];
    base->position += consumed;
    base->done += consumed;
    pass_empty_documents(self);

    const uint64_t tail = answered->input_length - consumed;
    const bool is_short_tail = tail <= FWY_TOKENIZE_MAX_TAIL;
    const bool has_stalled = consumed == 0 && had_full_room(answered);
    self->stalled_length = has_stalled ? tail : 0;
    self->needs_full_room |= !is_short_tail && !had_full_room(answered);
    const bool has_seen_all = answered->input_offset + answered->input_length == self->range.end;
    base->finished = base->done == base->work ||
                     (has_seen_all && !answered->is_last && (is_short_tail || has_stalled));
    return FWY_OK;
}

static bool agrees(const task *base, const slice *answered, const slice *sample)
{
    (void)base;
    const size_t common = min_u64(ends_in(answered), ends_in(sample));
    if (answered->result.consumed == sample->result.consumed &&
        answered->result.state[FWY_TOKENIZE_STATE_IDS] !=
            sample->result.state[FWY_TOKENIZE_STATE_IDS])
        return false;
    return common == 0 ||
           memcmp(answered->outputs[FWY_TOKENIZE_OUT_ENDS], sample->outputs[FWY_TOKENIZE_OUT_ENDS],
                  common * sizeof(uint64_t)) == 0;
}

/* The document ends are stored after the task, in the same allocation. */
static task *keep(const task *base)
{
    const text_task *const self = text_task_of(base);
    const size_t ends_size = self->range.document_count * sizeof(uint64_t);
    text_task *const kept = malloc(sizeof *kept + ends_size);
    if (!kept)
        return NULL;
    *kept = *self;
    kept->vocab = blob_retain(self->vocab);
    kept->input = (fwy_input){0};
    kept->range.id_ends = NULL;
    if (ends_size > 0)
        kept->range.document_ends = memcpy(kept + 1, self->range.document_ends, ends_size);
    return &kept->base;
}

static void release(task *kept)
{
    blob_release(text_task_of(kept)->vocab);
    free(text_task_of(kept));
}

text_task text_task_for(blob *vocab, uint32_t flags, fwy_input input, text_range range)
{
    static const task_class class = {rewind_task, cut, check, commit, agrees, keep, release};
    const fwy_vocab_header *const header = blob_data(vocab);
    const uint64_t length = range.end - range.start;
    return (text_task){
        .base = {.class = &class,
                 .operation = &tokenize_operation,
                 .variant = header->variant,
                 .work = length,
                 .end = range.end,
                 .likely_output =
                     flags & FWY_TOKENIZE_COUNT_ONLY ? 0 : length * LIKELY_ROOM_PER_BYTE},
        .vocab = vocab,
        .flags = flags,
        .input = input,
        .range = range,
    };
}
