/*
 * The meaning of FWY_REPLACE_CHARACTERS, stated as a search for plain bytes.
 *
 * The *spelling* of a text is its characters, folded, with a mark before each one at which a match
 * may begin and another after each one with which a match may end. A pattern is spelt as a text of
 * its own, so it starts and ends with a mark. It occurs in a text exactly where its spelling lies
 * in the text's spelling. The marks are bytes that UTF-8 never uses, and a kind that every
 * character would have is left out.
 */
#ifndef FALLWAY_SUPPORT_SPELLING_H
#define FALLWAY_SUPPORT_SPELLING_H

#include <fallway/plugin/replace.h>
#include <stdlib.h>

#define MARK_MAY_BEGIN 0xfe
#define MARK_MAY_END 0xff
#define BYTE_ORDER_MARK 0xfeff
#define FIRST_WIDE_CODE 0x80

/* A byte that is not part of a character gets a code among the surrogates, which none has. */
#define STRAY_BYTE_CODE(byte) (0xdc00U + (byte))
#define IS_CONTINUATION(byte) (((byte)&0xc0) == 0x80)
#define IS_SURROGATE(code) ((code) >= 0xd800 && (code) <= 0xdfff)

/* The most bytes of spelling for one of text, and for one character. */
#define SPELLING_GROWTH 5
#define LONGEST_SPELT_CHARACTER 6

/* Reads the character at *at, and moves past it. */
static inline uint32_t character_read(const uint8_t *text, size_t size, size_t *at)
{
    const uint8_t *const bytes = text + (*at)++;
    const uint32_t lead = bytes[0];
    const size_t left = size - *at;
    if (lead < FIRST_WIDE_CODE)
        return lead;
    if (lead < 0xc2 || left < 1 || !IS_CONTINUATION(bytes[1]))
        return STRAY_BYTE_CODE(lead);
    if (lead < 0xe0) {
        *at += 1;
        return (lead & 0x1f) << 6 | (bytes[1] & 0x3fU);
    }
    if (left < 2 || !IS_CONTINUATION(bytes[2]))
        return STRAY_BYTE_CODE(lead);
    uint32_t code = (lead & 0x0f) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
    if (lead < 0xf0 && code >= 0x800 && !IS_SURROGATE(code)) {
        *at += 2;
        return code;
    }
    if (lead < 0xf0 || left < 3 || !IS_CONTINUATION(bytes[3]))
        return STRAY_BYTE_CODE(lead);
    code = code << 6 | (bytes[3] & 0x3fU);
    if (code < 0x10000 || code > 0x10ffff)
        return STRAY_BYTE_CODE(lead);
    *at += 3;
    return code;
}

/* Writes any code, a surrogate too, as UTF-8. Returns the size. */
static inline size_t character_write(uint32_t code, uint8_t *out)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    const size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (uint8_t)(leads[more] | code >> 6 * more);
    for (size_t i = 1; i <= more; i++)
        out[i] = (uint8_t)(0x80 | (code >> 6 * (more - i) & 0x3f));
    return more + 1;
}

static inline int compare_with_range(const void *code, const void *element)
{
    const fwy_replace_range *const range = element;
    return (*(const uint32_t *)code > range->last) - (*(const uint32_t *)code < range->first);
}

static inline int compare_with_fold(const void *code, const void *element)
{
    return (int)*(const uint32_t *)code - (int)((const fwy_replace_fold *)element)->from;
}

static inline bool character_is_word(const fwy_replace_matching *matching, uint32_t code)
{
    if (code < FIRST_WIDE_CODE)
        return matching->ascii_words[code / 32] >> code % 32 & 1;
    return bsearch(&code, fwy_replace_word_ranges(matching), matching->word_range_count,
                   sizeof(fwy_replace_range), compare_with_range) != NULL;
}

static inline uint32_t character_fold(const fwy_replace_matching *matching, uint32_t code)
{
    if (code < FIRST_WIDE_CODE) {
        const bool is_capital = code >= 'A' && code <= 'Z';
        return is_capital && matching->flags & FWY_REPLACE_IGNORE_CASE ? code - 'A' + 'a' : code;
    }
    const fwy_replace_fold *const fold =
        bsearch(&code, fwy_replace_folds(matching), matching->fold_count, sizeof(fwy_replace_fold),
                compare_with_fold);
    return fold ? fold->to : code;
}

/* Spells a text one character at a time, while `at` is less than `size`. */
typedef struct speller {
    const fwy_replace_matching *matching;
    const uint8_t *text;
    size_t size;
    size_t at;
    bool is_barred; /* by the character before: no match may begin at `at` */

    /* The character at `at`, once it has been read. */
    size_t after;
    uint32_t next_code;
    bool is_next_word;
} speller;

static inline void speller_look_ahead(speller *self)
{
    self->next_code =
        self->at < self->size ? character_read(self->text, self->size, &self->after) : 0;
    self->is_next_word = character_is_word(self->matching, self->next_code);
}

/* Returns the size of the next character's spelling. */
static inline size_t speller_next(speller *self, uint8_t *out)
{
    const fwy_replace_matching *const matching = self->matching;
    size_t size = 0;
    if (matching->flags & (FWY_REPLACE_WORD | FWY_REPLACE_LINE_START) && !self->is_barred)
        out[size++] = MARK_MAY_BEGIN;
    if (self->after == self->at)
        speller_look_ahead(self);
    const uint32_t code = self->next_code;
    self->at = self->after;
    self->is_barred = self->is_next_word || (matching->flags & FWY_REPLACE_LINE_START &&
                                             code != '\n' && code != BYTE_ORDER_MARK);
    size += character_write(character_fold(matching, code), out + size);
    speller_look_ahead(self);
    if (matching->flags & FWY_REPLACE_WORD && !self->is_next_word)
        out[size++] = MARK_MAY_END;
    return size;
}

/* Returns the size of a whole text's spelling. */
static inline size_t spell(const fwy_replace_matching *matching, const void *text, size_t size,
                           uint8_t *out)
{
    size_t spelt = 0;
    for (speller next = {matching, text, size}; next.at < size;)
        spelt += speller_next(&next, out + spelt);
    return spelt;
}

#endif
