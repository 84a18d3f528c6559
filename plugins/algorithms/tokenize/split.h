/* The split rules of BPE, worked out by hand so that nothing is tried twice. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_SPLIT_H
#define FALLWAY_ALGORITHMS_TOKENIZE_SPLIT_H

#include "algorithms/tokenize/model.h"

#define WORD_PARTS (LETTERS | ONLY(KIND_MARK))
#define SMALLS (ONLY(KIND_LOWER) | ONLY(KIND_CASELESS) | ONLY(KIND_MARK))
#define PREFIXES (SYMBOLS | ONLY(KIND_SPACE))
#define DIGITS_IN_A_GROUP 3

FUNCTION u32 skip_kinds(const model *m, GLOBAL const u8 *text, u32 at, u32 end, u32 kinds, u32 most)
{
    for (; at < end && most > 0; most--) {
        const character c = char_at(m, text, at, end);
        if (!is_one_of(c, kinds))
            break;
        at += c.size;
    }
    return at;
}

/* Returns `at` if no contraction starts there. */
FUNCTION u32 skip_contraction(GLOBAL const u8 *text, u32 at, u32 end, bool any_case)
{
    if (end - at < 2 || text[at] != '\'')
        return at;
    const u32 fold = any_case ? 'a' - 'A' : 0;
    const u32 first = text[at + 1] | fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd')
        return at + 2;
    if (end - at < 3)
        return at;
    const u32 second = text[at + 2] | fold;
    const bool is_long_s = any_case && text[at + 1] == 0xc5 && text[at + 2] == 0xbf;
    const bool is_pair =
        ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l');
    return is_long_s || is_pair ? at + 3 : at;
}

FUNCTION u32 white_space_end(const model *m, u32 split, GLOBAL const u8 *text, u32 start, u32 end)
{
    u32 at = start;
    u32 last = start;
    u32 line_end = start;
    while (at < end) {
        const character c = char_at(m, text, at, end);
        if (!is_one_of(c, WHITE_SPACE))
            break;
        last = at;
        at += c.size;
        line_end = is_one_of(c, ONLY(KIND_NEWLINE)) ? at : line_end;
    }
    if (line_end > start && split != SPLIT_R50K && !(split == SPLIT_CL100K && at == end))
        return line_end;
    return at < end && last > start ? last : at;
}

/* o200k's words. With no small letter after them, capitals end at the last that could be small. */
FUNCTION u32 cased_word_end(const model *m, GLOBAL const u8 *text, u32 at, u32 end)
{
    u32 small_end = 0;
    u32 kinds = WORD_PARTS;
    while (at < end) {
        const character c = char_at(m, text, at, end);
        if (!is_one_of(c, kinds))
            break;
        at += c.size;
        small_end = is_one_of(c, SMALLS) ? at : small_end;
        kinds = is_one_of(c, ONLY(KIND_LOWER)) ? SMALLS : kinds;
    }
    return skip_contraction(text, small_end != 0 ? small_end : at, end, true);
}

/* The end of the piece that starts at `at`. */
FUNCTION u32 piece_end(const model *m, u32 split, GLOBAL const u8 *text, u32 at, u32 end)
{
    const bool is_r50k = split == SPLIT_R50K;
    const u32 contraction_end = skip_contraction(text, at, end, !is_r50k);
    if (contraction_end > at && split != SPLIT_O200K)
        return contraction_end;

    /* The piece takes its kind from its second character, if the first can go in front of that. */
    character lead = char_at(m, text, at, end);
    if (at + lead.size == end)
        return end;
    const u32 letters = split == SPLIT_O200K ? WORD_PARTS : LETTERS;
    u32 leaders = !is_r50k && is_one_of(lead, PREFIXES & ~letters) ? letters : 0;
    if (text[at] == ' ')
        leaders |= is_r50k ? ~WHITE_SPACE : SYMBOLS;
    const character second = char_at(m, text, at + lead.size, end);
    if (is_one_of(second, leaders)) {
        at += lead.size;
        lead = second;
    }

    if (is_one_of(lead, WHITE_SPACE))
        return white_space_end(m, split, text, at, end);
    if (split == SPLIT_O200K && is_one_of(lead, letters))
        return cased_word_end(m, text, at, end);
    u32 kinds = is_one_of(lead, LETTERS) ? LETTERS : SYMBOLS;
    u32 most = end - at;
    if (is_one_of(lead, ONLY(KIND_NUMBER))) {
        kinds = ONLY(KIND_NUMBER);
        if (!is_r50k)
            most = split == SPLIT_QWEN ? 1 : DIGITS_IN_A_GROUP;
    }
    at = skip_kinds(m, text, at + lead.size, end, kinds, most - 1);
    while (kinds == SYMBOLS && !is_r50k && at < end &&
           (text[at] == '\r' || text[at] == '\n' || (text[at] == '/' && split == SPLIT_O200K)))
        at++;
    return at;
}

#endif
