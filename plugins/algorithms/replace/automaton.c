#include "algorithms/replace/automaton.h"

#include <stdlib.h>

#include "support/util.h"

#define MOST_ROW_BYTES (32 * MIB)

_Static_assert(FWY_REPLACE_MAX_ALL_PATTERNS < UINT32_MAX >> STEP_LENGTH_BITS,
               "every state must fit in a step");

/* The rules that pass through a state are neighbours once sorted by reversed pattern. */
typedef struct rule_range {
    uint32_t begin;
    uint32_t end;
} rule_range;

typedef struct automaton_builder {
    automaton *built;
    const fwy_replace_table *table;
    build_progress *progress;
    uint32_t *order;
    uint32_t *spare_order; /* for sorting */
    rule_range *ranges;    /* by state */
} automaton_builder;

uint32_t automaton_step(const automaton *self, uint32_t state, uint32_t class)
{
    for (; state >= self->dense_count; state = self->states[state].fallback) {
        const uint32_t end = self->states[state + 1].first_child;
        for (uint32_t child = self->states[state].first_child; child < end; child++)
            if (TAG_CLASS(self->states[child].tag) == class)
                return STEP_TO(child, self->states[child].tag);
    }
    return self->rows[state * self->class_count + class];
}

static uint32_t length_of(const automaton_builder *self, uint32_t rule)
{
    return fwy_replace_rules(self->table)[rule].pattern_length;
}

static uint8_t class_from_end(const automaton_builder *self, uint32_t rule, uint32_t depth)
{
    const fwy_replace_rule *const entry = &fwy_replace_rules(self->table)[rule];
    const uint8_t *const pattern = fwy_replace_string(self->table, entry->pattern_offset);
    return self->built->classes[pattern[entry->pattern_length - 1 - depth]];
}

static int compare_reversed(const automaton_builder *self, uint32_t a, uint32_t b)
{
    const uint32_t shared = min_u64(length_of(self, a), length_of(self, b));
    for (uint32_t depth = 0; depth < shared; depth++) {
        const int difference = class_from_end(self, a, depth) - class_from_end(self, b, depth);
        if (difference != 0)
            return difference;
    }
    return (int)length_of(self, a) - (int)length_of(self, b);
}

/* Merges two neighbouring runs of `order`, of `width` rules each, into `spare_order`. */
static bool merge_runs(automaton_builder *self, uint32_t begin, uint32_t width)
{
    const uint32_t *const order = self->order;
    const uint32_t middle = min_u64(begin + width, self->table->rule_count);
    const uint32_t end = min_u64(middle + width, self->table->rule_count);
    for (uint32_t at = begin, left = begin, right = middle; at < end; at++) {
        const bool takes_left =
            right == end ||
            (left < middle && compare_reversed(self, order[left], order[right]) <= 0);
        self->spare_order[at] = order[takes_left ? left++ : right++];
        if (!build_continues(self->progress, length_of(self, self->spare_order[at])))
            return false;
    }
    return true;
}

/* Rules with the same pattern keep their order. This is not qsort, which cannot be cancelled. */
static bool sort_rules(automaton_builder *self)
{
    const uint32_t count = self->table->rule_count;
    for (uint32_t i = 0; i < count; i++)
        self->order[i] = i;
    for (uint32_t width = 1; width < count; width *= 2) {
        for (uint32_t begin = 0; begin < count; begin += 2 * width)
            if (!merge_runs(self, begin, width))
                return false;
        uint32_t *const merged = self->spare_order;
        self->spare_order = self->order;
        self->order = merged;
    }
    return true;
}

/* Returns the length of all the patterns together. */
static uint32_t assign_classes(automaton *self, const fwy_replace_table *table,
                               build_progress *progress)
{
    bool is_used[256] = {0};
    uint32_t total = 0;
    for (uint32_t i = 0; i < table->rule_count; i++) {
        const fwy_replace_rule *const rule = &fwy_replace_rules(table)[i];
        const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
        for (uint32_t at = 0; at < rule->pattern_length; at++)
            is_used[pattern[at]] = true;
        total += rule->pattern_length;
        if (!build_continues(progress, rule->pattern_length))
            break;
    }
    self->class_count = memchr(is_used, false, sizeof is_used) ? 1 : 0;
    for (size_t byte = 0; byte < COUNT_OF(is_used); byte++)
        if (is_used[byte])
            self->classes[byte] = self->class_count++;
    return total;
}

