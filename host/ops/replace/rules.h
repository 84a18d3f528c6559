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
    uint64_t pattern_bytes[4]; /* a bit for each byte value that is in some pattern */
} rule_pass;

struct fwy_rules {
    atomic_size_t references;
    blob *tables;
    size_t count;
    bool has_one_text;  /* every rule searches the caller's input, so offsets mean something */
    rule_pass sequence; /* all the rules, if FWY_REPLACE_SEQUENCE is worth using; else none */
    size_t pass_count;  /* at least 1 */
    rule_pass passes[];
};

static inline bool pass_has_byte(const rule_pass *pass, uint8_t byte)
{
    return pass->pattern_bytes[byte / 64] >> (byte % 64) & 1;
}

/* Fails with `status` if a rule cannot be used. */
fwy_status rule_check(const fwy_rule *rule, fwy_status status);

/* Fails if the rules together are past a limit. */
fwy_status rules_check_totals(const fwy_rule *list, size_t count);

/* Prepares rules that have passed rule_check. */
fwy_status rules_prepare(const fwy_rule *list, size_t count, bool is_simultaneous,
                         fwy_rules **rules);

fwy_rules *rules_retain(const fwy_rules *self);

/* Appends to `lengths` a uint32_t for each pass of a sequential list: how many rules it takes. */
fwy_status rules_plan(const fwy_rule *list, size_t count, bytes *lengths);

#endif
