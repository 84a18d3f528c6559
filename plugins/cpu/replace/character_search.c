/* Builds the tables for a search by characters. */
#include "cpu/replace/character_search.h"

#include "support/spelling.h"

/* The filter has 128 bits and 4 buckets for each rule, so few keys meet a rule by chance. */
#define KEY_BITS_PER_RULE_LOG 7
#define BUCKETS_PER_RULE_LOG 2
#define FEWEST_RULES_LOG 8

static void byte_set_add(byte_set *self, uint8_t byte)
{
    self->rows[byte / 128][byte % 16] |= 1U << (byte / 16 % 8);
}

static bool is_plain_row(const character_search *self, uint8_t lead, uint32_t row)
{
    const uint8_t bytes[] = {lead, 0x80 + 16 * row, 0x80};
    size_t size = 0;
    const uint32_t first = character_read(bytes, sizeof bytes, &size);
    if (size == 1)
        return false;
    const uint32_t plain = self->flags & FWY_REPLACE_WORD ? ENTRY_IS_WORD : 0;
    for (uint32_t code = first; code < first + (size == 2 ? 16 : 16 * 64); code++)
        if (character_entry(self->tables, code) != plain)
            return false;
    return true;
}

static void describe_characters(character_search *self)
{
    for (uint32_t code = 0; code < FIRST_WIDE_CODE; code++)
        if (character_entry(self->tables, code) & ENTRY_IS_WORD)
            byte_set_add(&self->ascii_words, code);
    for (uint32_t i = 0; i < PLAIN_LEADS; i++)
        for (uint32_t row = 0; row < 4; row++)
            self->plain_rows[i] |= is_plain_row(self, FIRST_LEAD + i, row) << row;
}

static size_t key_length(const character_search *self, const uint8_t *pattern, size_t length)
{
    size_t end = 0;
    while (end < min_u64(length, LONGEST_KEY)) {
        size_t next = end;
        const uint32_t entry =
            character_entry(self->tables, character_read(pattern, length, &next));
        if (end >= self->shortest_key && !(entry & ENTRY_IS_WORD))
            break;
        end = next;
    }
    return min_u64(end, LONGEST_KEY);
}

static bool fill_filter(character_search *self, const fwy_replace_table *table,
                        build_progress *progress)
{
    const fwy_replace_rule *const rules = fwy_replace_rules(table);
    self->shortest_key = sizeof(uint64_t);
    for (uint32_t i = 0; i < table->rule_count; i++)
        self->shortest_key = min_u64(self->shortest_key, rules[i].pattern_length);
    memset(self->first_rules, 0xff, sizeof *self->first_rules << self->bucket_bits);
    for (uint32_t i = table->rule_count; i-- > 0;) {
        const uint8_t *const pattern = fwy_replace_string(table, rules[i].pattern_offset);
        const size_t length = key_length(self, pattern, rules[i].pattern_length);
        uint64_t head = 0;
        memcpy(&head, pattern, min_u64(length, sizeof head));
        const uint64_t hash = filter_hash(head, length);
        const uint64_t bit = hash >> (64 - self->key_bits);
        self->keys[bit / 64] |= UINT64_C(1) << bit % 64;
        uint32_t *const first = &self->first_rules[filter_bucket(self, hash, pattern, length)];
        self->next_rules[i] = *first;
        *first = i;
        byte_set_add(&self->first_bytes, pattern[0]);
        if (!build_continues(progress, length))
            return false;
    }
    return true;
}

void *character_search_build(const void *rules, build_progress *progress)
{
    const fwy_replace_table *const table = rules;
    uint32_t rules_log = FEWEST_RULES_LOG;
    while (1U << rules_log < table->rule_count)
        rules_log++;
    const uint32_t key_bits = rules_log + KEY_BITS_PER_RULE_LOG;
    const uint32_t bucket_bits = rules_log + BUCKETS_PER_RULE_LOG;
    const size_t key_words = ((size_t)1 << key_bits) / 64;
    const size_t bucket_count = (size_t)1 << bucket_bits;
    character_search *const self =
        calloc(1, sizeof *self + key_words * sizeof *self->keys +
                      (bucket_count + table->rule_count) * sizeof(uint32_t));
    if (!self)
        return NULL;
    self->flags = fwy_replace_matching_of(table)->flags;
    self->key_bits = key_bits;
    self->bucket_bits = bucket_bits;
    self->first_rules = (uint32_t *)(self->keys + key_words);
    self->next_rules = self->first_rules + bucket_count;
    self->tables = character_tables_build(fwy_replace_matching_of(table));
    if (!self->tables || !fill_filter(self, table, progress)) {
        character_search_destroy(self);
        return NULL;
    }
    describe_characters(self);
    return self;
}

void character_search_destroy(void *search)
{
    character_search *const self = search;
    character_tables_destroy(self->tables);
    free(self);
}
