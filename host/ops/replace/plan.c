/*
 * Cuts a sequential list into as few passes as is safe.
 *
 * A group of rules gives the same result in one simultaneous pass if, for each rule and every
 * earlier one in the group, whatever the text:
 *
 * - the earlier pattern cannot begin within the later one, so the earlier rule never loses a match
 *   by being further right or shorter, and
 * - the later pattern cannot overlap the earlier replacement, nor span the gap left by an empty
 *   one, so the earlier rule makes no new matches.
 *
 * Both are questions about substrings, which a set of hashes answers. A collision can only end a
 * group early. The set keeps only strings that a pattern could ask about, which a filter of all the
 * patterns' beginnings and ends tells, so long replacements take little memory.
 */
#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "ops/replace/rules.h"
#include "support/util.h"

/* A pass for a set costs about as much as this many for single patterns. */
#define FEWEST_MERGED 16
/* Checking a rule takes time in the square of its length. */
#define LONGEST_MERGED 128
#define FIRST_SLOTS 256
/* In the filter, for each byte of the patterns. */
#define FILTER_BITS 32
/* XXH3 folds its seed into a short string, so close seeds make similar strings collide. */
#define SEED_SPACING UINT64_C(0x9e3779b97f4a7c15)

/* What a remembered string is to the rules of the group. */
typedef enum substring_role {
    PATTERN_WHOLE,
    PATTERN_PREFIX,
    PATTERN_SUFFIX,
    REPLACEMENT_WHOLE,
    REPLACEMENT_PREFIX,
    REPLACEMENT_SUFFIX,
    REPLACEMENT_PART
} substring_role;

typedef struct rule_group {
    uint64_t *slots; /* open addressing; 0 is free */
    size_t slot_count;
    size_t used;
    bool has_deletion;
    /* Of any rule in the whole list: substrings of other lengths need no looking at. */
    bool is_pattern_length[LONGEST_MERGED + 1];
    bool is_replacement_length[LONGEST_MERGED + 1];
    size_t longest_pattern;
    uint8_t *filter;      /* has the bit of every prefix and suffix of their patterns */
    uint64_t filter_bits; /* a power of two */
} rule_group;

static uint64_t *find_slot(const rule_group *self, uint64_t hash)
{
    size_t index = (hash >> 1) & (self->slot_count - 1);
    while (self->slots[index] != 0 && self->slots[index] != hash)
        index = (index + 1) & (self->slot_count - 1);
    return &self->slots[index];
}

static uint64_t hash_of(substring_role kind, const uint8_t *data, size_t size)
{
    return XXH3_64bits_withSeed(data, size, kind * SEED_SPACING) | 1;
}

static bool knows(const rule_group *self, substring_role kind, const uint8_t *data, size_t size)
{
    return self->used > 0 && *find_slot(self, hash_of(kind, data, size)) != 0;
}

static fwy_status grow(rule_group *self)
{
    uint64_t *const old = self->slots;
    const size_t old_count = self->slot_count;
    const size_t count = max_u64(2 * old_count, FIRST_SLOTS);
    uint64_t *const slots = calloc(count, sizeof *slots);
    if (!slots)
        return fail_no_memory();
    self->slots = slots;
    self->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i] != 0)
            *find_slot(self, old[i]) = old[i];
    free(old);
    return FWY_OK;
}

static fwy_status remember(rule_group *self, substring_role kind, const uint8_t *data, size_t size)
{
    if (2 * self->used >= self->slot_count)
        TRY(grow(self));
    const uint64_t hash = hash_of(kind, data, size);
    uint64_t *const slot = find_slot(self, hash);
    self->used += *slot == 0;
    *slot = hash;
    return FWY_OK;
}

static uint64_t filter_bit(const rule_group *self, substring_role kind, const uint8_t *data,
                           size_t size)
{
    return hash_of(kind, data, size) >> 1 & (self->filter_bits - 1);
}

/* Whether the string may be a PATTERN_PREFIX or a PATTERN_SUFFIX of any rule in the list. */
static bool may_be(const rule_group *self, substring_role kind, const uint8_t *data, size_t size)
{
    if (size > self->longest_pattern)
        return false;
    const uint64_t bit = filter_bit(self, kind, data, size);
    return self->filter[bit / 8] >> (bit % 8) & 1;
}

/* Only parts that could be a pattern: all of them would take memory in the square of the length. */
static fwy_status remember_parts_at(rule_group *self, const uint8_t *text, size_t size)
{
    for (size_t length = 1; length <= size && may_be(self, PATTERN_PREFIX, text, length); length++)
        if (self->is_pattern_length[length])
            TRY(remember(self, REPLACEMENT_PART, text, length));
    return FWY_OK;
}

