#include "common/islands_job.h"

#include <stdlib.h>

#include "common/job.h"
#include "support/islands.h"

#define WORK_BETWEEN_CHECKS (256 * KIB)

typedef struct islands_job {
    const fwy_host *host;
    const fwy_job *job;
    const fwy_island_params *params;
    const fwy_anchor_rules *rules;
    const uint8_t *text;
    size_t length;
    uint64_t work;
    bool is_cancelled;

    bool *is_anchored; /* for each byte */
    uint32_t *listed;  /* in a survey: a hash table of the keys so far */
    uint32_t slot_count;
    uint8_t *output;
    uint64_t room;
    uint64_t size;
    bool has_overflowed;
} islands_job;

typedef struct island_document {
    size_t start;
    size_t end;
    bool has_start; /* it does not begin before the text */
} island_document;

static bool continues(islands_job *self)
{
    if (++self->work % WORK_BETWEEN_CHECKS == 0)
        self->is_cancelled |= !job_continues(self->host, self->job, self->work, 2 * self->length);
    return !self->is_cancelled && !self->has_overflowed;
}

static size_t document_count(const islands_job *self)
{
    return max_u64(self->job->inputs[FWY_TOKENIZE_IN_ENDS].length / sizeof(uint64_t), 1);
}

static island_document document_number(const islands_job *self, size_t index)
{
    const uint64_t *const ends = fwy_span_data(&self->job->inputs[FWY_TOKENIZE_IN_ENDS]);
    const uint64_t origin = self->params->origin;
    return (island_document){index > 0 ? ends[index - 1] - origin : 0,
                             self->job->is_last ? ends[index] - origin : self->length,
                             index > 0 || !self->params->is_continued};
}

/* ---- Anchors -------------------------------------------------------------------------------- */

static uint32_t read_traits(const islands_job *self, size_t end, size_t *at)
{
    const uint32_t code = utf8_next(self->text, end, at);
    return code < FWY_ANCHOR_CODES ? self->rules->traits[code]
                                   : FWY_LEANS_BACK | FWY_MAY_OPEN_TOKEN;
}

/* Returns `at` if no token starts there. */
static size_t token_end(const islands_job *self, size_t at, size_t end)
{
    const fwy_vocab_header *const vocab = fwy_span_data(&self->job->inputs[FWY_TOKENIZE_IN_VOCAB]);
    const uint32_t *const base = fwy_vocab_data(vocab, vocab->base);
    const uint32_t *const check = fwy_vocab_data(vocab, vocab->check);
    const uint32_t *const values = fwy_vocab_data(vocab, vocab->values);
    size_t found = at;
    for (uint32_t slot = vocab->roots[self->params->root]; slot != FWY_NO_TOKEN && at < end;) {
        const uint32_t child = base[slot] + self->text[at++];
        slot = child < vocab->check.count && check[child] == slot ? child : FWY_NO_TOKEN;
        found = slot != FWY_NO_TOKEN && values[slot] != FWY_NO_TOKEN ? at : found;
    }
    return found;
}

static void find_anchors(islands_job *self, island_document document)
{
    size_t uncovered = document.start + document.has_start;
    for (size_t at = document.start, next = at; at < document.end && continues(self); at = next) {
        const uint32_t traits = read_traits(self, document.end, &next);
        const size_t end = traits & FWY_MAY_OPEN_TOKEN ? token_end(self, at, document.end) : at;
        uncovered = end > at ? max_u64(uncovered, end + 1) : uncovered;
        if (traits & FWY_MAY_ANCHOR && at >= uncovered && next < document.end &&
            !(read_traits(self, document.end, &(size_t){next}) & FWY_LEANS_BACK))
            memset(self->is_anchored + at, true, next - at);
    }
}

static size_t find_stop(const islands_job *self)
{
    if (self->job->is_last)
        return self->length;
    const size_t last = self->length - min_u64(self->length, FWY_ISLAND_MARGIN);
    for (size_t at = last; at > 0 && last - at <= (size_t)2 * FWY_MAX_ISLAND; at--)
        if (self->is_anchored[at] && !utf8_continues(self->text[at]))
            return at;
    return 0;
}

/* ---- Islands -------------------------------------------------------------------------------- */

static void put(islands_job *self, const void *data, size_t size)
{
    self->has_overflowed |= size > self->room - self->size;
    if (self->has_overflowed || size == 0)
        return;
    memcpy(self->output + self->size, data, size);
    self->size += size;
}

