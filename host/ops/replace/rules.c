#include "ops/replace/rules.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "ops/replace/matching.h"
#include "support/spelling.h"
#include "support/util.h"

#define TABLE_ALIGNMENT 16
/* With this many passes, it is faster to give a backend the whole list as FWY_REPLACE_SEQUENCE. */
#define FEWEST_PASSES_TO_SKIP 100
/* Each of these has its own tables of Unicode, here and in a backend. */
#define MOST_CHARACTER_PASSES 4096

fwy_status rule_check(const fwy_rule *rule, fwy_status status)
{
    if (rule->pattern_size == 0)
        return fail(status, "the pattern is empty");
    if (rule->pattern_size > FWY_REPLACE_MAX_PATTERN)
        return fail(status, "the pattern is longer than the limit of %u bytes",
                    FWY_REPLACE_MAX_PATTERN);
    if (rule->replacement_size > FWY_REPLACE_MAX_REPLACEMENT)
        return fail(status, "the replacement is longer than the limit of %u bytes",
                    FWY_REPLACE_MAX_REPLACEMENT);
    return FWY_OK;
}

fwy_status rules_check_totals(const fwy_rule *list, size_t count)
{
    if (count > FWY_REPLACE_MAX_RULES)
        return fail(FWY_BAD_INPUT, "more than the limit of %u rules", FWY_REPLACE_MAX_RULES);
    uint64_t patterns = 0;
    uint64_t replacements = 0;
    for (size_t i = 0; i < count; i++) {
        patterns += list[i].pattern_size;
        replacements += list[i].replacement_size;
    }
    if (patterns > FWY_REPLACE_MAX_ALL_PATTERNS)
        return fail(FWY_BAD_INPUT, "the patterns add up to more than the limit of %u bytes",
                    FWY_REPLACE_MAX_ALL_PATTERNS);
    if (replacements > FWY_REPLACE_MAX_ALL_REPLACEMENTS)
        return fail(FWY_BAD_INPUT, "the replacements add up to more than the limit of %u bytes",
                    FWY_REPLACE_MAX_ALL_REPLACEMENTS);
    return FWY_OK;
}

static void add_byte(uint64_t *set, uint8_t byte)
{
    set[byte / 64] |= UINT64_C(1) << (byte % 64);
}

static void add_bytes(uint64_t *set, const uint8_t *string, size_t size)
{
    for (size_t i = 0; i < size; i++)
        add_byte(set, string[i]);
}

static void widen_to_characters(rule_pass *pass)
{
    for (unsigned byte = FIRST_WIDE_CODE; byte <= UINT8_MAX; byte++)
        add_byte(pass->pattern_bytes, byte);
    for (int letter = 'a'; letter <= 'z'; letter++)
        if (pass->matching_flags & FWY_REPLACE_IGNORE_CASE && pass_has_byte(pass, letter))
            add_byte(pass->pattern_bytes, letter - 'a' + 'A');
}

static rule_pass describe_pass(const fwy_rule *list, uint32_t first, uint32_t count,
                               const fwy_replace_matching *matching)
{
    rule_pass pass = {.first_rule = first, .shape = {.rule_count = count, .growth = 1}};
    fwy_replace_table *const shape = &pass.shape;
    uint64_t size = sizeof *shape + matching_size(matching) + FWY_REPLACE_PADDING;
    for (const fwy_rule *rule = list + first; rule < list + first + count; rule++) {
        size += sizeof(fwy_replace_rule) + rule->pattern_size + rule->replacement_size;
        shape->longest_pattern = max_u64(shape->longest_pattern, matching_reach(matching, rule));
        shape->longest_replacement = max_u64(shape->longest_replacement, rule->replacement_size);
        shape->growth =
            max_u64(shape->growth, divide_up(rule->replacement_size, rule->pattern_size));
        add_bytes(pass.pattern_bytes, rule->pattern, rule->pattern_size);
    }
    pass.table_size = round_up(size, TABLE_ALIGNMENT);
    if (matching) {
        pass.matching_flags = matching->flags;
        widen_to_characters(&pass);
    }
    return pass;
}

