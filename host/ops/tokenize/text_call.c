#include "ops/tokenize/text_call.h"

#include "base/error.h"
#include "dispatch/buffer.h"
#include "ops/tokenize/anchors.h"
#include "ops/tokenize/islands.h"
#include "support/util.h"

void text_call_space_free(text_call_space *self)
{
    for (size_t i = 0; i < STAGE_COUNT; i++)
        prepare_space_free(&self->stages[i]);
    bytes_free(&self->ends);
}

void note_host_stage(call *call, const stage_run *stage)
{
    call_note(call, FWY_OPERATION_TOKENIZE,
              stage->keeps_tokens ? "the text was normalised to NFC"
                                  : "the text was normalised on the host");
}

fwy_status read_text_offsets(fwy_input text, const uint64_t *text_offsets, size_t count,
                             text_range *range)
{
    REQUIRE(text_offsets);
    for (size_t i = 0; i < count; i++)
        if (text_offsets[i] > text_offsets[i + 1])
            return fail(FWY_BAD_ARGUMENT, "document %zu ends before it starts", i);
    if (text_offsets[count] > input_size(text))
        return fail(FWY_BAD_ARGUMENT, "the last document ends after the text");
    *range = (text_range){text_offsets[0], text_offsets[count], true, text_offsets + 1, count};
    return FWY_OK;
}

/* These two point `text` and `range` at the result, if the stages change the text. */

static fwy_status prepare_on_host(text_call *self, const stage_run *stages, size_t stage_count,
                                  bool *has_changed)
{
    text_range *const range = &self->range;
    if (stage_count == 0 || range->start == range->end)
        return FWY_OK;
    const uint8_t *text;
    TRY(input_view(self->call, self->text, &text));
    text += range->start;
    text_batch batch = {{text, range->end - range->start}, NULL, max_u64(range->document_count, 1)};
    TRY(bytes_reserve(&self->space->ends, batch.count * sizeof *batch.ends));
    batch.ends = (uint64_t *)self->space->ends.data;
    for (size_t i = 0; i < batch.count; i++)
        batch.ends[i] =
            (range->document_ends ? range->document_ends[i] : range->end) - range->start;

    const size_t size = batch.text.size;
    for (size_t i = 0; i < stage_count; i++)
        TRY(prepare_batch(self->call, &stages[i], &batch, &self->space->stages[i]));
    if (batch.text.data != text || batch.text.size != size) {
        *has_changed = true;
        note_host_stage(self->call, stages);
        self->text = fwy_from_memory(batch.text.data, batch.text.size);
        range->start = 0;
        range->end = batch.text.size;
        range->document_ends = batch.ends;
    }
    return FWY_OK;
}

/* A stage's result on a device. */
typedef struct edited_text {
    fwy_buffer *text;
    bytes ends;
} edited_text;

typedef struct edited_texts {
    edited_text stages[STAGE_COUNT];
} edited_texts;

static void edited_texts_free(edited_texts *self)
{
    for (size_t i = 0; i < STAGE_COUNT; i++) {
        fwy_buffer_close(self->stages[i].text);
        bytes_free(&self->stages[i].ends);
    }
}

static fwy_status prepare_on_device(text_call *self, const stage_run *stage, edited_text *result,
                                    island_outcome *outcome)
{
    text_range *const range = &self->range;
    text_range listed = *range;
    listed.document_ends = range->document_ends ? range->document_ends : &range->end;
    listed.document_count = max_u64(range->document_count, 1);
    TRY(bytes_reserve(&result->ends, listed.document_count * sizeof *listed.id_ends));
    listed.id_ends = (uint64_t *)result->ends.data;
    TRY(fwy_buffer_open_resident(self->call->engine, &result->text));
    TRY(islands_apply(self->call, stage, self->text, listed, result->text, outcome));
    if (*outcome == ISLANDS_EDITED) {
        self->text = fwy_from_buffer(result->text);
        range->start = 0;
        range->end = input_size(self->text);
        range->document_ends = listed.id_ends;
    }
    return FWY_OK;
}

/* If the ids must come to the host, so must their text. */
static bool suits_device(const text_call *self, const stage_run *stage)
{
    if (!buffer_is_resident(self->text.buffer) || self->range.start == self->range.end ||
        ids_pass_through_host(self->vocab) || !stage_has_islands(stage))
        return false;
    const text_task task = text_task_for(self->vocab->blob, self->flags, self->text, self->range);
    return dispatch_finds_device(self->call, &task.base, self->text,
                                 FWY_VARIANT_BIT(FWY_TOKENIZE_SURVEY) |
                                     FWY_VARIANT_BIT(FWY_TOKENIZE_EDIT));
}

static fwy_status prepare(text_call *self, edited_texts *edited, bool *has_changed)
{
    stage_run stages[STAGE_COUNT];
    const size_t count = stages_for_backend(self->vocab, self->flags, stages);
    size_t done = 0;
    for (; done < count && suits_device(self, &stages[done]); done++) {
        island_outcome outcome;
        TRY(prepare_on_device(self, &stages[done], &edited->stages[done], &outcome));
        if (outcome == ISLANDS_UNSUITED)
            break;
        *has_changed |= outcome == ISLANDS_EDITED;
    }
    return prepare_on_host(self, stages + done, count - done, has_changed);
}

static fwy_status run_task(text_call *self, fwy_buffer *ids, uint64_t *count)
{
    const bool is_passed = ids_pass_through_host(self->vocab);
    const uint32_t flags = self->flags | (ids || is_passed ? 0 : FWY_TOKENIZE_COUNT_ONLY);
    text_task task = text_task_for(self->vocab->blob, flags, self->text, self->range);
    TRY(is_passed ? run_text_task(self->call, self->vocab, &task, &(running_score){0}, 0, ids)
                  : dispatch(self->call, &task.base, self->text, ids));
    *count = task.id_count;
    return FWY_OK;
}

fwy_status run_text_call(text_call *self, fwy_buffer *ids, uint64_t *count)
{
    const fwy_input given = self->text;
    bool has_changed = false;
    SCOPED(edited_texts_free) edited_texts edited = {0};
    if (self->space)
        TRY(prepare(self, &edited, &has_changed));
    if (!ids || !(has_changed || ids_pass_through_host(self->vocab)))
        return run_task(self, ids, count);

    /* If `ids` is also the input, a failure must leave it as it was. The dispatcher cannot see to
     * that when it is given a normalised copy, or when the failure comes after it has finished. */
    fwy_buffer *target;
    TRY(buffer_begin(ids, given, &target));
    return buffer_end(self->call, ids, target, run_task(self, target, count));
}
