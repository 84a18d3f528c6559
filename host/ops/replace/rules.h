/* A prepared rule list: the passes that it takes, each with a table in one blob. */
#ifndef FALLWAY_OPS_REPLACE_RULES_H
#define FALLWAY_OPS_REPLACE_RULES_H

#include <stdatomic.h>

#include <fallway/plugin/replace.h>

#include "base/bytes.h"
#include "memory/blob.h"

/* Consecutive rules that are applied simultaneously. */
typedef struct rule_pass {
    uint64_t table_offset;
    uint64_t table_size;
    uint32_t first_rule;
    fwy_replace_table shape;
    uint32_t matching_flags; /* of its fwy_replace_matching; 0 for plain bytes */
    /* A bit for each byte value that a match might hold, or that might be part of a character
     * beside one. Any other byte is a barrier. */
    uint64_t pattern_bytes[4];
} rule_pass;

#define NO_SEPARATOR (-1)

struct fwy_rules {
    atomic_size_t references;
    blob *tables;
    size_t count;
    bool has_one_text; /* every rule searches the caller's input, so offsets mean something */
    /* A barrier to every pass that no replacement holds, and that is like the end of the text to a
     * match beside it; or NO_SEPARATOR. */
    int separator;
    rule_pass sequence; /* all the rules, if FWY_REPLACE_SEQUENCE is worth using; else none */
    size_t pass_count;  /* at least 1 */
    rule_pass passes[];
};

static inline bool pass_has_byte(const rule_pass *pass, uint8_t byte)
{
    return pass->pattern_bytes[byte / 64] >> (byte % 64) & 1;
}

/* The bytes on each side of a match that decide whether it is one. */
static inline uint64_t pass_context(const rule_pass *pass)
{
    return pass->matching_flags ? FWY_REPLACE_CONTEXT : 0;
}

static inline const fwy_replace_table *pass_table(const fwy_rules *rules, const rule_pass *pass)
{
    return (const void *)((const uint8_t *)blob_data(rules->tables) + pass->table_offset);
}

/* Fails with `status` if a rule cannot be used. */
fwy_status rule_check(const fwy_rule *rule, fwy_status status);

/* Fails if the rules together are past a limit. */
fwy_status rules_check_totals(const fwy_rule *list, size_t count);

/* Prepares rules that have passed rule_check. */
fwy_status rules_prepare(const fwy_rule *list, size_t count, const fwy_rules_options *options,
                         fwy_rules **rules);

fwy_rules *rules_retain(const fwy_rules *self);

/* A hash of the rules and of every option that changes their result, the same in any process. */
uint64_t rules_digest(const fwy_rules *self);

/* Appends to `lengths` a uint32_t for each pass of a sequential list: how many rules it takes. */
fwy_status rules_plan(const fwy_rule *list, size_t count, bytes *lengths);

#endif
