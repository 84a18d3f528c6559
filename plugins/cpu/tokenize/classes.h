/* The cuts of a split variant, reduced to what a few vector compares can find. */
#ifndef FALLWAY_CPU_TOKENIZE_CLASSES_H
#define FALLWAY_CPU_TOKENIZE_CLASSES_H

#include "algorithms/tokenize/tables.h"

/* Cuts between a space and ASCII are not used, so that a word and its space take one look-up. */
enum {
    CLASS_SPACE,
    CLASS_NEWLINE,
    CLASS_LETTER,
    CLASS_DIGIT,
    CLASS_SYMBOL, /* but not the apostrophe */
    ASCII_CLASSES,

    CLASS_HAN = ASCII_CLASSES, /* U+4E00 to U+9F7F */
    CLASS_WIDE_SYMBOL,         /* box drawing, and the commonest punctuation of Chinese */
    CLASSES_AFTER_CUTS,

    CLASS_CYRILLIC = CLASSES_AFTER_CUTS, /* U+0400 to U+047F */
    CLASS_TWO_BYTES,                     /* U+00C0 to U+07FF */
    CLASS_IDEOGRAPH,                     /* U+4000 to U+CFFF */
    CLASS_COUNT
};

typedef struct cut_classes {
    /* All ones if there is a cut between any character of the second class and any of the first. */
    u64 is_cut[CLASSES_AFTER_CUTS][CLASS_COUNT];

    /* The same for the place before a space, with white space before it and the class after it. */
    u64 is_space_cut[CLASSES_AFTER_CUTS];
} cut_classes;

void cut_classes_build(cut_classes *self, const fwy_split_header *header);

#endif
