/*
 * Whole words, any case and starts of lines, with the automaton of automaton.h.
 *
 * A backend first turns the text into symbols, one for each byte, so that offsets keep their
 * meaning:
 *
 * - Each character is folded. One that gets shorter is padded in front, and the automaton passes
 *   over padding without a step. A match that has padding within it is *stretched*.
 * - A symbol says whether a match may end with it: whether a character starts next, and that is not
 *   a word character. Every pattern's last symbol says so, and the automaton therefore finds the
 *   longest pattern that ends where it may, at no further cost.
 *
 * Whether a match may begin at an offset does not depend on the pattern, so that is only a mask
 * over what the automaton finds.
 */
#ifndef FALLWAY_ALGORITHMS_REPLACE_CHARACTERS_H
#define FALLWAY_ALGORITHMS_REPLACE_CHARACTERS_H

#include "algorithms/replace/automaton.h"
#include "algorithms/replace/character_entry.h"

typedef struct character_tables {
    uint32_t *entries;
    uint32_t page_count;
    uint16_t page_of[PAGE_COUNT];
} character_tables;

/* NULL if memory runs out. */
character_tables *character_tables_build(const fwy_replace_matching *matching);
void character_tables_destroy(character_tables *self);

/* As automaton_build, for a table that has a fwy_replace_matching. */
void *character_automaton_build(const void *rules, build_progress *progress);

static inline uint32_t character_entry(const character_tables *self, uint32_t code)
{
    return self->entries[self->page_of[code >> PAGE_BITS] << PAGE_BITS | code % PAGE_CODES];
}

#endif
