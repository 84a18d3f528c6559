/* What is wrong with a rule file that could be read, in words and by line. */
#ifndef FALLWAY_OPS_REPLACE_PROBLEMS_H
#define FALLWAY_OPS_REPLACE_PROBLEMS_H

#include "ops/replace/rule_list.h"

/* Fails if the rules interfere and the options do not say what is then meant. */
fwy_status problems_refuse(const rule_list *list, const fwy_rules_options *options);

/* Reports every problem, in the order of the lines. */
fwy_status problems_report(const rule_list *list, const fwy_rules_options *options,
                           fwy_rule_problem_fn *report, void *context);

#endif
