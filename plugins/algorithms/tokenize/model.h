/*
 * A vocabulary in the form that the fast backends use, and the reading of characters.
 *
 * The headers in this folder, but for tables.h, compile as C (after tables.h) and as kernel text.
 * They tokenize one text from left to right; the backends differ in how they find many.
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
#define VARIANT_SPLIT_WORDPIECE 3
#define VARIANT_SPLIT_BPE 4
#define VARIANT_UNIGRAM 5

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

#define FLAG_WHOLE_PIECES 1u
#define FLAG_BYTE_UNITS 2u
#define FLAG_MARKS_LAST 4u
#define FLAG_FUSES_UNKNOWN 8u
#define FLAG_MARKS_CLOSE_CALLS 16u

#define MARKER 0xffu
#define MARKER_SIZE 5
#define MARKER_NO_ID ID_MASK
#define ID_STARTS_SPAN (1u << 30)
#define ID_CLOSE_CALL (1u << 29)
#define CLOSE_CALL_MARGIN (1.0 / 128)

#define MAX_SPLITTERS 8
#define COLUMNS 256
#define COLUMN_END 255
#define SPLITTER_READS_BYTES 1u
#define SPLITTER_DROPS_MATCHES 2u
#define SPLITTER_DROPS_GAPS 4u
#define SPLITTER_JOINS_MATCHES 8u
#define SPLITTER_JOINS_GAP_BEFORE 16u
#define SPLITTER_JOINS_GAP_AFTER 32u

/* More flags, which tables.c works out. */
#define FLAG_PLAIN_BYTES \
    0x100u /* BPE: a piece starts as the `byte_ids` of those bytes that have one */
#define FLAG_LACKS_BYTES 0x200u  /* and some have none */
#define FLAG_HAS_FALLBACK 0x400u /* there are `fallback_ids` */
#define FLAG_CUTS_RUNS 0x800u    /* the text can be cut wherever a piece could be: see is_bonded */

