#include "ops/replace/pass.h"

#include <stdlib.h>

#include "base/error.h"
#include "ops/replace/operation.h"
#include "support/util.h"

/* Enough that a job is worth starting. */
#define USEFUL_ROOM (4 * KIB)
/* Before anything is known of the text, growing rules are expected to add this share of it. */
#define LIKELY_GAIN 0.25
#define SEAM_SEARCH (4 * KIB)

static pass_task *pass_of(task *base)
{
    return CONTAINER_OF(base, pass_task, base);
}

static uint32_t variant_of(const rule_pass *pass)
{
    if (pass->matching_flags)
        return FWY_REPLACE_CHARACTERS;
    return pass->shape.rule_count > 1 ? FWY_REPLACE_SET : FWY_REPLACE_LITERAL;
}

static uint64_t most_output(const rule_pass *pass, uint64_t stop, uint64_t length)
{
    const fwy_replace_table *const shape = &pass->shape;
    if (variant_of(pass) != FWY_REPLACE_LITERAL)
        return min_u64(length * shape->growth, stop * shape->growth + shape->longest_replacement);
    if (shape->growth == 1)
        return length;
    const uint64_t gain = shape->longest_replacement - shape->longest_pattern;
    return length + length / shape->longest_pattern * gain;
}

/* Bytes of output to expect for each of input. */
static double likely_ratio(const pass_task *self)
{
    if (self->pass->shape.growth == 1)
        return 1;
    const double seen = (double)self->produced / (double)max_u64(self->base.done, 1);
    return (seen > 1 ? seen : 1) + LIKELY_GAIN;
}

static uint64_t likely_output(const pass_task *self, uint64_t stop, uint64_t length)
{
    const fwy_replace_table *const shape = &self->pass->shape;
    const uint64_t guess = (uint64_t)((double)length * likely_ratio(self));
    return min_u64(guess + shape->longest_replacement + USEFUL_ROOM,
                   most_output(self->pass, stop, length));
}

static void rewind_pass(task *base)
{
    pass_task *const self = pass_of(base);
    self->base.position = self->range.begin;
    self->produced = 0;
    self->matches = (fwy_matches){.last = FWY_NO_OFFSET};
    if (self->counts)
        memset(self->counts, 0, self->pass->shape.rule_count * sizeof *self->counts);
    base->done = 0;
    base->finished = base->work == 0;
}

void slice_set_rules(slice *next, const fwy_rules *rules, const rule_pass *pass,
                     const fwy_replace_params *params, bool is_counted)
{
    memcpy(next->params, params, sizeof *params);
    next->params_size = sizeof *params;
    next->work = params->stop;
    next->input_count = FWY_REPLACE_IN_TABLE + 1;
    next->inputs[FWY_REPLACE_IN_TABLE] =
        (side_input){.blob = rules->tables, .offset = pass->table_offset, .size = pass->table_size};
    next->output_count = is_counted ? FWY_REPLACE_OUT_COUNTS + 1 : 1;
    next->output_sizes[FWY_REPLACE_OUT_COUNTS] =
        is_counted ? pass->shape.rule_count * sizeof(uint64_t) : 0;
}

/* No match crosses a byte that is in no pattern, so the next slice can start after one. Where there
 * is none, that is a guess, and the slice is cut again if a match turns out to cross it. */
static uint64_t find_seam(const rule_pass *pass, const uint8_t *text, uint64_t wanted)
{
    for (uint64_t seam = wanted; seam > wanted - min_u64(wanted / 2, SEAM_SEARCH); seam--)
        if (!pass_has_byte(pass, text[seam - 1]))
            return seam;
    return wanted;
}

