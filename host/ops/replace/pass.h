/* One pass over a text, as a task for the dispatcher. */
#ifndef FALLWAY_OPS_REPLACE_PASS_H
#define FALLWAY_OPS_REPLACE_PASS_H

#include "dispatch/task.h"
#include "ops/replace/rules.h"

/* Offsets are within the task's input. */
typedef struct pass_range {
    uint64_t origin; /* of the text, or far enough before `begin` to give a match its context */
    uint64_t begin;
    uint64_t first; /* no match begins before this */
    uint64_t stop;  /* nor here or later; the pass ends here, or with a match that crosses it */
    uint64_t end;   /* of the text */
} pass_range;

typedef struct pass_task {
    task base;
    fwy_rules *rules;
    const rule_pass *pass;
    pass_range range;
    bool is_count_only;
    uint64_t *counts; /* for the rules of this pass; may be NULL */
    uint64_t enough;  /* the task ends early once it has produced about this much */

    uint64_t produced;
    fwy_matches matches;
} pass_task;

/* `rules` is borrowed. The other settings can be changed afterwards. */
pass_task pass_task_for(const fwy_rules *rules, size_t pass_index, pass_range range);

/* Fills in a slice's parameters and the spans of its rules and, if `is_counted`, their counts. */
void slice_set_rules(slice *next, const fwy_rules *rules, const rule_pass *pass,
                     const fwy_replace_params *params, bool is_counted);

/* A task_class.agrees for slices that were filled in so. */
bool slice_counts_agree(const task *self, const slice *answered, const slice *sample);

#endif