/* Plain numbers, so that it can be passed to a kernel. */
typedef struct model_layout {
    u32 unknown_id;
    u32 longest;
    u32 max_word_chars;
    u32 split;
    u32 special_is_text;
    u32 flags;
    u32 splitter_count;

    /* Bases in the trie; 0 where there are no such tokens. */
    u32 token_root;
    u32 suffix_root;
    u32 added_root;
    u32 late_root;

    u32 word_mask;
    u32 merge_mask;
    u32 bond_shift; /* 0 if pieces cannot be divided */
    u32 tie_count;
    u32 first_product; /* unless it is NO_TOKEN, each rank makes the token this far after it */

    /* Where each table starts. Those that only look-ups of words and merging read lie last, from
     * `token_starts` on. */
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
    u32 words;       /* word_entry: pieces that are one token */
    u32 merges;      /* merge_bucket */
    u32 products;    /* u32: the token that each rank makes, or NO_TOKEN if there are several */
    u32 ties;        /* tied_merge: the merges of such ranks, sorted by their pairs */
    u32 byte_ids;    /* u32 */
    u32 byte_ranks;  /* u32: the rank of each pair of bytes */
    u32 whole_only;  /* u32: a bit for each id that a part of a piece must be merged to get */
    u32 bonds;       /* u32: bits, for is_bonded */
    u32 short_bonds; /* u32: a bit for each pair of bytes */

    u32 splitters;    /* splitter */
    u32 transitions;  /* u16 */
    u32 cuts;         /* u8 */
    u32 fallback_ids; /* u32: fwy_split_header.byte_ids */
    u32 scores;       /* double: for each slot of the trie; slot 0 has the unknown score */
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

/* Returns the size of the character at `at`, which is not ASCII, and sets *result to its code. */
FUNCTION u32 decode_char(GLOBAL const u8 *text, u32 at, u32 end, u32 *result)
{
    const u32 lead = text[at];
    *result = REPLACEMENT_CHAR;
    if (lead < 0xc2 || lead > 0xf4 || end - at < 2 || !is_continuation(text[at + 1]))
        return 1;
    u32 code = (lead & 0x1f) << 6 | (text[at + 1] & 0x3f);
    u32 size = 2;
    if (lead >= 0xe0) {
        if (end - at < 3 || !is_continuation(text[at + 2]))
            return 1;
        code = code << 6 | (text[at + 2] & 0x3f);
        size = 3;
        if (lead >= 0xf0) {
            if (end - at < 4 || !is_continuation(text[at + 3]))
                return 1;
            code = (code & 0xffff) << 6 | (text[at + 3] & 0x3f);
            size = 4;
        }
        const bool is_overlong = code >> (5 * size - 4) == 0;
        const bool is_surrogate = code >> 11 == 0xd800 >> 11;
        if (is_overlong || is_surrogate || code > 0x10ffff)
            return 1;
    }
    *result = code;
    return size;
}

FUNCTION u32 char_size_at(GLOBAL const u8 *text, u32 at, u32 end)
{
    u32 code;
    return text[at] < 0x80 ? 1 : decode_char(text, at, end, &code);
}

FUNCTION character char_at(const model *m, GLOBAL const u8 *text, u32 at, u32 end)
{
    const u32 lead = text[at];
    if (lead < 0x80) {
        const character c = {TABLE(m, u32, ascii)[lead], 1};
        return c;
    }
    u32 code;
    const u32 size = decode_char(text, at, end, &code);
    return describe_char(m, code, size);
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

/* Whether the vocabulary has a byte token for each of these bytes. */
FUNCTION bool has_fallback(const model *m, GLOBAL const u8 *text, u32 size)
{
    bool has_all = (m->layout.flags & FLAG_HAS_FALLBACK) != 0;
    for (u32 i = 0; has_all && i < size; i++)
        has_all = TABLE(m, u32, fallback_ids)[text[i]] != NO_TOKEN;
    return has_all;
}

/* ---- Bonds ---------------------------------------------------------------------------------- */

/*
 * Chinese and Japanese have no spaces, so a piece is a whole clause. But few of its neighbouring
 * characters stand together in any token. A piece falls apart at the others into runs, which can be
 * encoded one by one and are mostly one token.
 *
 * So for each place inside a token that comes before a character of three or more bytes, `bonds`
 * has a bit at the hash of the bytes round it. A token may hold only part of a character and so
 * have fewer such bytes; `short_bonds` says when to try for those too.
 */
#define WIDE_LEAD 0xe0u
#define BOND_BEFORE 2
#define BOND_AFTER 3

/* Text that is no longer, and ends in ASCII, is not worth searching for wide characters. */
#define LIKELY_WORD 16

FUNCTION u32 bond_place(const model *m, u32 before, u32 after)
{
    return (before * 0x85ebca6bu + after) * 0x9e3779b1u >> m->layout.bond_shift;
}

FUNCTION bool has_bit(GLOBAL const u32 *bits, u32 place)
{
    return bits[place / 32] >> place % 32 & 1;
}

/* Whether a token may span the place at `next`, which has BOND_BEFORE bytes before it and
 * BOND_AFTER after, the first of them a WIDE_LEAD. */
FUNCTION bool is_bonded(const model *m, GLOBAL const u8 *next)
{
    GLOBAL const u32 *const bonds = TABLE(m, u32, bonds);
    const u32 before = (u32)next[-2] << 8 | next[-1];
    const u32 after = next[0] | (u32)next[1] << 8 | (u32)next[2] << 16;
    bool is_spanned = has_bit(bonds, bond_place(m, before, after));
    if (has_bit(TABLE(m, u32, short_bonds), (u32)next[-1] << 8 | next[0])) {
        for (u32 kept = after; kept != 0; kept &= kept > 0xffff ? 0xffff : kept > 0xff ? 0xff : 0)
            is_spanned |= (u32)has_bit(bonds, bond_place(m, before, kept)) |
                          (u32)has_bit(bonds, bond_place(m, before & 0xff, kept));
    }
    /* A byte with no token vanishes, and lets others meet. */
    for (int i = -BOND_BEFORE; m->layout.flags & FLAG_LACKS_BYTES && i < BOND_AFTER; i++)
        is_spanned |= TABLE(m, u32, byte_ids)[next[i]] == NO_TOKEN;
    return is_spanned;
}

/* The end of the run that starts at `at`, in a piece that ends at `end`. */
FUNCTION u32 run_end(const model *m, GLOBAL const u8 *text, u32 at, u32 end)
{
    if (m->layout.bond_shift == 0 || (end - at <= LIKELY_WORD && text[end - 1] < 0x80))
        return end;
    for (at += BOND_BEFORE; at + BOND_AFTER <= end; at++) {
        if (text[at] < WIDE_LEAD)
            continue;
        if (!is_bonded(m, text + at))
            return at;
        at += 2;
    }
    return end;
}

/* ---- Cuts ----------------------------------------------------------------------------------- */

FUNCTION bool columns_are_cut(const model *m, character before, character after)
{
    const u32 pair = before.description * COLUMNS + after.description;
    return TABLE(m, u8, cuts)[pair / 8] >> pair % 8 & 1;
}

FUNCTION bool is_split_cut(const model *m, GLOBAL const u8 *text, u32 start, u32 at, u32 end)
{
    if (end - at < MARKER_SIZE || is_continuation(text[at]))
        return false;
    if (text[at] == MARKER)
        return true;
    if (m->layout.flags & FLAG_CUTS_RUNS && text[at] >= WIDE_LEAD && at - start >= BOND_BEFORE &&
        !is_bonded(m, text + at))
        return true;
    return columns_are_cut(m, char_before(m, text, start, at), char_at(m, text, at, end));
}

/* As run_end, but a run also ends at a cut. That finds the words of a split variant that has no
 * splitter for them. Its units are characters. */
FUNCTION u32 cut_run_end(const model *m, GLOBAL const u8 *text, u32 start, u32 end)
{
    character before = char_at(m, text, start, end);
    u32 at = start + before.size;
    while (at < end) {
        const u32 lead = text[at];
        const character after = char_at(m, text, at, end);
        if (!is_continuation(lead) && columns_are_cut(m, before, after))
            break;
        if (lead >= WIDE_LEAD && m->layout.bond_shift != 0 && at - start >= BOND_BEFORE &&
            at + BOND_AFTER <= end && !is_bonded(m, text + at))
            break;
        before = after;
        at += after.size;
    }
    return at;
}

/* Whether the bytes round `at` alone show it to be a cut, strictly inside a document that runs from
 * `start` to at least `end`. */
FUNCTION bool is_cut(const model *m, u32 variant, GLOBAL const u8 *text, u32 start, u32 at, u32 end)
{
    if (variant >= VARIANT_SPLIT_WORDPIECE)
        return is_split_cut(m, text, start, at, end);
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
