/*
 * With a matching option, rules are compared by their spellings (support/spelling.h), in which one
 * string holds another just where it would match.
 *
 * A whole word can only lie between two marks of a spelling. Names have few of those, so each such
 * stretch is looked up among the patterns. That takes a small part of the time and memory that the
 * automaton of containment.c needs.
 */
#include "ops/replace/conflicts.h"

#include <xxhash.h>

#include "base/error.h"
#include "ops/replace/matching.h"
#include "support/spelling.h"
#include "support/util.h"

/* Looking up stretches is chosen while it hashes no more than this many bytes for each. */
#define MOST_HASHED_PER_BYTE 32
#define PREFETCH_DISTANCE 8

/* The rules with one pattern. They are numbered from 1, so that a free slot is zero. */
typedef struct pattern_slot {
    uint32_t hash;
    uint32_t earliest;
    uint32_t latest;
} pattern_slot;

typedef struct pattern_index {
    const fwy_rule *list;
    pattern_slot *slots;
    size_t slot_count;
    /* A bit for each pattern's hash, and a byte for each slot. It answers most look-ups, and fits a
     * cache that the slots do not. */
    uint8_t *filter;
    uint64_t sizes; /* a bit for each pattern's size, modulo 64 */
} pattern_index;

static bool are_equal(const void *left, size_t left_size, const void *right, size_t right_size)
{
    return left_size == right_size && (left_size == 0 || memcmp(left, right, left_size) == 0);
}

static size_t home_of(const pattern_index *self, uint64_t hash)
{
    return (hash >> 32) * self->slot_count >> 32;
}

/* The pattern's slot, or else the free one for it. */
static pattern_slot *find_pattern(const pattern_index *self, uint64_t hash, const void *pattern,
                                  size_t size)
{
    for (size_t at = home_of(self, hash);; at = at + 1 < self->slot_count ? at + 1 : 0) {
        pattern_slot *const slot = &self->slots[at];
        if (slot->earliest == 0)
            return slot;
        const fwy_rule *const rule = &self->list[slot->earliest - 1];
        if (slot->hash == (uint32_t)hash &&
            are_equal(rule->pattern, rule->pattern_size, pattern, size))
            return slot;
    }
}

/* `given` has the replacements as they were written. */
static fwy_status index_patterns(pattern_index *self, const fwy_rule *given, size_t count,
                                 bytes *found)
{
    for (size_t i = 0; i < count; i++) {
        const fwy_rule *const rule = &self->list[i];
        const fwy_rule *const ahead = &self->list[min_u64(i + PREFETCH_DISTANCE, count - 1)];
        __builtin_prefetch(
            &self->slots[home_of(self, XXH3_64bits(ahead->pattern, ahead->pattern_size))]);
        const uint64_t hash = XXH3_64bits(rule->pattern, rule->pattern_size);
        self->sizes |= UINT64_C(1) << rule->pattern_size % 64;
        self->filter[home_of(self, hash)] |= 1U << hash % 8;
        pattern_slot *const slot = find_pattern(self, hash, rule->pattern, rule->pattern_size);
        slot->hash = (uint32_t)hash;
        slot->latest = i + 1;
        if (slot->earliest == 0) {
            slot->earliest = i + 1;
            continue;
        }
        const fwy_rule *const first = &given[slot->earliest - 1];
        const bool agrees = are_equal(first->replacement, first->replacement_size,
                                      given[i].replacement, given[i].replacement_size);
        TRY(conflict_add(found, agrees ? FWY_RULE_DUPLICATE : FWY_RULE_CONTRADICTS, i,
                         slot->earliest - 1));
    }
    return FWY_OK;
}

/* ---- Whole words ---------------------------------------------------------------------------- */

/* At most what find_within hashes. */
static double stretch_bytes(const uint8_t *spelt, size_t size)
{
    uint64_t beginnings = 0;
    uint64_t stretches = 0;
    for (size_t at = 0; at < size; at++) {
        beginnings += spelt[at] == MARK_MAY_BEGIN;
        stretches += spelt[at] == MARK_MAY_END ? beginnings : 0;
    }
    return (double)stretches * (double)size;
}

static bool has_few_stretches(const fwy_rule *spelt, size_t count)
{
    double excess = 0;
    for (const fwy_rule *rule = spelt; rule < spelt + count; rule++)
        excess += stretch_bytes(rule->pattern, rule->pattern_size) +
                  stretch_bytes(rule->replacement, rule->replacement_size) -
                  (double)(rule->pattern_size + rule->replacement_size) * MOST_HASHED_PER_BYTE;
    return excess <= 0;
}

/* Widens `all` to take in the rules with this pattern. */
static void look_up(const pattern_index *self, const uint8_t *stretch, size_t size,
                    pattern_slot *all)
{
    if (!(self->sizes >> size % 64 & 1))
        return;
    const uint64_t hash = XXH3_64bits(stretch, size);
    if (!(self->filter[home_of(self, hash)] >> hash % 8 & 1))
        return;
    const pattern_slot *const slot = find_pattern(self, hash, stretch, size);
    all->earliest = slot->earliest ? min_u64(all->earliest, slot->earliest) : all->earliest;
    all->latest = max_u64(all->latest, slot->latest);
}

/* The earliest and the latest rule whose pattern lies in a spelling and is shorter than `limit`. */
static pattern_slot find_within(const pattern_index *self, const uint8_t *spelt, size_t size,
                                size_t limit)
{
    pattern_slot all = {.earliest = UINT32_MAX};
    const uint8_t *const end = spelt + size;
    for (const uint8_t *first = spelt; (first = memchr(first, MARK_MAY_BEGIN, end - first));
         first++)
        for (const uint8_t *last = first; (last = memchr(last, MARK_MAY_END, end - last));)
            if ((size_t)(++last - first) < limit)
                look_up(self, first, last - first, &all);
    return all;
}

static fwy_status find_contained_words(const pattern_index *self, size_t count, bytes *found)
{
    for (size_t i = 0; i < count; i++) {
        const fwy_rule *const rule = &self->list[i];
        const uint32_t earliest =
            find_within(self, rule->pattern, rule->pattern_size, rule->pattern_size).earliest;
        if (earliest <= i)
            TRY(conflict_add(found, FWY_RULE_SHADOWED, i, earliest - 1));
        const uint32_t latest =
            find_within(self, rule->replacement, rule->replacement_size, SIZE_MAX).latest;
        if (latest > i + 1)
            TRY(conflict_add(found, FWY_RULE_FEEDS, i, latest - 1));
    }
    return FWY_OK;
}

fwy_status conflicts_find(const fwy_rule *list, size_t count, const fwy_replace_matching *matching,
                          bool in_order, bytes *found)
{
    SCOPED(rule_list_free) rule_list read = {0};
    if (matching)
        TRY((in_order ? matching_spell_rules : matching_fold_rules)(matching, list, count, &read));
    pattern_index index = {matching ? rule_list_items(&read) : list, .slot_count = 2 * count + 1};
    SCOPED(bytes_free) bytes slots = {0};
    const size_t size = index.slot_count * (sizeof *index.slots + sizeof *index.filter);
    TRY(bytes_reserve(&slots, size));
    index.slots = memset(slots.data, 0, size);
    index.filter = (uint8_t *)(index.slots + index.slot_count);
    TRY(index_patterns(&index, list, count, found));
    if (!in_order)
        return FWY_OK;
    if (matching && matching->flags & FWY_REPLACE_WORD && has_few_stretches(index.list, count))
        return find_contained_words(&index, count, found);
    bytes_free(&slots);
    return conflicts_find_contained(index.list, count, found);
}
