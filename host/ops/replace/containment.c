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
#define STATE_BITS 28

typedef struct prefix_state {
    uint64_t edge : 36;             /* see edge_of; 0 in a free slot */
    uint64_t fallback : STATE_BITS; /* the longest proper suffix that is a state too */
    uint32_t earliest;              /* NO_RULE if no pattern ends here */
    uint32_t latest;                /* 0 if none does */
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

static fwy_status check_rule(const prefix_table *table, const fwy_rule *list, size_t rule,
                             bytes *found)
{
    const uint8_t *const pattern = list[rule].pattern;
    for (uint32_t at = 0, state = ROOT; at < list[rule].pattern_size; at++) {
        state = next_state(table, state, pattern[at]);
        const uint32_t other = table->states[state].earliest;
        if (other < rule && list[other].pattern_size < list[rule].pattern_size) {
            TRY(conflict_add(found, FWY_RULE_SHADOWED, rule, other));
            break;
        }
    }
    const uint8_t *const replacement = list[rule].replacement;
    for (uint32_t at = 0, state = ROOT; at < list[rule].replacement_size; at++) {
        state = next_state(table, state, replacement[at]);
        if (table->states[state].latest > rule)
            return conflict_add(found, FWY_RULE_FEEDS, rule, table->states[state].latest);
    }
    return FWY_OK;
}

fwy_status conflicts_find_contained(const fwy_rule *list, size_t count, bytes *found)
{
    size_t most_states = 1;
    for (size_t i = 0; i < count; i++)
        most_states += list[i].pattern_size;
    prefix_table table = {.size = most_states + most_states / 3 + 1};
    /* Only the spellings of bytes that are not UTF-8 can grow so long. */
    if (table.size >> STATE_BITS != 0)
        return fail(FWY_BAD_INPUT, "the patterns are too long to check against each other; choose "
                                   "--simultaneous");
    table.states = calloc(table.size, sizeof *table.states);
    pattern_cursor *const cursors = calloc(count + 1, sizeof *cursors);
    fwy_status status = table.states && cursors ? FWY_OK : fail_no_memory();
    if (status == FWY_OK)
        add_patterns(&table, list, cursors, count);
    for (size_t i = 0; status == FWY_OK && i < count; i++)
        status = check_rule(&table, list, i, found);
    free(cursors);
    free(table.states);
    return status;
}
