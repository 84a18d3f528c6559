/* Whole words, any case and starts of lines: what those options make of a list of rules. */
#ifndef FALLWAY_OPS_REPLACE_MATCHING_H
#define FALLWAY_OPS_REPLACE_MATCHING_H

#include <fallway/plugin/replace.h>

#include "ops/replace/rule_list.h"

/* Fills `described`, which starts empty, with a fwy_replace_matching and its lists. It stays empty
 * if the options ask for plain bytes. */
fwy_status matching_describe(const fwy_rules_options *options, bytes *described);

/* NULL for plain bytes. */
static inline const fwy_replace_matching *matching_in(const bytes *described)
{
    return (const fwy_replace_matching *)described->data;
}

/* With its lists; 0 for NULL. */
size_t matching_size(const fwy_replace_matching *matching);

/* The most bytes of text that a folded pattern can match. `matching` may be NULL. */
uint64_t matching_reach(const fwy_replace_matching *matching, const fwy_rule *rule);

/* These fill a list that starts empty. The first folds the patterns, and borrows the replacements.
 * The second spells both, as support/spelling.h describes. */
fwy_status matching_fold_rules(const fwy_replace_matching *matching, const fwy_rule *list,
                               size_t count, rule_list *folded);
fwy_status matching_spell_rules(const fwy_replace_matching *matching, const fwy_rule *list,
                                size_t count, rule_list *spelt);

/* As rules_plan. */
fwy_status matching_plan(const fwy_replace_matching *matching, const fwy_rule *list, size_t count,
                         bytes *lengths);

#endif
