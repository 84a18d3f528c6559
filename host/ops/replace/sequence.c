#include "ops/replace/sequence.h"

#include "ops/replace/operation.h"
#include "support/util.h"

/* No backend is offered a longer stretch to begin with. */
#define LONGEST_STRETCH (64 * KIB)
/* A backend may take nothing unless a good part of a slice fits, so room is generous. */
#define USEFUL_ROOM (512 * KIB)
#define SMALLEST_ROOM (4 * KIB)
#define ROOMY_GROWTH 4

uint64_t after_first_barrier(const rule_pass *all, const uint8_t *text, uint64_t begin,
                             uint64_t end)
{
    for (uint64_t at = begin; at < end; at++)
        if (!pass_has_byte(all, text[at]))
            return at + 1;
    return 0;
}

uint64_t after_last_barrier(const rule_pass *all, const uint8_t *text, uint64_t begin, uint64_t end)
{
    for (uint64_t at = end; at > begin; at--)
        if (!pass_has_byte(all, text[at - 1]))
            return at;
    return 0;
}

static sequence_task *sequence_of(task *base)
{
    return CONTAINER_OF(base, sequence_task, base);
}

/* Where the stretch from `start` ends; 0 if there is none to offer. */
static uint64_t stretch_end(const sequence_task *self, uint64_t start)
{
    const uint64_t reach = min_u64(start + LONGEST_STRETCH, self->base.end);
    const uint64_t end = after_first_barrier(self->all, self->text, start, reach);
    return end == 0 && reach == self->base.end && start < reach ? reach : end;
}

static void rewind_sequence(task *base)
{
    sequence_task *const self = sequence_of(base);
    base->position = self->begin;
    self->matches = 0;
    if (self->counts)
        memset(self->counts, 0, self->rules->count * sizeof *self->counts);
    base->finished = stretch_end(self, base->position) == 0;
}

static uint64_t likely_output(uint64_t size)
{
    return size + size / 4;
}

static fwy_status cut_sequence(const task *base, const slice_bounds *bounds, slice *next)
{
    const sequence_task *const self = CONTAINER_OF(base, const sequence_task, base);
    const uint64_t start = bounds->start;
    const uint64_t limit = min_u64(bounds->size, bounds->work);
    next->end = bounds->stop;
    if (limit < bounds->stop - start)
        next->end = max_u64(stretch_end(self, start),
                            after_last_barrier(self->all, self->text, start, start + limit));
    /* The task will finish before this stretch, so the slice is never committed. */
    next->is_open_ended = stretch_end(self, start) == 0;
    if (next->is_open_ended)
        next->end = start + 1;
    const fwy_replace_params params = {.stop = next->end - start};
    slice_set_rules(next, self->rules, self->all, &params, self->counts);
    next->is_last = next->end == base->end;
    next->input_offset = start;
    next->input_length = params.stop;
    next->most_room = ROOMY_GROWTH * params.stop + SMALLEST_ROOM;
    next->least_room = min_u64(next->most_room, USEFUL_ROOM);
    next->likely_room = max_u64(likely_output(params.stop), next->least_room);
    return FWY_OK;
}

static const char *check_sequence(task *base, call *call, const slice *answered)
{
    (void)call;
    const sequence_task *const self = sequence_of(base);
    const fwy_job_result *const result = &answered->result;
    if (result->consumed == 0 &&
        (result->produced[0] > 0 || result->state[FWY_REPLACE_STATE_MATCHES] > 0))
        return "it made output from no input";
    if (result->consumed > 0 && result->consumed < answered->input_length &&
        pass_has_byte(self->all, self->text[base->position + result->consumed - 1]))
        return "it stopped within a stretch";
    if (result->produced[FWY_REPLACE_OUT_COUNTS] != answered->output_sizes[FWY_REPLACE_OUT_COUNTS])
        return "it did not count every rule";
    return NULL;
}

static fwy_status commit_sequence(task *base, const slice *answered)
{
    sequence_task *const self = sequence_of(base);
    const uint64_t *const counts = answered->outputs[FWY_REPLACE_OUT_COUNTS];
    for (size_t i = 0; self->counts && i < self->rules->count; i++)
        self->counts[i] += counts[i];
    self->matches += answered->result.state[FWY_REPLACE_STATE_MATCHES];
    base->position += answered->result.consumed;
    base->done = base->position - self->begin;
    base->finished = answered->result.consumed == 0 || stretch_end(self, base->position) == 0;
    return FWY_OK;
}

sequence_task sequence_task_for(const fwy_rules *rules, const rule_pass *all, const uint8_t *text,
                                uint64_t begin, uint64_t end)
{
    static const task_class class = {
        .rewind = rewind_sequence,
        .cut = cut_sequence,
        .check = check_sequence,
        .commit = commit_sequence,
        .agrees = slice_counts_agree,
    };
    return (sequence_task){
        .base = {.class = &class,
                 .operation = &replace_operation,
                 .variant = FWY_REPLACE_SEQUENCE,
                 .work = end - begin,
                 .likely_output = likely_output(end - begin),
                 .end = end,
                 .position = begin},
        .rules = rules,
        .all = all,
        .text = text,
        .begin = begin,
    };
}
