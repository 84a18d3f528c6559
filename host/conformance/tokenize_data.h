/* Random texts and vocabularies for the cases of tokenize. */
#ifndef FALLWAY_CONFORMANCE_TOKENIZE_DATA_H
#define FALLWAY_CONFORMANCE_TOKENIZE_DATA_H

#include "conformance/conformance.h"

/* The fragments that texts are strung from: a few of those that the rules turn on. */
typedef struct palette {
    const char *fragments[24];
    size_t count;
} palette;

palette palette_make(rng *random);
void palette_fill(const palette *self, rng *random, uint8_t *text, size_t size);

/* A vocabulary of that kind whose tokens are parts of such texts, in a random format and with
 * random rules. NULL if the case has failed. */
fwy_vocab *vocab_make(trial *t, fwy_vocab_kind kind, const palette *fragments);

#endif