static fwy_status cut_pass(const task *base, const slice_bounds *bounds, slice *next)
{
    const pass_task *const self = CONTAINER_OF(base, const pass_task, base);
    const fwy_replace_table *const shape = &self->pass->shape;
    const uint64_t start = bounds->start;
    /* Never less than a pattern, or looking past each slice would cost more than the slice. */
    const uint64_t wanted =
        max_u64(min_u64((uint64_t)((double)bounds->size / likely_ratio(self)), bounds->work),
                shape->longest_pattern);
    uint64_t stop = min_u64(wanted, bounds->stop - start);
    if (bounds->text && start + stop < bounds->stop)
        stop = find_seam(self->pass, bounds->text + start, stop);
    const uint64_t left = self->range.end - start;
    const uint64_t margin = pass_context(self->pass);
    const uint64_t context = min_u64(margin, start - self->range.origin);
    const uint64_t length = min_u64(stop + shape->longest_pattern - 1 + margin, left);
    const fwy_replace_params params = {
        .first = min_u64(max_u64(self->range.first, start) - start, stop),
        .stop = stop,
        .flags = self->is_count_only ? FWY_REPLACE_COUNT_ONLY : 0,
    };
    /* A single rule's count is in the state. */
    slice_set_rules(next, self->rules, self->pass, &params, self->counts && shape->rule_count > 1);
    if (base->variant == FWY_REPLACE_CHARACTERS) {
        const fwy_replace_character_params extended = {params, context};
        memcpy(next->params, &extended, sizeof extended);
        next->params_size = sizeof extended;
    }
    next->is_last = length == left;
    next->end = start + stop;
    next->input_offset = start - context;
    next->input_length = context + length;
    if (!self->is_count_only) {
        next->most_room = min_u64(most_output(self->pass, stop, length),
                                  max_u64(self->enough, shape->longest_replacement));
        next->likely_room = min_u64(likely_output(self, stop, length), next->most_room);
        next->least_room = min_u64(next->most_room, shape->longest_replacement + USEFUL_ROOM);
    }
    return FWY_OK;
}

/* What can be said of the output's size without knowing which rules matched. */
static bool is_size_possible(const pass_task *self, const fwy_job_result *result)
{
    const fwy_replace_table *const shape = &self->pass->shape;
    const uint64_t matches = result->state[FWY_REPLACE_STATE_MATCHES];
    return self->is_count_only ||
           (result->produced[0] + matches * shape->longest_pattern >= result->consumed &&
            result->produced[0] + matches <=
                result->consumed + matches * shape->longest_replacement);
}

/* Whether the output's size and each rule's count agree with the number of matches. */
static bool counts_add_up(const pass_task *self, const slice *answered, const uint64_t *counts)
{
    const fwy_replace_rule *const rules = fwy_replace_rules(pass_table(self->rules, self->pass));
    const fwy_job_result *const result = &answered->result;
    uint64_t matches = 0;
    uint64_t kept = result->consumed;
    uint64_t added = 0;
    for (uint32_t i = 0; i < self->pass->shape.rule_count; i++) {
        if (counts[i] > kept || counts[i] * rules[i].pattern_length > kept)
            return false;
        matches += counts[i];
        kept -= counts[i] * rules[i].pattern_length;
        added += counts[i] * rules[i].replacement_length;
    }
    if (matches != result->state[FWY_REPLACE_STATE_MATCHES])
        return false;
    /* In another case, a match may be longer than its pattern. */
    if (self->pass->matching_flags & FWY_REPLACE_IGNORE_CASE)
        return result->produced[0] <= kept + added && is_size_possible(self, result);
    return self->is_count_only || result->produced[0] == kept + added;
}

/* How often each rule matched, or NULL if the job was not asked. */
static const uint64_t *counts_of(const pass_task *self, const slice *answered)
{
    if (self->pass->shape.rule_count == 1)
        return &answered->result.state[FWY_REPLACE_STATE_MATCHES];
    return answered->output_count > FWY_REPLACE_OUT_COUNTS
               ? answered->outputs[FWY_REPLACE_OUT_COUNTS]
               : NULL;
}