static int find_separator(const fwy_rules *self, const fwy_rule *list,
                          const fwy_replace_matching *matching)
{
    rule_pass all = {0};
    for (const rule_pass *pass = self->passes; pass < self->passes + self->pass_count; pass++)
        for (size_t i = 0; i < COUNT_OF(all.pattern_bytes); i++)
            all.pattern_bytes[i] |= pass->pattern_bytes[i];
    for (size_t i = 0; i < self->count; i++)
        add_bytes(all.pattern_bytes, list[i].replacement, list[i].replacement_size);
    for (int byte = 0; byte <= UINT8_MAX; byte++)
        if (!pass_has_byte(&all, byte) &&
            !(matching && (byte == '\n' || character_is_word(matching, byte))))
            return byte;
    return NO_SEPARATOR;
}

/* Empty if the patterns use every byte value, since a text then has no barriers. */
static rule_pass describe_sequence(const fwy_rule *list, uint32_t count, uint64_t table_offset)
{
    rule_pass all = describe_pass(list, 0, count, NULL);
    all.table_offset = table_offset;
    for (size_t i = 0; i < COUNT_OF(all.pattern_bytes); i++)
        if (all.pattern_bytes[i] != UINT64_MAX)
            return all;
    return (rule_pass){0};
}

static uint32_t put_string(uint8_t *table, uint32_t *end, const void *data, size_t size)
{
    const uint32_t offset = *end;
    if (size > 0)
        memcpy(table + offset, data, size);
    *end += size;
    return offset;
}

static void write_table(const rule_pass *pass, const fwy_rule *list,
                        const fwy_replace_matching *matching, uint8_t *table)
{
    const uint32_t count = pass->shape.rule_count;
    memcpy(table, &pass->shape, sizeof pass->shape);
    fwy_replace_rule *const entries = (fwy_replace_rule *)(table + sizeof pass->shape);
    uint32_t end = sizeof pass->shape + count * sizeof *entries;
    if (matching)
        put_string(table, &end, matching, matching_size(matching));
    /* The replacements lie together, since only they are read once a search is prepared. */
    for (uint32_t i = 0; i < count; i++) {
        entries[i].replacement_length = list[i].replacement_size;
        entries[i].replacement_offset =
            put_string(table, &end, list[i].replacement, list[i].replacement_size);
    }
    for (uint32_t i = 0; i < count; i++) {
        entries[i].pattern_length = list[i].pattern_size;
        entries[i].pattern_offset = put_string(table, &end, list[i].pattern, list[i].pattern_size);
    }
}

static fwy_status build_passes(const fwy_rule *list, const uint32_t *lengths, size_t pass_count,
                               const fwy_replace_matching *matching, fwy_rules **rules)
{
    fwy_rules *const self = malloc(sizeof *self + pass_count * sizeof *self->passes);
    if (!self)
        return fail_no_memory();
    *self = (fwy_rules){.references = 1, .pass_count = pass_count};
    uint64_t size = 0;
    for (size_t i = 0; i < pass_count; i++) {
        self->passes[i] = describe_pass(list, self->count, lengths[i], matching);
        self->passes[i].table_offset = size;
        size += self->passes[i].table_size;
        self->count += lengths[i];
    }
    self->separator = find_separator(self, list, matching);
    if (pass_count >= FEWEST_PASSES_TO_SKIP && !matching)
        self->sequence = describe_sequence(list, self->count, size);
    size += self->sequence.table_size;
    void *data;
    const fwy_status status = blob_create(size, &self->tables, &data);
    if (status != FWY_OK) {
        free(self);
        return status;
    }
    for (const rule_pass *pass = self->passes; pass < self->passes + pass_count; pass++)
        write_table(pass, list + pass->first_rule, matching, (uint8_t *)data + pass->table_offset);
    if (self->sequence.table_size > 0)
        write_table(&self->sequence, list, NULL, (uint8_t *)data + self->sequence.table_offset);
    blob_seal(self->tables);
    *rules = self;
    return FWY_OK;
}