static fwy_status add_rule(rule_group *self, const fwy_rule *rule)
{
    TRY(remember(self, PATTERN_WHOLE, rule->pattern, rule->pattern_size));
    for (size_t length = 1; length < rule->pattern_size; length++)
        if (may_be(self, PATTERN_SUFFIX, rule->pattern, length))
            TRY(remember(self, PATTERN_PREFIX, rule->pattern, length));

    const uint8_t *const text = rule->replacement;
    const size_t size = rule->replacement_size;
    self->has_deletion |= size == 0;
    for (size_t length = 1; length <= size; length++) {
        const uint8_t *const tail = text + size - length;
        if (length == size || may_be(self, PATTERN_SUFFIX, text, length))
            TRY(remember(self, length == size ? REPLACEMENT_WHOLE : REPLACEMENT_PREFIX, text,
                         length));
        if (may_be(self, PATTERN_PREFIX, tail, length))
            TRY(remember(self, REPLACEMENT_SUFFIX, tail, length));
        TRY(remember_parts_at(self, tail, length));
    }
    return FWY_OK;
}

static bool is_independent(const rule_group *self, const uint8_t *pattern, size_t size)
{
    if ((self->has_deletion && size > 1) || knows(self, REPLACEMENT_PART, pattern, size))
        return false;
    for (size_t at = 0; at < size; at++) {
        const uint8_t *const tail = pattern + at;
        if (at > 0 && (knows(self, PATTERN_PREFIX, tail, size - at) ||
                       knows(self, REPLACEMENT_PREFIX, tail, size - at) ||
                       knows(self, REPLACEMENT_SUFFIX, pattern, at)))
            return false;
        for (size_t length = 1; at + length <= size; length++)
            if ((self->is_pattern_length[length] && knows(self, PATTERN_WHOLE, tail, length)) ||
                (self->is_replacement_length[length] &&
                 knows(self, REPLACEMENT_WHOLE, tail, length)))
                return false;
    }
    return true;
}

static bool is_short(const fwy_rule *rule)
{
    return rule->pattern_size <= LONGEST_MERGED && rule->replacement_size <= LONGEST_MERGED;
}

/* Sets *length to how many rules from the first can share a pass: at least 1. */
static fwy_status measure_group(rule_group *self, const fwy_rule *list, size_t count,
                                uint32_t *length)
{
    free(self->slots);
    self->slots = NULL;
    self->slot_count = self->used = 0;
    self->has_deletion = false;

    size_t taken = 0;
    while (taken < count && is_short(&list[taken]) &&
           is_independent(self, list[taken].pattern, list[taken].pattern_size))
        TRY(add_rule(self, &list[taken++]));
    *length = max_u64(taken, 1);
    return FWY_OK;
}

static void note_rule(rule_group *self, const fwy_rule *rule)
{
    self->is_pattern_length[rule->pattern_size] = true;
    self->is_replacement_length[rule->replacement_size] = true;
    self->longest_pattern = max_u64(self->longest_pattern, rule->pattern_size);
    const uint8_t *const end = (const uint8_t *)rule->pattern + rule->pattern_size;
    for (size_t length = 1; length <= rule->pattern_size; length++) {
        const uint64_t prefix = filter_bit(self, PATTERN_PREFIX, rule->pattern, length);
        const uint64_t suffix = filter_bit(self, PATTERN_SUFFIX, end - length, length);
        self->filter[prefix / 8] |= 1U << (prefix % 8);
        self->filter[suffix / 8] |= 1U << (suffix % 8);
    }
}

static fwy_status note_list(rule_group *self, const fwy_rule *list, size_t count)
{
    uint64_t total = 0;
    for (const fwy_rule *rule = list; rule < list + count; rule++)
        total += is_short(rule) ? rule->pattern_size : 0;
    self->filter_bits = FILTER_BITS;
    while (self->filter_bits < total * FILTER_BITS)
        self->filter_bits *= 2;
    self->filter = calloc(self->filter_bits / 8, 1);
    if (!self->filter)
        return fail_no_memory();
    for (const fwy_rule *rule = list; rule < list + count; rule++)
        if (is_short(rule))
            note_rule(self, rule);
    return FWY_OK;
}

static fwy_status cut_groups(rule_group *self, const fwy_rule *list, size_t count, bytes *lengths)
{
    for (size_t done = 0; done < count;) {
        uint32_t length;
        TRY(measure_group(self, list + done, count - done, &length));
        const uint32_t per_pass = length >= FEWEST_MERGED ? length : 1;
        for (uint32_t i = 0; i < length; i += per_pass)
            TRY(bytes_append(lengths, &per_pass, sizeof per_pass));
        done += length;
    }
    return FWY_OK;
}

fwy_status rules_plan(const fwy_rule *list, size_t count, bytes *lengths)
{
    rule_group group = {0};
    TRY(note_list(&group, list, count));
    const fwy_status status = cut_groups(&group, list, count, lengths);
    free(group.slots);
    free(group.filter);
    return status;
}