/* The table's slots count from a word before the output, so that none is 0. */
static void list_key(islands_job *self, uint32_t head, const uint8_t *text)
{
    const uint32_t *const keys = (const uint32_t *)self->output;
    uint32_t place = fwy_island_hash(head, text);
    for (; self->listed[place % self->slot_count] != 0; place++)
        if (island_key_equals(keys + self->listed[place % self->slot_count] - 1, head, text))
            return;
    self->listed[place % self->slot_count] = (uint32_t)(self->size / sizeof *keys) + 1;
    put(self, &head, sizeof head);
    put(self, text, FWY_ISLAND_SIZE(head));
    put(self, &(uint32_t){0}, fwy_island_key_size(head) - sizeof head - FWY_ISLAND_SIZE(head));
}

static void take_island(islands_job *self, island_document document, size_t start, size_t end)
{
    const uint32_t edges = (start == document.start ? FWY_ISLAND_STARTS_DOCUMENT : 0) |
                           (end == document.end ? FWY_ISLAND_ENDS_DOCUMENT : 0);
    size_t first = start;
    if (start > document.start)
        utf8_previous(self->text, &first);
    const uint32_t head = FWY_ISLAND_HEAD((uint32_t)(end - first), edges);
    const bool is_island = !(self->rules->flags & FWY_ANCHORS_KEEP_SPACE) || edges != 0 ||
                           end - start > 1 || self->text[start] != ' ';
    if (self->listed) {
        self->has_overflowed |= end - start > FWY_MAX_ISLAND;
        if (is_island && !self->has_overflowed)
            list_key(self, head, self->text + first);
        return;
    }
    const uint32_t *const edits = fwy_span_data(&self->job->inputs[FWY_ISLANDS_IN_EDITS]);
    const uint32_t index = edits[island_slot(edits, self->slot_count, head, self->text + first)];
    const uint32_t *const size = edits + index + fwy_island_key_size(head) / sizeof *edits;
    if (is_island && index != 0)
        put(self, size + 1, *size);
    else
        put(self, self->text + start, end - start);
}

static void walk_document(islands_job *self, island_document document, size_t stop)
{
    stop = min_u64(stop, document.end);
    for (size_t at = document.start, end = at; at < stop && continues(self); at = end) {
        while (end < stop && self->is_anchored[end] == self->is_anchored[at] && continues(self))
            end++;
        if (!self->is_anchored[at])
            take_island(self, document, at, end);
        else if (!self->listed)
            put(self, self->text + at, end - at);
    }
}

static void run(islands_job *self, fwy_job_result *result)
{
    for (size_t i = 0; i < document_count(self); i++)
        find_anchors(self, document_number(self, i));
    const size_t stop = find_stop(self);
    const bool places_ends = !self->listed && self->job->is_last;
    uint64_t *const ends = fwy_span_data(&self->job->outputs[FWY_TOKENIZE_OUT_ENDS]);
    for (size_t i = 0; i < document_count(self); i++) {
        walk_document(self, document_number(self, i), stop);
        if (places_ends)
            ends[i] = self->size;
    }
    if (self->has_overflowed)
        return;
    result->consumed = stop;
    result->produced[FWY_TOKENIZE_OUT_ENDS] = places_ends * document_count(self) * sizeof *ends;
    result->produced[self->listed ? FWY_ISLANDS_OUT_KEYS : FWY_ISLANDS_OUT_TEXT] = self->size;
}

fwy_job_status islands_run(const fwy_host *host, const fwy_job *job, fwy_job_result *result)
{
    const bool is_survey = job->variant == FWY_TOKENIZE_SURVEY;
    const fwy_island_params *const params = job->params;
    const fwy_span *const text = &job->inputs[FWY_TOKENIZE_IN_TEXT];
    const fwy_span *const output =
        &job->outputs[is_survey ? FWY_ISLANDS_OUT_KEYS : FWY_ISLANDS_OUT_TEXT];
    islands_job self = {
        .host = host,
        .job = job,
        .params = params,
        .rules = fwy_span_data(&job->inputs[FWY_ISLANDS_IN_RULES]),
        .text = fwy_span_data(text),
        .length = text->length,
        .is_anchored = calloc(text->length + 1, sizeof(bool)),
        .slot_count =
            is_survey ? island_slots_for(output->length / SMALLEST_KEY + 1) : params->slot_count,
        .output = fwy_span_data(output),
        .room = output->length,
    };
    self.listed = is_survey ? calloc(self.slot_count, sizeof *self.listed) : NULL;
    const bool has_memory = self.is_anchored && (self.listed || !is_survey);
    if (has_memory)
        run(&self, result);
    free(self.is_anchored);
    free(self.listed);
    if (!has_memory)
        return job_fail(&result->reason, FWY_JOB_NO_MEMORY, "out of memory");
    return self.is_cancelled ? FWY_JOB_CANCELLED : FWY_JOB_OK;
}