static fwy_status build_one_pass(const fwy_rule *list, uint32_t count,
                                 const fwy_replace_matching *matching, fwy_rules **rules)
{
    /* A backend is never given an empty table, so an empty list gets a rule that changes nothing,
     * which is not counted. */
    static const fwy_rule idle = {"", 1, "", 1};
    const uint32_t length = max_u64(count, 1);
    TRY(build_passes(count > 0 ? list : &idle, &length, 1, matching, rules));
    (*rules)->count = count;
    (*rules)->has_one_text = true;
    return FWY_OK;
}

static fwy_status build_in_order(const fwy_rule *list, size_t count,
                                 const fwy_replace_matching *matching, fwy_rules **rules)
{
    SCOPED(bytes_free) bytes lengths = {0};
    TRY(matching ? matching_plan(matching, list, count, &lengths)
                 : rules_plan(list, count, &lengths));
    const size_t pass_count = lengths.size / sizeof(uint32_t);
    if (matching && pass_count > MOST_CHARACTER_PASSES)
        return fail(FWY_BAD_INPUT,
                    "in order, these rules take %zu passes, and the limit with a matching option "
                    "is %d; apply them simultaneously",
                    pass_count, MOST_CHARACTER_PASSES);
    return build_passes(list, (const uint32_t *)lengths.data, pass_count, matching, rules);
}

fwy_status rules_prepare(const fwy_rule *list, size_t count, const fwy_rules_options *options,
                         fwy_rules **rules)
{
    TRY(rules_check_totals(list, count));
    SCOPED(bytes_free) bytes described = {0};
    TRY(matching_describe(options, &described));
    const fwy_replace_matching *const matching = matching_in(&described);
    SCOPED(rule_list_free) rule_list folded = {0};
    if (options->flags & FWY_RULES_IGNORE_CASE) {
        TRY(matching_fold_rules(matching, list, count, &folded));
        list = rule_list_items(&folded);
    }
    const bool is_sequential =
        matching ? options->flags & FWY_RULES_SEQUENTIAL : !options->simultaneous;
    return is_sequential && count > 1 ? build_in_order(list, count, matching, rules)
                                      : build_one_pass(list, count, matching, rules);
}

uint64_t rules_digest(const fwy_rules *self)
{
    const rule_pass *const last = &self->passes[self->pass_count - 1];
    return XXH3_64bits(blob_data(self->tables), last->table_offset + last->table_size);
}

fwy_rules *rules_retain(const fwy_rules *self)
{
    fwy_rules *const shared = (fwy_rules *)self;
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void fwy_rules_close(fwy_rules *rules)
{
    if (!rules || atomic_fetch_sub(&rules->references, 1) > 1)
        return;
    blob_release(rules->tables);
    free(rules);
}

size_t fwy_rules_count(const fwy_rules *rules)
{
    return rules ? rules->count : 0;
}

fwy_status fwy_rules_get(const fwy_rules *rules, size_t index, fwy_rule *rule)
{
    REQUIRE(rule);
    REQUIRE(index < fwy_rules_count(rules));
    const rule_pass *pass = rules->passes;
    for (size_t count = rules->pass_count; count > 1; count -= count / 2)
        if (pass[count / 2].first_rule <= index)
            pass += count / 2;
    const fwy_replace_table *const table = pass_table(rules, pass);
    const fwy_replace_rule *const entry = &fwy_replace_rules(table)[index - pass->first_rule];
    *rule =
        (fwy_rule){fwy_replace_string(table, entry->pattern_offset), entry->pattern_length,
                   fwy_replace_string(table, entry->replacement_offset), entry->replacement_length};
    return FWY_OK;
}
