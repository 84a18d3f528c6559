#include "ops/tokenize/island_task.h"

#include <stdlib.h>

#include "ops/tokenize/operation.h"
#include "support/islands.h"

/* A slice gets this much room for keys, and an eighth of its length more. With more keys than that,
 * the host would do as well to normalise the text itself. */
#define LEAST_KEY_ROOM (256 * KIB)
#define MOST_KEY_ROOM (16 * MIB)
#define MOST_KEYS_IN_ALL (64 * MIB)

/* A slice this long has a place to stop, unless an island is too long. */
#define SURE_LENGTH (FWY_ISLAND_MARGIN + 2 * (uint64_t)FWY_MAX_ISLAND)

static island_task *island_task_of(const task *base)
{
    return CONTAINER_OF(base, island_task, base);
}

static bool is_survey(const island_task *self)
{
    return self->base.variant == FWY_TOKENIZE_SURVEY;
}

/* Normalising seldom adds more than a few marks. */
static uint64_t likely_edited_size(uint64_t length)
{
    return length + length / 8 + KIB;
}

static void pass_empty_documents(island_task *self)
{
    self->documents_done = text_range_pass_empty(&self->source.range, self->documents_done,
                                                 self->base.position, self->output_size);
}

static void rewind_task(task *base)
{
    island_task *const self = island_task_of(base);
    *self = (island_task){*base, self->source, self->keys, self->edits};
    if (self->keys)
        self->keys->size = 0;
    base->position = self->source.range.start;
    base->finished = base->work == 0;
    pass_empty_documents(self);
}

static void ask_for_room(const island_task *self, size_t documents, slice *next)
{
    const uint64_t length = next->input_length;
    next->output_count = FWY_TOKENIZE_OUT_ENDS + 1;
    if (is_survey(self)) {
        next->output_sizes[FWY_ISLANDS_OUT_KEYS] =
            min_u64(min_u64(length * SMALLEST_KEY, LEAST_KEY_ROOM + length / 8), MOST_KEY_ROOM);
        return;
    }
    next->inputs[next->input_count++] = side_memory(self->edits.table.data, self->edits.table.size);
    next->output_sizes[FWY_TOKENIZE_OUT_ENDS] = documents * sizeof(uint64_t);
    next->most_room = length * self->edits.growth;
    next->least_room = next->likely_room =
        self->needs_full_room ? next->most_room
                              : min_u64(next->most_room, likely_edited_size(length));
}

static fwy_status cut(const task *base, const slice_bounds *bounds, slice *next)
{
    const island_task *const self = island_task_of(base);
    const text_range *const range = &self->source.range;
    const uint64_t start = bounds->start;
    const uint64_t size = bounds->size / (self->needs_full_room ? self->edits.growth : 1);
    const uint64_t wanted = max_u64(min_u64(size, bounds->work) + FWY_ISLAND_MARGIN,
                                    start == base->position ? 2 * self->stalled_length : 0);
    uint64_t length = min_u64(bounds->stop - start, min_u64(wanted, FWY_TOKENIZE_MAX_TEXT));

    const size_t first = text_range_documents_until(range, 0, range->document_count, start);
    const size_t most = min_u64(range->document_count - first, bounds->size / sizeof(uint64_t) + 1);
    const size_t documents = text_range_documents_until(range, first, most, start + length);
    const uint64_t *const ends = range->document_ends + first;
    next->is_last = documents > 0;
    next->is_open_ended = !next->is_last;
    length = next->is_last ? ends[documents - 1] - start : length;
    next->end = start + length;
    next->work = next->input_length = length;
    next->input_offset = start;

    const fwy_island_params params = {start, start > (first > 0 ? ends[-1] : range->start),
                                      self->source.root, self->edits.slot_count};
    memcpy(next->params, &params, sizeof params);
    next->params_size = sizeof params;
    next->input_count = FWY_ISLANDS_IN_RULES + 1;
    next->inputs[FWY_TOKENIZE_IN_VOCAB] = side_blob(self->source.vocab);
    next->inputs[FWY_TOKENIZE_IN_ENDS] = side_memory(ends, documents * sizeof *ends);
    next->inputs[FWY_ISLANDS_IN_RULES] = side_blob(self->source.rules);
    ask_for_room(self, documents, next);
    return FWY_OK;
}

/* Whether only a lack of room could keep a backend from getting anywhere. */
static bool has_a_stop(const slice *answered)
{
    return answered->is_last || answered->input_length > SURE_LENGTH;
}

static size_t ends_in(const slice *answered)
{
    return answered->result.consumed > 0
               ? answered->inputs[FWY_TOKENIZE_IN_ENDS].size / sizeof(uint64_t)
               : 0;
}

static const char *check_keys(const slice *answered)
{
    const uint8_t *const keys = answered->outputs[FWY_ISLANDS_OUT_KEYS];
    const uint64_t size = answered->result.produced[FWY_ISLANDS_OUT_KEYS];
    uint64_t at = 0;
    while (at + SMALLEST_KEY <= size && FWY_ISLAND_SIZE(load_u32(keys + at)) > 0)
        at += fwy_island_key_size(load_u32(keys + at));
    return at == size ? NULL : "its keys do not fill their output";
}

