/* Random texts and vocabularies for the cases of tokenize. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_TOKENIZE_DATA_H
#define FALLWAY_PROGRAMS_CONFORMANCE_TOKENIZE_DATA_H

#include "programs/conformance/conformance.h"

/* The fragments that texts are strung from: a few of those that the rules turn on. */
typedef struct fragment_set {
    const char *fragments[24];
    size_t count;
} fragment_set;

fragment_set fragment_set_make(rng *random);
void fragment_set_fill(const fragment_set *self, rng *random, uint8_t *text, size_t size);

/* The pairs of file format and split rule that BPE has. */
#define BPE_FORMS 6

typedef struct vocab_kind {
    fwy_tokenizer tokenizer;
    bool is_split; /* it needs a variant of plugin/tokenize_split.h */
} vocab_kind;

/* A vocabulary of that kind whose tokens are parts of such texts, with random rules. Successive
 * values of `form` go through BPE's forms. NULL if the case has failed. */
fwy_vocab *vocab_make(case_state *t, vocab_kind kind, const fragment_set *fragments, unsigned form);

#define CHAIN_LETTERS 51
#define CHAIN_SIZE ((size_t)CHAIN_LETTERS * CHAIN_LETTERS)
#define UNCHAINED_LETTER 'Z'

/* Fills `chain` with a string in which no pair of letters comes twice. In the BPE vocabulary
 * returned, each of those pairs merges before the one on its left, so the tokens at the start of a
 * chain depend on where it ends. NULL if the case has failed. */
fwy_vocab *chain_vocab_make(case_state *t, char chain[CHAIN_SIZE + 1]);

#endif