static const char *check_pass(task *base, call *call, const slice *answered)
{
    (void)call;
    const pass_task *const self = pass_of(base);
    const fwy_job_result *const result = &answered->result;
    if (result->consumed == 0)
        return "it made no progress";
    if (answered->start + result->consumed > answered->input_offset + answered->input_length)
        return "it took more input than it was given";
    if (result->state[FWY_REPLACE_STATE_MATCHES] > result->consumed ||
        result->state[FWY_REPLACE_STATE_LAST] >= min_u64(result->consumed, answered->work))
        return "its matches lie outside the input that it took";
    if (answered->output_count > FWY_REPLACE_OUT_COUNTS &&
        result->produced[FWY_REPLACE_OUT_COUNTS] != answered->output_sizes[FWY_REPLACE_OUT_COUNTS])
        return "it did not count every rule";
    const uint64_t *const counts = counts_of(self, answered);
    if (counts ? !counts_add_up(self, answered, counts) : !is_size_possible(self, result))
        return "its output does not agree with its count of matches";
    return NULL;
}

static fwy_status commit_pass(task *base, const slice *answered)
{
    pass_task *const self = pass_of(base);
    const fwy_job_result *const result = &answered->result;
    if (result->state[FWY_REPLACE_STATE_MATCHES] > 0 && self->rules->count > 0) {
        self->matches.count += result->state[FWY_REPLACE_STATE_MATCHES];
        self->matches.last = self->base.position + result->state[FWY_REPLACE_STATE_LAST];
        const uint64_t *const counts = counts_of(self, answered);
        for (uint32_t i = 0; self->counts && i < self->pass->shape.rule_count; i++)
            self->counts[i] += counts[i];
    }
    self->base.position += result->consumed;
    self->produced += result->produced[0];
    base->done = min_u64(self->base.position - self->range.begin, base->work);
    base->finished = base->done == base->work || self->produced >= self->enough / 2;
    return FWY_OK;
}

/* Both slices follow the same matches from the same place, so the one that went further has all
 * that the other has. */
static bool is_count_consistent(const slice *a, const slice *b, uint64_t of_a, uint64_t of_b)
{
    return (a->result.consumed > b->result.consumed || of_a <= of_b) &&
           (a->result.consumed < b->result.consumed || of_a >= of_b);
}

bool slice_counts_agree(const task *self, const slice *answered, const slice *sample)
{
    (void)self;
    const uint64_t *const theirs = answered->outputs[FWY_REPLACE_OUT_COUNTS];
    const uint64_t *const ours = sample->outputs[FWY_REPLACE_OUT_COUNTS];
    for (size_t i = 0; i < answered->output_sizes[FWY_REPLACE_OUT_COUNTS] / sizeof *ours; i++)
        if (!is_count_consistent(answered, sample, theirs[i], ours[i]))
            return false;
    for (size_t word = FWY_REPLACE_STATE_MATCHES; word <= FWY_REPLACE_STATE_LAST; word++)
        if (!is_count_consistent(answered, sample, answered->result.state[word],
                                 sample->result.state[word]))
            return false;
    return true;
}

static task *keep_pass(const task *base)
{
    pass_task *const kept = malloc(sizeof *kept);
    if (!kept)
        return NULL;
    *kept = *CONTAINER_OF(base, const pass_task, base);
    kept->counts = NULL;
    rules_retain(kept->rules);
    return &kept->base;
}

static void release_pass(task *kept)
{
    fwy_rules_close(pass_of(kept)->rules);
    free(pass_of(kept));
}

pass_task pass_task_for(const fwy_rules *rules, size_t pass_index, pass_range range)
{
    static const task_class class = {
        .rewind = rewind_pass,
        .cut = cut_pass,
        .check = check_pass,
        .commit = commit_pass,
        .agrees = slice_counts_agree,
        .keep = keep_pass,
        .release = release_pass,
    };
    const rule_pass *const pass = &rules->passes[pass_index];
    pass_task self = {
        .base = {.class = &class,
                 .operation = &replace_operation,
                 .variant = variant_of(pass),
                 .work = range.stop - range.begin,
                 .end = range.stop},
        .rules = (fwy_rules *)rules,
        .pass = pass,
        .range = range,
        .enough = UINT64_MAX,
    };
    self.base.likely_output = likely_output(&self, self.base.work, range.end - range.begin);
    return self;
}