static const char *check(task *base, call *call, const slice *answered)
{
    (void)call;
    const fwy_job_result *const result = &answered->result;
    const uint64_t left = answered->input_length - result->consumed;
    if (result->consumed == 0 && (result->produced[0] > 0 || result->produced[1] > 0))
        return "it gave output for no input";
    if (result->consumed > 0 && (answered->is_last ? left > 0 : left < FWY_ISLAND_MARGIN))
        return "it stopped in the wrong place";
    if (is_survey(island_task_of(base)))
        return check_keys(answered);
    if (result->consumed == 0 && has_a_stop(answered) && answered->room >= answered->most_room)
        return "it made no progress";
    const size_t count = ends_in(answered);
    if (result->produced[FWY_TOKENIZE_OUT_ENDS] != count * sizeof(uint64_t))
        return "it ended the wrong number of documents";
    const uint64_t *const ends = answered->outputs[FWY_TOKENIZE_OUT_ENDS];
    for (size_t i = 0; i < count; i++)
        if (i + 1 < count ? ends[i] > ends[i + 1]
                          : ends[i] != result->produced[FWY_ISLANDS_OUT_TEXT])
            return "its documents are out of order";
    return NULL;
}

static fwy_status commit(task *base, const slice *answered)
{
    island_task *const self = island_task_of(base);
    const fwy_job_result *const result = &answered->result;
    if (is_survey(self))
        TRY(bytes_append(self->keys, answered->outputs[FWY_ISLANDS_OUT_KEYS],
                         result->produced[FWY_ISLANDS_OUT_KEYS]));
    const uint64_t *const ends = answered->outputs[FWY_TOKENIZE_OUT_ENDS];
    uint64_t *const moved = self->source.range.id_ends;
    for (size_t i = 0; moved && i < ends_in(answered); i++)
        moved[self->documents_done + i] = self->output_size + ends[i];
    self->documents_done += ends_in(answered);
    self->output_size += result->produced[FWY_ISLANDS_OUT_TEXT];
    base->position += result->consumed;
    base->done += result->consumed;
    pass_empty_documents(self);

    const bool lacked_room = result->consumed == 0 && has_a_stop(answered);
    self->stalled_length = result->consumed == 0 && !lacked_room ? answered->input_length : 0;
    self->needs_full_room |= lacked_room && !is_survey(self);
    base->finished = base->done == base->work ||
                     (is_survey(self) && (lacked_room || self->keys->size > MOST_KEYS_IN_ALL));
    return FWY_OK;
}

/* The one that read further has no fewer keys or ends, and they start with the other's. */
static bool agrees(const task *base, const slice *answered, const slice *sample)
{
    (void)base;
    const fwy_job_result *const ours = &answered->result;
    const fwy_job_result *const right = &sample->result;
    if ((ours->consumed >= right->consumed && ours->produced[1] < right->produced[1]) ||
        (ours->consumed <= right->consumed && ours->produced[1] > right->produced[1]))
        return false;
    const uint64_t common = min_u64(ours->produced[1], right->produced[1]);
    return common == 0 || memcmp(answered->outputs[1], sample->outputs[1], common) == 0;
}

/* Only an edit has an output to make again. Its arrays are stored after the task. */
static task *keep(const task *base)
{
    const island_task *const self = island_task_of(base);
    const size_t ends_size = self->source.range.document_count * sizeof(uint64_t);
    island_task *const kept = malloc(sizeof *kept + ends_size + self->edits.table.size);
    if (!kept)
        return NULL;
    *kept = *self;
    blob_retain(self->source.vocab);
    blob_retain(self->source.rules);
    kept->source.range.id_ends = NULL;
    kept->source.range.document_ends =
        memcpy(kept + 1, self->source.range.document_ends, ends_size);
    kept->edits.table.data =
        memcpy((uint8_t *)(kept + 1) + ends_size, self->edits.table.data, self->edits.table.size);
    return &kept->base;
}

static void release(task *kept)
{
    blob_release(island_task_of(kept)->source.vocab);
    blob_release(island_task_of(kept)->source.rules);
    free(island_task_of(kept));
}

static island_task task_for(uint32_t variant, island_source source)
{
    static const task_class class = {rewind_task, cut, check, commit, agrees, keep, release};
    return (island_task){.base = {.class = &class,
                                  .operation = &tokenize_operation,
                                  .variant = variant,
                                  .work = source.range.end - source.range.start,
                                  .end = source.range.end},
                         .source = source};
}

island_task survey_task_for(island_source source, bytes *keys)
{
    source.range.id_ends = NULL;
    island_task made = task_for(FWY_TOKENIZE_SURVEY, source);
    made.keys = keys;
    return made;
}

island_task edit_task_for(island_source source, island_edits edits)
{
    island_task made = task_for(FWY_TOKENIZE_EDIT, source);
    made.edits = edits;
    made.base.likely_output = likely_edited_size(made.base.work);
    return made;
}
