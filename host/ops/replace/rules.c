#include "ops/replace/rules.h"

#include <stdlib.h>

#include "base/error.h"
#include "support/util.h"

#define TABLE_ALIGNMENT 16
/* With this many passes, it is faster to give a backend the whole list as FWY_REPLACE_SEQUENCE. */
#define FEWEST_PASSES_TO_SKIP 100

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

static rule_pass describe_pass(const fwy_rule *list, uint32_t first, uint32_t count)
{
    rule_pass pass = {.first_rule = first, .shape = {.rule_count = count, .growth = 1}};
    fwy_replace_table *const shape = &pass.shape;
    uint64_t size = sizeof *shape + FWY_REPLACE_PADDING;
    for (const fwy_rule *rule = list + first; rule < list + first + count; rule++) {
        size += sizeof(fwy_replace_rule) + rule->pattern_size + rule->replacement_size;
        shape->longest_pattern = max_u64(shape->longest_pattern, rule->pattern_size);
        shape->longest_replacement = max_u64(shape->longest_replacement, rule->replacement_size);
        shape->growth =
            max_u64(shape->growth, divide_up(rule->replacement_size, rule->pattern_size));
        const uint8_t *const pattern = rule->pattern;
        for (size_t i = 0; i < rule->pattern_size; i++)
            pass.pattern_bytes[pattern[i] / 64] |= UINT64_C(1) << (pattern[i] % 64);
    }
    pass.table_size = round_up(size, TABLE_ALIGNMENT);
    return pass;
}

/* Empty if the patterns use every byte value, since a text then has no barriers. */
static rule_pass describe_sequence(const fwy_rule *list, uint32_t count, uint64_t table_offset)
{
    rule_pass all = describe_pass(list, 0, count);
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

static void write_table(const rule_pass *pass, const fwy_rule *list, uint8_t *table)
{
    const uint32_t count = pass->shape.rule_count;
    memcpy(table, &pass->shape, sizeof pass->shape);
    fwy_replace_rule *const entries = (fwy_replace_rule *)(table + sizeof pass->shape);
    uint32_t end = sizeof pass->shape + count * sizeof *entries;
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
                               fwy_rules **rules)
{
    fwy_rules *const self = malloc(sizeof *self + pass_count * sizeof *self->passes);
    if (!self)
        return fail_no_memory();
    *self = (fwy_rules){.references = 1, .pass_count = pass_count};
    uint64_t size = 0;
    for (size_t i = 0; i < pass_count; i++) {
        self->passes[i] = describe_pass(list, self->count, lengths[i]);
        self->passes[i].table_offset = size;
        size += self->passes[i].table_size;
        self->count += lengths[i];
    }
    if (pass_count >= FEWEST_PASSES_TO_SKIP)
        self->sequence = describe_sequence(list, self->count, size);
    size += self->sequence.table_size;
    void *data;
    const fwy_status status = blob_create(size, &self->tables, &data);
    if (status != FWY_OK) {
        free(self);
        return status;
    }
    for (const rule_pass *pass = self->passes; pass < self->passes + pass_count; pass++)
        write_table(pass, list + pass->first_rule, (uint8_t *)data + pass->table_offset);
    if (self->sequence.table_size > 0)
        write_table(&self->sequence, list, (uint8_t *)data + self->sequence.table_offset);
    blob_seal(self->tables);
    *rules = self;
    return FWY_OK;
}

static fwy_status build_one_pass(const fwy_rule *list, uint32_t count, fwy_rules **rules)
{
    /* A backend is never given an empty table, so an empty list gets a rule that changes nothing,
     * which is not counted. */
    static const fwy_rule idle = {"", 1, "", 1};
    const uint32_t length = max_u64(count, 1);
    TRY(build_passes(count > 0 ? list : &idle, &length, 1, rules));
    (*rules)->count = count;
    (*rules)->has_one_text = true;
    return FWY_OK;
}

fwy_status rules_prepare(const fwy_rule *list, size_t count, bool is_simultaneous,
                         fwy_rules **rules)
{
    TRY(rules_check_totals(list, count));
    if (is_simultaneous || count <= 1)
        return build_one_pass(list, count, rules);
    SCOPED(bytes_free) bytes lengths = {0};
    TRY(rules_plan(list, count, &lengths));
    return build_passes(list, (const uint32_t *)lengths.data, lengths.size / sizeof(uint32_t),
                        rules);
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
