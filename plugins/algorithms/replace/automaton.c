/*
 * The states are made breadth first. Each pattern has a cursor that moves one symbol at each depth,
 * and the cursors that have reached one state are neighbours. Sorting them by their next symbol
 * splits them among that state's children, which is a radix sort of the reversed patterns.
 */
#include "algorithms/replace/automaton.h"

#include <stdlib.h>

#include "support/util.h"

#define MOST_ROW_BYTES (32 * MIB)
#define FEWEST_FOR_COUNTING_SORT 48
#define PREFETCH_DISTANCE 16

/* A pattern's keys are its classes plus one, last first, then END_KEY, then its rule's number. */
#define END_KEY 0
#define KEYS_AFTER_PATTERN 3

_Static_assert(FWY_REPLACE_MAX_ALL_PATTERNS < UINT32_MAX >> STEP_LENGTH_BITS,
               "every state must fit in a step");

typedef struct pattern_reader {
    uint32_t at;  /* in `keys` */
    uint32_t key; /* the one that is there */
} pattern_reader;

typedef struct cursor_range {
    uint32_t begin;
    uint32_t end;
} cursor_range;

typedef struct automaton_builder {
    automaton *built;
    const fwy_replace_table *table;
    const bool *may_end;
    build_progress *progress;
    uint16_t *keys;
    pattern_reader *cursors;
    pattern_reader *spare_cursors; /* for sorting */
    cursor_range *ranges;          /* by state */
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

static uint32_t symbol_at(const automaton_builder *self, uint32_t offset)
{
    return *fwy_replace_string(self->table, offset) |
           (self->may_end && self->may_end[offset] ? SYMBOL_MAY_END : 0);
}

/* Returns the length of all the patterns together. */
static uint32_t assign_classes(const automaton_builder *self)
{
    automaton *const built = self->built;
    bool is_used[SYMBOL_COUNT] = {0};
    uint32_t total = 0;
    for (uint32_t i = 0; i < self->table->rule_count; i++) {
        const fwy_replace_rule *const rule = &fwy_replace_rules(self->table)[i];
        for (uint32_t at = 0; at < rule->pattern_length; at++)
            is_used[symbol_at(self, rule->pattern_offset + at)] = true;
        total += rule->pattern_length;
        if (!build_continues(self->progress, rule->pattern_length))
            break;
    }
    built->class_count = 1;
    for (size_t symbol = 0; symbol < SYMBOL_COUNT; symbol++)
        if (is_used[symbol])
            built->classes[symbol] = built->class_count++;
    return total;
}

static bool write_keys(automaton_builder *self)
{
    uint16_t *next = self->keys;
    for (uint32_t i = 0; i < self->table->rule_count; i++) {
        const fwy_replace_rule *const rule = &fwy_replace_rules(self->table)[i];
        self->cursors[i].at = next - self->keys;
        for (uint32_t at = rule->pattern_length; at-- > 0;)
            *next++ = self->built->classes[symbol_at(self, rule->pattern_offset + at)] + 1;
        *next = END_KEY;
        store_u32(next + 1, i);
        next += KEYS_AFTER_PATTERN;
        if (!build_continues(self->progress, rule->pattern_length))
            return false;
    }
    return true;
}

static void sort_by_insertion(pattern_reader *cursors, uint32_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        const pattern_reader moved = cursors[i];
        uint32_t place = i;
        for (; place > 0 && cursors[place - 1].key > moved.key; place--)
            cursors[place] = cursors[place - 1];
        cursors[place] = moved;
    }
}

static void sort_by_counting(automaton_builder *self, pattern_reader *cursors, uint32_t count)
{
    uint32_t places[SYMBOL_COUNT + 3] = {0};
    for (uint32_t i = 0; i < count; i++)
        places[cursors[i].key + 1]++;
    for (uint32_t key = 1; key <= self->built->class_count; key++)
        places[key] += places[key - 1];
    for (uint32_t i = 0; i < count && build_continues(self->progress, 1); i++)
        self->spare_cursors[places[cursors[i].key]++] = cursors[i];
    memcpy(cursors, self->spare_cursors, count * sizeof *cursors);
}

/* Reads each cursor's next key, and sorts by that. Rules with one pattern keep their order. */
static bool advance_cursors(automaton_builder *self, cursor_range range)
{
    pattern_reader *const cursors = self->cursors + range.begin;
    const uint32_t count = range.end - range.begin;
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(&self->keys[cursors[i + PREFETCH_DISTANCE].at]);
        cursors[i].key = self->keys[cursors[i].at++];
        if (!build_continues(self->progress, 1))
            return false;
    }
    if (count < FEWEST_FOR_COUNTING_SORT)
        sort_by_insertion(cursors, count);
    else
        sort_by_counting(self, cursors, count);
    return build_continues(self->progress, 0);
}

