/* Finding rules that get in each other's way, in time linear in the rules' size. */
#ifndef FALLWAY_OPS_REPLACE_CONFLICTS_H
#define FALLWAY_OPS_REPLACE_CONFLICTS_H

#include <fallway/plugin/replace.h>

#include "base/bytes.h"

typedef struct rule_conflict {
    fwy_rule_problem_kind kind;
    uint32_t rule; /* places in the list, as in a fwy_rule_problem */
    uint32_t other;
} rule_conflict;

/* Appends to `found` each rule's first conflict of each kind: the repeated patterns and then, if
 * `in_order`, the others. The rules are within the limits. `matching` may be NULL. */
fwy_status conflicts_find(const fwy_rule *list, size_t count, const fwy_replace_matching *matching,
                          bool in_order, bytes *found);

/* The part of that which finds shadowed and feeding rules, for plain bytes. */
fwy_status conflicts_find_contained(const fwy_rule *list, size_t count, bytes *found);

static inline fwy_status conflict_add(bytes *found, fwy_rule_problem_kind kind, size_t rule,
                                      size_t other)
{
    return bytes_append(found, &(rule_conflict){kind, rule, other}, sizeof(rule_conflict));
}

#endif