static void add_child(automaton_builder *self, uint32_t parent, uint32_t depth, uint32_t class,
                      rule_range range)
{
    automaton *const built = self->built;
    const uint32_t fallback =
        parent == 0 ? 0 : STEP_STATE(automaton_step(built, built->states[parent].fallback, class));
    const uint32_t shortest = self->order[range.begin];
    const fwy_replace_rule *const rule = &fwy_replace_rules(self->table)[shortest];
    const finding own = {shortest, rule->pattern_length, rule->replacement_offset,
                         rule->replacement_length};
    const uint32_t child = built->state_count++;
    built->findings[child] = own.pattern_length == depth + 1 ? own : built->findings[fallback];
    const uint32_t length = min_u64(built->findings[child].pattern_length, STEP_LONG);
    built->states[child] =
        (automaton_state){.fallback = fallback, .tag = class << STEP_LENGTH_BITS | length};
    self->ranges[child] = range;
    if (parent < built->dense_count)
        built->rows[parent * built->class_count + class] = STEP_TO(child, length);
}

static void expand(automaton_builder *self, uint32_t state, uint32_t depth)
{
    automaton *const built = self->built;
    built->states[state].first_child = built->state_count;
    if (state > 0 && state < built->dense_count) {
        const size_t width = built->class_count;
        memcpy(built->rows + state * width, built->rows + built->states[state].fallback * width,
               width * sizeof *built->rows);
    }
    const rule_range range = self->ranges[state];
    uint32_t begin = range.begin;
    while (begin < range.end && length_of(self, self->order[begin]) == depth &&
           build_continues(self->progress, 1))
        begin++;
    const finding *const shorter = &built->findings[built->states[state].fallback];
    rule_links links = {NO_RULE, shorter->pattern_length > 0 ? shorter->rule : NO_RULE};
    for (uint32_t i = begin; i-- > range.begin; links.same = self->order[i])
        built->links[self->order[i]] = links;
    while (begin < range.end && build_continues(self->progress, 1)) {
        const uint32_t class = class_from_end(self, self->order[begin], depth);
        uint32_t end = begin + 1;
        while (end < range.end && class_from_end(self, self->order[end], depth) == class &&
               build_continues(self->progress, 1))
            end++;
        add_child(self, state, depth, class, (rule_range){begin, end});
        begin = end;
    }
}

static bool add_states(automaton_builder *self)
{
    automaton *const built = self->built;
    const uint32_t rule_count = self->table->rule_count;
    self->ranges[0] = (rule_range){0, rule_count};
    built->state_count = 1;
    for (uint32_t state = 0, depth = 0; state < built->state_count; depth++)
        for (const uint32_t level_end = built->state_count; state < level_end; state++) {
            expand(self, state, depth);
            if (!build_continues(self->progress,
                                 state < built->dense_count ? built->class_count : 1))
                return false;
        }
    built->states[built->state_count].first_child = built->state_count;
    built->dense_count = min_u64(built->dense_count, built->state_count);
    return true;
}

void *automaton_build(const void *rules, build_progress *progress)
{
    const fwy_replace_table *const table = rules;
    automaton *const built = calloc(1, sizeof *built);
    if (!built)
        return NULL;
    automaton_builder self = {.built = built, .table = table, .progress = progress};
    const size_t most_states = (size_t)assign_classes(built, table, progress) + 1;
    const size_t row_bytes = built->class_count * sizeof *built->rows;
    built->dense_count = min_u64(most_states, MOST_ROW_BYTES / row_bytes);
    built->rows = calloc(built->dense_count, row_bytes);
    built->states = calloc(most_states + 1, sizeof *built->states);
    built->findings = calloc(most_states, sizeof *built->findings);
    built->links = calloc(self.table->rule_count, sizeof *built->links);
    self.order = calloc(self.table->rule_count, sizeof *self.order);
    self.spare_order = calloc(self.table->rule_count, sizeof *self.spare_order);
    self.ranges = calloc(most_states, sizeof *self.ranges);
    const bool has_memory = built->rows && built->states && built->findings && built->links &&
                            self.order && self.spare_order && self.ranges;
    const bool is_built =
        has_memory && build_continues(progress, 0) && sort_rules(&self) && add_states(&self);
    if (!is_built)
        automaton_destroy(built);
    free(self.order);
    free(self.spare_order);
    free(self.ranges);
    return is_built ? built : NULL;
}

void automaton_destroy(void *tables)
{
    automaton *const self = tables;
    free(self->rows);
    free(self->states);
    free(self->findings);
    free(self->links);
    free(self);
}
