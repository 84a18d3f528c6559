#ifndef FALLWAY_ALGORITHMS_TOKENIZE_WORDPIECE_H
#define FALLWAY_ALGORITHMS_TOKENIZE_WORDPIECE_H

#include "algorithms/tokenize/model.h"

#define MAX_REPLACEMENT_SIZE 15

/* A word after normalising. It stops growing once it has too many characters. */
typedef struct word {
    u32 size;
    u32 chars;
} word;

FUNCTION void append_char(const model *m, GLOBAL const u8 *source, character c, word *next,
                          u8 *letters)
{
    const u32 replacement_size = c.description >> 8 & MAX_REPLACEMENT_SIZE;
    if (replacement_size != 0)
        source = TABLE(m, u8, replacements) + (c.description >> 12);
    const u32 size = replacement_size != 0 ? replacement_size : c.size;
    for (u32 i = 0; i < size; i++) {
        letters[next->size++] = source[i];
        next->chars += !is_continuation(source[i]);
    }
}

/* Reads up to the end of the next word, and returns that place. */
FUNCTION u32 read_word(const model *m, GLOBAL const u8 *text, u32 at, u32 end, word *next,
                       u8 *letters)
{
    while (at < end) {
        const character c = char_at(m, text, at, end);
        if (next->size > 0 && is_one_of(c, WORD_BREAKS))
            break;
        if (is_one_of(c, ONLY(KIND_OTHER) | ONLY(KIND_ALONE)) &&
            next->chars <= m->layout.max_word_chars)
            append_char(m, text + at, c, next, letters);
        at += c.size;
        if (is_one_of(c, ONLY(KIND_ALONE)))
            break;
    }
    return at;
}

/* Returns the number of ids, or 0 if the word is unknown. One trie step a turn keeps the threads of
 * a GPU together. */
FUNCTION u32 match_word(const model *m, const u8 *letters, u32 size, GLOBAL u32 *ids)
{
    u32 count = 0;
    u32 start = 0;
    u32 at = 0;
    u32 base = m->layout.token_root;
    match best = {0, 0};
    while (start < size) {
        const u32 byte = letters[at++];
        base = trie_step(m, base, byte, at, &best);
        if (base != 0 && at < size)
            continue;
        if (best.end == start)
            return 0;
        ids[count++] = TABLE(m, u32, values)[best.slot];
        start = at = best.end;
        base = m->layout.suffix_root;
    }
    return count;
}

/* A word of the split variant, which needs no normalising. Returns the number of ids. */
FUNCTION u32 encode_word(const model *m, GLOBAL const u8 *text, u32 size, GLOBAL u32 *ids)
{
    u32 chars = 0;
    for (u32 at = 0; size > m->layout.max_word_chars && at < size; chars++)
        at += char_size_at(text, at, size);
    u32 count = 0;
    for (u32 at = 0; chars <= m->layout.max_word_chars;) {
        const match best = longest_match(m, at == 0 ? m->layout.token_root : m->layout.suffix_root,
                                         text, at, size);
        if (best.end == at || (best.end < size && m->layout.flags & FLAG_WHOLE_PIECES))
            break;
        ids[count++] = TABLE(m, u32, values)[best.slot];
        at = best.end;
        if (at == size)
            return count;
    }
    ids[0] = m->layout.unknown_id;
    return 1;
}

FUNCTION void encode_wordpiece(const model *m, GLOBAL const u8 *text, u32 at, u32 end, sink *out)
{
    u8 letters[MAX_WORD_CHARS * MAX_CHAR_SIZE + MAX_REPLACEMENT_SIZE];
    while (at < end) {
        word next = {0, 0};
        at = read_word(m, text, at, end, &next, letters);
        if (next.size == 0)
            break;
        u32 count = 0;
        if (next.chars <= m->layout.max_word_chars)
            count = match_word(m, letters, next.size, out->cursor);
        if (count == 0)
            out->cursor[count++] = m->layout.unknown_id;
        out->cursor += count;
    }
}

#endif
