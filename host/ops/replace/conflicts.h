/* Finding rules that get in each other's way, in time linear in the rules' size. */
#ifndef FALLWAY_OPS_REPLACE_CONFLICTS_H
#define FALLWAY_OPS_REPLACE_CONFLICTS_H

#include <fallway.h>

typedef enum conflict_kind {
    CONFLICT_NONE,
    CONFLICT_REPEATED, /* they give one pattern two replacements */
    CONFLICT_SHADOWED, /* the later pattern contains the earlier one, which would match first */
    CONFLICT_CHAINED   /* the earlier replacement contains the later pattern */
} conflict_kind;

typedef struct rule_conflict {
    conflict_kind kind;
    size_t earlier; /* places in the list */
    size_t later;
} rule_conflict;

/* Each takes rules that are within the limits, and leaves *found alone if it finds nothing. */
fwy_status conflicts_find_repeated(const fwy_rule *list, size_t count, rule_conflict *found);
fwy_status conflicts_find_contained(const fwy_rule *list, size_t count, rule_conflict *found);

#endif
