/*
 * An Aho-Corasick automaton of the reversed patterns.
 *
 * Run backwards over a text, its state at each offset names the longest pattern that begins there.
 * That takes one step a byte whatever the rules, and any stretch of text can be done on its own, by
 * starting one pattern's length further on. Choosing the leftmost matches is left for later.
 */
#ifndef FALLWAY_ALGORITHMS_REPLACE_AUTOMATON_H
#define FALLWAY_ALGORITHMS_REPLACE_AUTOMATON_H

#include <fallway/plugin/replace.h>

#include "algorithms/replace/step.h"
#include "common/build_progress.h"

/* The longest rule that occurs in a state whose step has a length. */
typedef struct finding {
    uint32_t rule;
    uint32_t pattern_length;
    uint32_t replacement_offset;
    uint32_t replacement_length;
} finding;

#define NO_RULE UINT32_MAX

/* Other rules that occur wherever one does, or NO_RULE. */
typedef struct rule_links {
    uint32_t same;    /* the next with the same pattern */
    uint32_t shorter; /* the earliest with the longest of the patterns that begin this one */
} rule_links;

typedef struct automaton {
    uint16_t classes[SYMBOL_COUNT]; /* symbols that are in no pattern share class 0 */
    uint32_t class_count;
    uint32_t state_count;
    uint32_t dense_count;    /* the shallowest states, where a text spends its time, have a row */
    uint32_t *rows;          /* of a step for each class */
    automaton_state *states; /* state_count + 1 */
    finding *findings;
    rule_links *links; /* by rule */
} automaton;

/* `rules` is a fwy_replace_table. Returns NULL if memory runs out or `progress`, which may be NULL,
 * cancels the build. The signatures are those of a cpu_derivation. */
void *automaton_build(const void *rules, build_progress *progress);
void automaton_destroy(void *tables);

/* The same where the symbols say more than the byte: `may_end` has SYMBOL_MAY_END for each byte of
 * the patterns, by its offset in the table. */
automaton *automaton_build_marked(const fwy_replace_table *table, const bool *may_end,
                                  build_progress *progress);

/* The step from any state on a symbol of the given class. */
uint32_t automaton_step(const automaton *self, uint32_t state, uint32_t class);

#endif
