/*
 * Whether a string contains any of the patterns is what an Aho-Corasick automaton answers, in one
 * step a byte. Each of its states is a prefix of some pattern, and here it also knows the earliest
 * and the latest rule whose pattern ends that prefix. So one walk over a rule's pattern finds any
 * earlier pattern in it, and one over its replacement finds any later one.
 *
 * The states are the slots of a hash table, keyed by their parent and last byte, so an edge takes
 * no memory of its own.
 */
#include "ops/replace/conflicts.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "support/util.h"

#define ROOT 0
#define NO_RULE UINT32_MAX

typedef struct prefix_state {
    uint64_t edge : 36;     /* see edge_of; 0 in a free slot */
    uint64_t fallback : 28; /* the longest proper suffix that is a state too */
    uint32_t earliest;      /* NO_RULE if no pattern ends here */
    uint32_t latest;        /* 0 if none does */
} prefix_state;

typedef struct prefix_table {
    prefix_state *states;
    uint32_t size;
} prefix_table;

/* A pattern that is being added, and the state that it has reached. */
typedef struct pattern_cursor {
    uint32_t rule;
    uint32_t state;
} pattern_cursor;

static bool are_equal(const void *left, size_t left_size, const void *right, size_t right_size)
{
    return left_size == right_size && memcmp(left, right, left_size) == 0;
}

fwy_status conflicts_find_repeated(const fwy_rule *list, size_t count, rule_conflict *found)
{
    const size_t size = 2 * count + 1;
    const fwy_rule **const slots = calloc(size, sizeof(const fwy_rule *));
    if (!slots)
        return fail_no_memory();
    for (const fwy_rule *rule = list; rule < list + count && !found->kind; rule++) {
        size_t slot = XXH3_64bits(rule->pattern, rule->pattern_size) % size;
        while (slots[slot] && !are_equal(slots[slot]->pattern, slots[slot]->pattern_size,
                                         rule->pattern, rule->pattern_size))
            slot = (slot + 1) % size;
        if (!slots[slot])
            slots[slot] = rule;
        else if (!are_equal(slots[slot]->replacement, slots[slot]->replacement_size,
                            rule->replacement, rule->replacement_size))
            *found = (rule_conflict){CONFLICT_REPEATED, slots[slot] - list, rule - list};
    }
    free(slots);
    return FWY_OK;
}

static uint64_t edge_of(uint32_t parent, uint8_t byte)
{
    return (parent + UINT64_C(1)) << 8 | byte;
}

/* The state that the edge leads to, or else the free slot for it. */
static uint32_t find_state(const prefix_table *table, uint64_t edge)
{
    uint32_t slot = (XXH3_64bits(&edge, sizeof edge) >> 32) * table->size >> 32;
    while (table->states[slot].edge != 0 && table->states[slot].edge != edge)
        slot = slot + 1 < table->size ? slot + 1 : 0;
    return slot;
}

static uint32_t next_state(const prefix_table *table, uint32_t state, uint8_t byte)
{
    for (;; state = table->states[state].fallback) {
        const uint32_t child = find_state(table, edge_of(state, byte));
        if (table->states[child].edge != 0)
            return child;
        if (state == ROOT)
            return ROOT;
    }
}

static uint32_t add_state(prefix_table *table, uint32_t parent, uint8_t byte)
{
    const uint32_t child = find_state(table, edge_of(parent, byte));
    if (table->states[child].edge == 0) {
        const uint32_t fallback =
            parent == ROOT ? ROOT : next_state(table, table->states[parent].fallback, byte);
        const prefix_state suffix = table->states[fallback];
        table->states[child] =
            (prefix_state){edge_of(parent, byte), fallback, suffix.earliest, suffix.latest};
    }
    return child;
}

/* All patterns grow a byte at a time, so that a state's fallback is complete before it is made. */
static void add_patterns(prefix_table *table, const fwy_rule *list, pattern_cursor *cursors,
                         size_t count)
{
    table->states[ROOT] = (prefix_state){.edge = 1, .earliest = NO_RULE};
    for (uint32_t rule = 0; rule < count; rule++)
        cursors[rule] = (pattern_cursor){rule, ROOT};
    for (size_t depth = 0; count > 0; depth++) {
        size_t unfinished = 0;
        for (size_t i = 0; i < count; i++) {
            const uint32_t rule = cursors[i].rule;
            const uint8_t *const pattern = list[rule].pattern;
            const uint32_t state = add_state(table, cursors[i].state, pattern[depth]);
            if (depth + 1 < list[rule].pattern_size) {
                cursors[unfinished++] = (pattern_cursor){rule, state};
            } else {
                table->states[state].earliest = min_u64(table->states[state].earliest, rule);
                table->states[state].latest = max_u64(table->states[state].latest, rule);
            }
        }
        count = unfinished;
    }
}

static rule_conflict check_rule(const prefix_table *table, const fwy_rule *list, size_t rule)
{
    const uint8_t *const pattern = list[rule].pattern;
    for (uint32_t at = 0, state = ROOT; at < list[rule].pattern_size; at++) {
        state = next_state(table, state, pattern[at]);
        const uint32_t other = table->states[state].earliest;
        if (other < rule && list[other].pattern_size < list[rule].pattern_size)
            return (rule_conflict){CONFLICT_SHADOWED, other, rule};
    }
    const uint8_t *const replacement = list[rule].replacement;
    for (uint32_t at = 0, state = ROOT; at < list[rule].replacement_size; at++) {
        state = next_state(table, state, replacement[at]);
        if (table->states[state].latest > rule)
            return (rule_conflict){CONFLICT_CHAINED, rule, table->states[state].latest};
    }
    return (rule_conflict){CONFLICT_NONE};
}

fwy_status conflicts_find_contained(const fwy_rule *list, size_t count, rule_conflict *found)
{
    size_t most_states = 1;
    for (size_t i = 0; i < count; i++)
        most_states += list[i].pattern_size;
    prefix_table table = {.size = most_states + most_states / 3 + 1};
    table.states = calloc(table.size, sizeof *table.states);
    pattern_cursor *const cursors = calloc(count + 1, sizeof *cursors);
    const bool has_memory = table.states && cursors;
    if (has_memory)
        add_patterns(&table, list, cursors, count);
    for (size_t i = 0; has_memory && i < count && !found->kind; i++)
        *found = check_rule(&table, list, i);
    free(cursors);
    free(table.states);
    return has_memory ? FWY_OK : fail_no_memory();
}
