/*
 * Finds cuts in 64 bytes at once, from their ASCII classes alone. The text between two of them, a
 * segment, is most often one word. Any cut may be missed, as the plain code splits what is left; so
 * contractions, case, digit groups and other scripts need no place here.
 */
#ifndef FALLWAY_CPU_TOKENIZE_SEGMENTS_TEMPLATE_H
#define FALLWAY_CPU_TOKENIZE_SEGMENTS_TEMPLATE_H

#include <immintrin.h>

#include "common/tokenize/tables.h"

#define WINDOW 64

/* A cut depends on two bytes before it and two after, so windows overlap. */
#define WINDOW_CUTS (UINT64_MAX >> 1 & ~UINT64_C(3))
#define WINDOW_STEP (WINDOW - 3)

typedef struct text_window {
    __m256i halves[2];
} text_window;

static inline u64 top_bits(__m256i low, __m256i high)
{
    return (u32)_mm256_movemask_epi8(low) | (u64)(u32)_mm256_movemask_epi8(high) << 32;
}

static inline u64 bytes_equal(text_window w, u8 value)
{
    const __m256i wanted = _mm256_set1_epi8((char)value);
    return top_bits(_mm256_cmpeq_epi8(w.halves[0], wanted), _mm256_cmpeq_epi8(w.halves[1], wanted));
}

static inline u64 bytes_between(text_window w, u8 least, u8 most)
{
    const __m256i shift = _mm256_set1_epi8((char)(INT8_MIN - least));
    const __m256i limit = _mm256_set1_epi8((char)(INT8_MIN + most - least + 1));
    return top_bits(_mm256_cmpgt_epi8(limit, _mm256_add_epi8(w.halves[0], shift)),
                    _mm256_cmpgt_epi8(limit, _mm256_add_epi8(w.halves[1], shift)));
}

static inline u64 ascii_letters(text_window w)
{
    const __m256i fold = _mm256_set1_epi8('a' - 'A');
    return bytes_between((text_window){{w.halves[0] | fold, w.halves[1] | fold}}, 'a', 'z');
}

/* In the masks below, `x << 1` reads "after an x", and `x >> 1` "before an x". */

/* A word keeps one space before it, which costs a look-up less. */
static inline u64 wordpiece_cuts(text_window w)
{
    const u64 space = bytes_equal(w, ' ') | bytes_between(w, '\t', '\n') | bytes_equal(w, '\r');
    const u64 alone = bytes_between(w, '!', '~') & ~ascii_letters(w) & ~bytes_between(w, '0', '9');
    return (space & ~(space << 1 & space >> 1)) | alone << 1 | (alone & ~(space << 1));
}

/* Under cl100k, a segment that ends in white space must be split as if more text followed. */
static inline u64 bpe_cuts(text_window w, u32 split)
{
    const u64 ascii = ~top_bits(w.halves[0], w.halves[1]);
    const u64 letter = ascii_letters(w);
    const u64 digit = bytes_between(w, '0', '9');
    const u64 space = bytes_equal(w, ' ');
    const u64 white = space | bytes_between(w, '\t', '\r');
    const u64 symbol = ascii & ~(letter | digit | white);
    const u64 apostrophe = bytes_equal(w, '\'');
    /* White space beyond ASCII starts with 0xc2, or 0xe1 to 0xe3. */
    const u64 not_white =
        (ascii & ~white) | (bytes_between(w, 0xc3, 0xff) & ~bytes_between(w, 0xe1, 0xe3));

    const u64 is_o200k = split == SPLIT_O200K ? UINT64_MAX : 0;
    const u64 slash = bytes_equal(w, '/') & is_o200k;
    const u64 newline = split == SPLIT_R50K ? 0 : bytes_equal(w, '\n') | bytes_equal(w, '\r');
    const u64 blank = white & ~newline;

    const u64 word_ends = letter << 1 & ascii & ~letter & ~(apostrophe & is_o200k);
    const u64 number_ends = digit << 1 & ascii & ~digit;
    const u64 symbol_ends =
        symbol << 1 & (digit | blank | (letter & ((symbol & ~slash) | space) << 2));
    const u64 last_blanks = blank & not_white >> 1;
    const u64 others = split == SPLIT_R50K ? ((symbol & ~apostrophe) << 1 & letter) |
                                                 ((white & ~space) << 1 & not_white)
                                           : newline << 1 & not_white & ~slash;
    return word_ends | number_ends | symbol_ends | last_blanks | others;
}

#endif
