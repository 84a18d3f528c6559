/* What the tokenizers need to know of Unicode. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_UNICODE_H
#define FALLWAY_OPS_TOKENIZE_TEXT_UNICODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/characters.h"

#define CODE_POINTS 0x110000
#define ASCII_CHARS 128
#define LAST_WHITE_SPACE 0x3000

/* U+2581, which stands for a space in SentencePiece's tokens. */
#define METASPACE "\u2581"
#define METASPACE_CODE 0x2581

/* The one character whose lower case is two: an "i" and a dot. */
#define CAPITAL_I_WITH_DOT 0x130
#define COMBINING_DOT_ABOVE 0x307

typedef struct unicode_table {
    const uint32_t *data;
    size_t count;
} unicode_table;

/* Tables of runs. An element is a run's first code point, then two hex digits for its value. */
#define RUN_START(element) ((element) >> 8)
#define RUN_VALUE(element) ((element)&0xff)

/* The fwy_char_kind for BPE. */
extern const unicode_table unicode_split_kinds;

/* The fwy_char_kind for WordPiece, or: */
enum {
    BERT_IDEOGRAPH = 4
};
extern const unicode_table unicode_bert_kinds;

/* What BERT's stripping of accents does to a character. */
enum {
    ACCENT_INERT,
    ACCENT_DECOMPOSES,
    ACCENT_STRIPPED,
    ACCENT_REORDERS /* it stays, but may change places with a neighbour */
};
extern const unicode_table unicode_accent_kinds;

/* What tokenizers 0.23 takes a character for. Its parts know different versions of Unicode. */
enum {
    TRAIT_DECOMPOSES = 1 << 0,
    TRAIT_DECOMPOSES_LOOSELY = 1 << 1, /* under NFKD */
    TRAIT_REORDERS = 1 << 2,           /* its decomposition starts with a mark that has a class */
    TRAIT_COMPOSES_BACK = 1 << 3,      /* NFC may join it to the character before */
    TRAIT_MARK = 1 << 4,               /* StripAccents drops it */
    TRAIT_NUMERIC = 1 << 5,            /* to Digits */
    TRAIT_RUST_WORD = 1 << 6,          /* \w to Whitespace, single_word and tiktoken */
    TRAIT_ONIGURUMA_WORD = 1 << 7      /* \w to Split and Replace */
};
extern const unicode_table unicode_traits;

/* Each value is a place in a list of names that ends with NULL. Only some scripts are listed. */
extern const unicode_table unicode_categories;
extern const unicode_table unicode_scripts;
extern const char *const unicode_category_names[];
extern const char *const unicode_script_names[];

/* Not runs, but rows of four: first, last and step of some capitals, and the first's lower case. */
#define CASE_ROW_SIZE 4
extern const unicode_table unicode_lowercase;

uint32_t unicode_lookup(unicode_table runs, uint32_t code);

/* The first code point after `code` that starts a run, or CODE_POINTS. */
uint32_t unicode_run_end(unicode_table runs, uint32_t code);

/* The first character of its lower case. */
uint32_t unicode_to_lower(uint32_t code);

bool unicode_is_white_space(uint32_t code);

/* The end of the white space that starts at `at`, and the start of that which ends there. */
size_t skip_white_space(const uint8_t *text, size_t size, size_t at);
size_t skip_white_space_back(const uint8_t *text, size_t least, size_t at);

/* Returns the size. */
size_t utf8_write(uint32_t code, uint8_t text[UTF8_MAX_SIZE]);

#endif
