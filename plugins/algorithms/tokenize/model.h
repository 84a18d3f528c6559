/*
 * A vocabulary in the form that the fast backends use, and the reading of characters.
 *
 * This header, added.h, wordpiece.h, split.h and bpe.h compile as C (after tables.h) and as kernel
 * text. They tokenize one text from left to right; the backends differ in how they find many.
 *
 * Before added.h or wordpiece.h, a backend defines a type `sink` whose member `cursor` is where the
 * next id goes. There is room there for an id for each byte that is still to come.
 */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_MODEL_H
#define FALLWAY_ALGORITHMS_TOKENIZE_MODEL_H

/* Kernels cannot include the ABI, so these repeat it; tables.c checks that they agree. */
#define VARIANT_GREEDY 0
#define VARIANT_WORDPIECE 1
#define VARIANT_BPE 2

#define KIND_OTHER 0
#define KIND_SPACE 1
#define KIND_IGNORED 2
#define KIND_ALONE 3
#define KIND_NEWLINE 4
#define KIND_NUMBER 5
#define KIND_MARK 6
#define KIND_UPPER 7
#define KIND_LOWER 8
#define KIND_CASELESS 9

#define SPLIT_R50K 0
#define SPLIT_CL100K 1
#define SPLIT_LLAMA3 2
#define SPLIT_QWEN 3
#define SPLIT_O200K 4

#define NO_TOKEN 0xffffffffu
#define ID_BITS 21
#define ID_MASK ((1u << ID_BITS) - 1)
#define TOKEN_SPECIAL (1u << 30)
#define TOKEN_EATS_SPACE (1u << 29)
#define MAX_TOKEN_SIZE 1024
#define MAX_WORD_CHARS 200

/* Plain numbers, so that it can be passed to a kernel. */
typedef struct model_layout {
    u32 unknown_id;
    u32 longest;
    u32 max_word_chars;
    u32 split;
    u32 special_is_text;

    /* Bases in the trie; 0 where there are no such tokens. */
    u32 token_root;
    u32 suffix_root;
    u32 added_root;
    u32 late_root;

    u32 word_mask;
    u32 merge_mask;
    u32 first_product; /* unless it is NO_TOKEN, each rank makes the token this far after it */

    /* Where each table starts. */
    u32 nodes;    /* u32 */
    u32 values;   /* u32: the token that ends at each node */
    u32 joined;   /* u32: a bit for each pair of bytes that a greedy or added token has side by side
                   */
    u32 openings; /* u8: see packed_trie */
    u32 ascii;    /* u32: the first page of `chars` */
    u32 char_pages;
    u32 chars;
    u32 replacements;
    u32 token_starts;
    u32 token_bytes;
    u32 words;      /* word_entry: pieces that are one token */
    u32 merges;     /* merge_bucket */
    u32 products;   /* u32: the token that each rank makes */
    u32 byte_ids;   /* u32 */
    u32 byte_ranks; /* u32: the rank of each pair of bytes */
} model_layout;

typedef struct model {
    GLOBAL const u8 *data;
    model_layout layout;
} model;

#define TABLE(m, type, name) ((GLOBAL const type *)((m)->data + (m)->layout.name))

/* ---- The trie ------------------------------------------------------------------------------- */

/* No two nodes share a base, so a node's own label shows whether a step led to it, and a node fits
 * one word. In a greedy trie each byte leads from the root to a token, if only the unknown one. */
#define NODE_LABEL_MASK 0xffu
#define NODE_IS_TOKEN 0x100u
#define NODE_BASE_SHIFT 9

typedef struct match {
    u32 end;
    u32 slot;
} match;

/* Follows `byte`, which ends at `end`, and notes a token that it completes. Returns the next base,
 * or 0 if the walk is over. */
FUNCTION u32 trie_step(const model *m, u32 base, u32 byte, u32 end, match *best)
{
    const u32 node = TABLE(m, u32, nodes)[base + byte];
    if ((node & NODE_LABEL_MASK) != byte)
        return 0;
    if (node & NODE_IS_TOKEN) {
        best->end = end;
        best->slot = base + byte;
    }
    return node >> NODE_BASE_SHIFT;
}