/* For a cursor that has just read END_KEY. */
static uint32_t rule_of(const automaton_builder *self, uint32_t cursor)
{
    return load_u32(&self->keys[self->cursors[cursor].at]);
}

/* Notes the rules whose patterns end at a new state, and returns the cursors that go on from it. */
static cursor_range take_ended(automaton_builder *self, uint32_t state, uint32_t fallback,
                               cursor_range range)
{
    automaton *const built = self->built;
    uint32_t end = range.begin;
    while (end < range.end && self->cursors[end].key == END_KEY)
        end++;
    const finding shorter = built->findings[fallback];
    rule_links links = {NO_RULE, shorter.pattern_length > 0 ? shorter.rule : NO_RULE};
    for (uint32_t i = end; i-- > range.begin && build_continues(self->progress, 1);) {
        built->links[rule_of(self, i)] = links;
        links.same = rule_of(self, i);
    }
    built->findings[state] = shorter;
    if (links.same != NO_RULE) {
        const fwy_replace_rule *const rule = &fwy_replace_rules(self->table)[links.same];
        built->findings[state] = (finding){links.same, rule->pattern_length,
                                           rule->replacement_offset, rule->replacement_length};
    }
    return (cursor_range){end, range.end};
}

static bool add_child(automaton_builder *self, uint32_t parent, uint32_t class, cursor_range range)
{
    automaton *const built = self->built;
    if (!advance_cursors(self, range))
        return false;
    const uint32_t fallback =
        parent == 0 ? 0 : STEP_STATE(automaton_step(built, built->states[parent].fallback, class));
    const uint32_t child = built->state_count++;
    self->ranges[child] = take_ended(self, child, fallback, range);
    const uint32_t length = min_u64(built->findings[child].pattern_length, STEP_LONG);
    built->states[child] =
        (automaton_state){.fallback = fallback, .tag = class << STEP_LENGTH_BITS | length};
    if (parent < built->dense_count)
        built->rows[parent * built->class_count + class] = STEP_TO(child, length);
    return true;
}

static bool expand(automaton_builder *self, uint32_t state)
{
    automaton *const built = self->built;
    built->states[state].first_child = built->state_count;
    if (state > 0 && state < built->dense_count) {
        const size_t width = built->class_count;
        memcpy(built->rows + state * width, built->rows + built->states[state].fallback * width,
               width * sizeof *built->rows);
    }
    const cursor_range range = self->ranges[state];
    for (uint32_t begin = range.begin, end = begin; begin < range.end; begin = end) {
        const uint32_t key = self->cursors[begin].key;
        while (end < range.end && self->cursors[end].key == key)
            end++;
        if (!add_child(self, state, key - 1, (cursor_range){begin, end}))
            return false;
    }
    return build_continues(self->progress, state < built->dense_count ? built->class_count : 1);
}

static bool add_states(automaton_builder *self)
{
    automaton *const built = self->built;
    self->ranges[0] = (cursor_range){0, self->table->rule_count};
    built->state_count = 1;
    if (!advance_cursors(self, self->ranges[0]))
        return false;
    for (uint32_t state = 0; state < built->state_count; state++)
        if (!expand(self, state))
            return false;
    built->states[built->state_count].first_child = built->state_count;
    built->dense_count = min_u64(built->dense_count, built->state_count);
    return true;
}

automaton *automaton_build_marked(const fwy_replace_table *table, const bool *may_end,
                                  build_progress *progress)
{
    automaton *const built = calloc(1, sizeof *built);
    if (!built)
        return NULL;
    automaton_builder self = {built, table, may_end, progress};
    const size_t count = table->rule_count;
    const size_t most_states = (size_t)assign_classes(&self) + 1;
    const size_t row_bytes = built->class_count * sizeof *built->rows;
    built->dense_count = min_u64(most_states, MOST_ROW_BYTES / row_bytes);
    built->rows = calloc(built->dense_count, row_bytes);
    built->states = calloc(most_states + 1, sizeof *built->states);
    built->findings = calloc(most_states, sizeof *built->findings);
    built->links = calloc(count, sizeof *built->links);
    self.keys = calloc(most_states + KEYS_AFTER_PATTERN * count, sizeof *self.keys);
    self.cursors = calloc(count + PREFETCH_DISTANCE, sizeof *self.cursors);
    self.spare_cursors = calloc(count, sizeof *self.spare_cursors);
    self.ranges = calloc(most_states, sizeof *self.ranges);
    const bool has_memory = built->rows && built->states && built->findings && built->links &&
                            self.keys && self.cursors && self.spare_cursors && self.ranges;
    const bool is_built =
        has_memory && build_continues(progress, 0) && write_keys(&self) && add_states(&self);
    if (!is_built)
        automaton_destroy(built);
    free(self.keys);
    free(self.cursors);
    free(self.spare_cursors);
    free(self.ranges);
    return is_built ? built : NULL;
}

void *automaton_build(const void *rules, build_progress *progress)
{
    return automaton_build_marked(rules, NULL, progress);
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
