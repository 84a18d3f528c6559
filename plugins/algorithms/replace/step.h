/* A step of the automaton, in C and in kernels: one word with the new state, and below it the
 * length of the longest pattern that occurs, or 0. */
#ifndef FALLWAY_ALGORITHMS_REPLACE_STEP_H
#define FALLWAY_ALGORITHMS_REPLACE_STEP_H

/* The automaton reads symbols: a byte and, when matching by characters, whether a match may end
 * with it. */
#define SYMBOL_MAY_END 0x100U
#define SYMBOL_COUNT 0x200U

#define STEP_LENGTH_BITS 6
/* Stands for this length or more: ask the rule. */
#define STEP_LONG ((1U << STEP_LENGTH_BITS) - 1)

#define STEP_STATE(step) ((step) >> STEP_LENGTH_BITS)
#define STEP_LENGTH(step) ((step)&STEP_LONG)
#define STEP_TO(state, tag) ((state) << STEP_LENGTH_BITS | STEP_LENGTH(tag))
#define TAG_CLASS(tag) ((tag) >> STEP_LENGTH_BITS)

/* States are numbered breadth first from the root, 0, so a state's children are consecutive. */
typedef struct automaton_state {
    unsigned first_child; /* they end where the next state's begin */
    unsigned fallback;
    unsigned tag; /* the class that leads here << STEP_LENGTH_BITS | the length in its step */
} automaton_state;

#endif