/* Its end is `at` if there is none. */
FUNCTION match longest_match(const model *m, u32 base, GLOBAL const u8 *text, u32 at, u32 end)
{
    match best = {at, 0};
    for (; base != 0 && at < end; at++)
        base = trie_step(m, base, text[at], at + 1, &best);
    return best;
}

FUNCTION bool is_joined(const model *m, u32 left, u32 right)
{
    return TABLE(m, u32, joined)[left * 8 + right / 32] >> right % 32 & 1;
}

/* ---- Characters ----------------------------------------------------------------------------- */

#define MAX_CHAR_SIZE 4
#define REPLACEMENT_CHAR 0xfffdu

/* Sets of kinds. */
#define ONLY(kind) (1u << (kind))
#define LETTERS (ONLY(KIND_UPPER) | ONLY(KIND_LOWER) | ONLY(KIND_CASELESS))
#define WHITE_SPACE (ONLY(KIND_SPACE) | ONLY(KIND_NEWLINE))
#define SYMBOLS (ONLY(KIND_OTHER) | ONLY(KIND_MARK))
#define WORD_BREAKS (ONLY(KIND_SPACE) | ONLY(KIND_ALONE))

typedef struct character {
    u32 description;
    u32 size;
} character;

FUNCTION bool is_one_of(character c, u32 kinds)
{
    return kinds >> (c.description & 0xff) & 1;
}

FUNCTION bool is_continuation(u32 byte)
{
    return (byte & 0xc0) == 0x80;
}

FUNCTION character describe_char(const model *m, u32 code, u32 size)
{
    const u32 page = TABLE(m, u16, char_pages)[code >> 8];
    const character c = {TABLE(m, u32, chars)[page << 8 | (code & 0xff)], size};
    return c;
}

FUNCTION character char_at(const model *m, GLOBAL const u8 *text, u32 at, u32 end)
{
    const u32 lead = text[at];
    if (lead < 0x80) {
        const character c = {TABLE(m, u32, ascii)[lead], 1};
        return c;
    }
    const u32 size = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    bool is_valid = lead >= 0xc2 && lead <= 0xf4 && size <= end - at;
    u32 code = lead & 0x7fu >> size;
    for (u32 i = 1; is_valid && i < size; i++) {
        is_valid = is_continuation(text[at + i]);
        code = code << 6 | (text[at + i] & 0x3f);
    }
    const bool is_overlong = size > 2 && code >> (5 * size - 4) == 0;
    const bool is_surrogate = code >> 11 == 0xd800 >> 11;
    is_valid = is_valid && !is_overlong && !is_surrogate && code <= 0x10ffff;
    return describe_char(m, is_valid ? code : REPLACEMENT_CHAR, is_valid ? size : 1);
}

/* The last character of the text from `start` up to `end`. */
FUNCTION character char_before(const model *m, GLOBAL const u8 *text, u32 start, u32 end)
{
    u32 at = end - 1;
    while (at > start && end - at < MAX_CHAR_SIZE && is_continuation(text[at]))
        at--;
    const character c = char_at(m, text, at, end);
    return at + c.size == end ? c : describe_char(m, REPLACEMENT_CHAR, 1);
}

/* Whether the bytes round `at` alone show it to be a cut, strictly inside a document that runs from
 * `start` to at least `end`. */
FUNCTION bool is_cut(const model *m, u32 variant, GLOBAL const u8 *text, u32 start, u32 at, u32 end)
{
    if (is_joined(m, text[at - 1], text[at]))
        return false;
    if (variant == VARIANT_GREEDY)
        return true;
    if (end - at < MAX_CHAR_SIZE || is_continuation(text[at]))
        return false;
    const character before = char_before(m, text, start, at);
    const character after = char_at(m, text, at, end);
    if (variant == VARIANT_WORDPIECE)
        return is_one_of(before, WORD_BREAKS) || is_one_of(after, WORD_BREAKS);
    if (is_one_of(before, ONLY(KIND_NUMBER)))
        return !is_one_of(after, ONLY(KIND_NUMBER));
    if (is_one_of(before, LETTERS))
        return !is_one_of(after, LETTERS | ONLY(KIND_MARK)) && text[at] != '\'';
    return !is_one_of(before, WHITE_SPACE) && is_one_of(after, ONLY(KIND_SPACE));
}

#endif
