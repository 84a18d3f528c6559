/* What the tokenizers need to know of Unicode. */
#ifndef FALLWAY_OPS_TOKENIZE_UNICODE_H
#define FALLWAY_OPS_TOKENIZE_UNICODE_H

#include <stddef.h>
#include <stdint.h>

#define CODE_POINTS 0x110000
#define NOT_A_CHAR 0xfffd0000
#define UTF8_MAX_SIZE 4

typedef struct unicode_table {
    const uint32_t *data;
    size_t count;
} unicode_table;

/* Tables of runs. An element is a run's first code point, then one hex digit for its value. */
#define RUN_START(element) ((element) >> 4)
#define RUN_VALUE(element) ((element)&0xf)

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

/* 1 if NFC may change the character, move it or join it to the one before. */
extern const unicode_table unicode_nfc_active;

/* Not runs, but rows of four: first, last and step of some capitals, and the first's lower case. */
#define CASE_ROW_SIZE 4
extern const unicode_table unicode_lowercase;

uint32_t unicode_lookup(unicode_table runs, uint32_t code);

/* The first code point after `code` that starts a run, or CODE_POINTS. */
uint32_t unicode_run_end(unicode_table runs, uint32_t code);

/* The first character of its lower case. */
uint32_t unicode_to_lower(uint32_t code);

/* Reads the character at *at and moves past it; or past one byte, giving NOT_A_CHAR. */
uint32_t utf8_next(const uint8_t *text, size_t size, size_t *at);

#endif
