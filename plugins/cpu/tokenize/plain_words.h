/* The kinds of word that a vocabulary's rules always leave as one piece. Most new words are of
 * these kinds, which a few vector compares recognise sooner than the rules can be run. */
#ifndef FALLWAY_CPU_TOKENIZE_PLAIN_WORDS_H
#define FALLWAY_CPU_TOKENIZE_PLAIN_WORDS_H

#include "algorithms/tokenize/tables.h"

enum {
    SCRIPT_LATIN,    /* a to z */
    SCRIPT_CYRILLIC, /* U+0430 to U+044F */
    SCRIPT_HAN,      /* U+4E00 to U+9F7F */
    SCRIPT_COUNT
};

/* A word is a first character, and then one or more of a script. The first is ASCII, or else is of
 * that script too. */
typedef struct plain_words {
    u8 scripts[UINT8_MAX + 1]; /* for each first byte, a bit for each script that stays whole */
} plain_words;

void plain_words_build(plain_words *self, const fwy_vocab_header *vocab);

#endif
