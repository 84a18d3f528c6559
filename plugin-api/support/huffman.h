/* Table-driven Huffman decoding on the CPU, for the AVX2 backend and the host's writers. One table
 * holds the short codewords of both of a block's codes; long ones are found from the canonical
 * form.
 */
#ifndef FALLWAY_SUPPORT_HUFFMAN_H
#define FALLWAY_SUPPORT_HUFFMAN_H

#include <stdbool.h>

#include "support/tile_format.h"
#include "support/util.h"

enum {
    LITLEN_TABLE_BITS = 11,
    DISTANCE_TABLE_BITS = 9, /* the precode borrows the distance code's place */
    DISTANCE_TABLE_START = 1 << LITLEN_TABLE_BITS,
};

typedef enum alphabet {
    ALPHABET_LITLEN,
    ALPHABET_GDEFLATE_LITLEN,
    ALPHABET_DISTANCE,
    ALPHABET_PRECODE,
} alphabet;

/* An entry, from its low end: the bits of the codeword and its extra bits together; the codeword's
 * alone; flags; and the value to which the extra bits are added. A precode entry's value is its
 * symbol. */
enum {
    ENTRY_BITS_MASK = 0x1f,
    ENTRY_CODEWORD_SHIFT = 5,
    ENTRY_CODEWORD_MASK = 0x0f,
    ENTRY_LITERAL = 1 << 9,
    ENTRY_LENGTH = 1 << 10,
    ENTRY_NO_TOKEN = 1 << 11, /* neither of those */
    ENTRY_END = 1 << 12,
    ENTRY_INVALID = 1 << 13,
    ENTRY_TOO_LONG = 1 << 14, /* for the table */
    ENTRY_VALUE_SHIFT = 16,
};

typedef struct huffman {
    uint32_t table[DISTANCE_TABLE_START + (1 << DISTANCE_TABLE_BITS)];
    struct canonical_code {
        uint32_t sorted[LITLEN_SYMBOLS];       /* entries, in the order of their codewords */
        uint32_t limits[MAX_CODE_LENGTH + 1];  /* past the codewords of each length */
        uint32_t offsets[MAX_CODE_LENGTH + 1]; /* from a codeword to its place in `sorted` */
    } codes[2];
} huffman;

static inline unsigned entry_bits(uint32_t entry)
{
    return entry & ENTRY_BITS_MASK;
}

static inline unsigned entry_codeword_bits(uint32_t entry)
{
    return entry >> ENTRY_CODEWORD_SHIFT & ENTRY_CODEWORD_MASK;
}

static inline uint32_t low_bits(uint64_t bits, unsigned count)
{
    return (uint32_t)(bits & ((UINT64_C(1) << count) - 1));
}

/* The extra bits' value, where `bits` begin with the entry's codeword. */
static inline uint32_t entry_extra(uint32_t entry, uint64_t bits)
{
    return low_bits(bits, entry_bits(entry)) >> entry_codeword_bits(entry);
}

static inline uint32_t entry_value(uint32_t entry, uint64_t bits)
{
    return (entry >> ENTRY_VALUE_SHIFT) + entry_extra(entry, bits);
}

/* The low `length` bits of `codeword`, backwards: as they lie in a tile. */
static inline uint32_t reverse_codeword(uint32_t codeword, unsigned length)
{
    codeword = (codeword & 0x5555) << 1 | (codeword >> 1 & 0x5555);
    codeword = (codeword & 0x3333) << 2 | (codeword >> 2 & 0x3333);
    codeword = (codeword & 0x0f0f) << 4 | (codeword >> 4 & 0x0f0f);
    return (uint32_t)__builtin_bswap16((uint16_t)codeword) >> (16 - length);
}

static inline uint32_t huffman_entry(alphabet kind, unsigned symbol, unsigned length)
{
    symbol_range range = {symbol, 0};
    uint32_t flags = ENTRY_NO_TOKEN;
    if (kind == ALPHABET_DISTANCE) {
        range = distance_range(symbol);
    } else if (kind == ALPHABET_PRECODE) {
        range.extra_bits = precode_range(symbol).extra_bits;
    } else if (symbol < END_SYMBOL) {
        flags = ENTRY_LITERAL;
    } else if (symbol == END_SYMBOL || symbol > LAST_LENGTH_SYMBOL) {
        flags |= symbol == END_SYMBOL ? ENTRY_END : ENTRY_INVALID;
    } else {
        range = length_range(symbol, kind == ALPHABET_GDEFLATE_LITLEN);
        flags = ENTRY_LENGTH;
    }
    return range.base << ENTRY_VALUE_SHIFT | flags | length << ENTRY_CODEWORD_SHIFT |
           (length + range.extra_bits);
}

/* Fills a table for each length in turn, doubling it in between. */
static inline void huffman_fill(uint32_t *table, unsigned bits, const struct canonical_code *code,
                                const unsigned *counts)
{
    table[0] = ENTRY_TOO_LONG;
    for (unsigned length = 1; length <= bits; length++) {
        const size_t half = (size_t)1 << (length - 1);
        memcpy(table + half, table, half * sizeof *table);
        const uint32_t limit = code->limits[length];
        for (uint32_t codeword = limit - counts[length]; codeword < limit; codeword++)
            table[reverse_codeword(codeword, length)] =
                code->sorted[code->offsets[length] + codeword];
    }
}

/* Returns whether the lengths make a valid code. An incomplete one can be used all the same. */
static inline bool huffman_build(huffman *self, alphabet kind, const uint8_t *lengths,
                                 unsigned symbols)
{
    const bool is_distance = kind >= ALPHABET_DISTANCE;
    struct canonical_code *const code = &self->codes[is_distance];
    unsigned counts[MAX_CODE_LENGTH + 1] = {0};
    for (unsigned symbol = 0; symbol < symbols; symbol++)
        counts[lengths[symbol]]++;
    const unsigned used = symbols - counts[0];
    const bool is_single = used == counts[1] && used < 2;
    if (is_single)
        counts[1] = 2;

    unsigned places[MAX_CODE_LENGTH + 1];
    uint32_t codeword = 0;
    for (unsigned length = 1, place = 0; length <= MAX_CODE_LENGTH; length++) {
        codeword *= 2;
        places[length] = place;
        code->offsets[length] = place - codeword;
        place += counts[length];
        codeword += counts[length];
        code->limits[length] = codeword;
    }
    if (codeword > 1U << MAX_CODE_LENGTH)
        return false;

    code->sorted[0] = huffman_entry(kind, 0, 1);
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        if (lengths[symbol] != 0)
            code->sorted[places[lengths[symbol]]++] = huffman_entry(kind, symbol, lengths[symbol]);
    }
    if (is_single)
        code->sorted[1] = code->sorted[0];
    huffman_fill(self->table + (is_distance ? DISTANCE_TABLE_START : 0),
                 is_distance ? DISTANCE_TABLE_BITS : LITLEN_TABLE_BITS, code, counts);
    return codeword == 1U << MAX_CODE_LENGTH;
}

/* RFC 1951's fixed codes, cut to the given numbers of symbols. */
static inline void huffman_build_fixed(huffman *self, alphabet litlen, unsigned litlen_symbols,
                                       unsigned distance_symbols)
{
    uint8_t lengths[LITLEN_SYMBOLS];
    for (unsigned symbol = 0; symbol < litlen_symbols; symbol++)
        lengths[symbol] = (uint8_t)fixed_code_length(symbol);
    huffman_build(self, litlen, lengths, litlen_symbols);
    memset(lengths, FIXED_DISTANCE_BITS, distance_symbols);
    huffman_build(self, ALPHABET_DISTANCE, lengths, distance_symbols);
}

/* The entry for the codeword that `bits` begin with. */
static inline uint32_t huffman_find(const huffman *self, bool is_distance, uint64_t bits)
{
    const unsigned table_bits = is_distance ? DISTANCE_TABLE_BITS : LITLEN_TABLE_BITS;
    const uint32_t entry =
        self->table[(is_distance ? DISTANCE_TABLE_START : 0) + low_bits(bits, table_bits)];
    if (!(entry & ENTRY_TOO_LONG))
        return entry;
    const struct canonical_code *const code = &self->codes[is_distance];
    for (unsigned length = table_bits + 1; length <= MAX_CODE_LENGTH; length++) {
        const uint32_t codeword = reverse_codeword(low_bits(bits, length), length);
        if (codeword < code->limits[length])
            return code->sorted[code->offsets[length] + codeword];
    }
    return ENTRY_NO_TOKEN | ENTRY_INVALID;
}

/* A dynamic block's code lengths, as its precode items spell them. */
typedef struct length_list {
    code_counts counts;
    unsigned filled;
    uint8_t lengths[LITLEN_SYMBOLS + DISTANCE_SYMBOLS];
} length_list;

static inline bool length_list_is_full(const length_list *self)
{
    return self->filled == self->counts.litlen + self->counts.distance;
}

/* Adds the item that `bits` begin with. False if it has no place. */
static inline bool length_list_add(length_list *self, uint32_t entry, uint64_t bits)
{
    const unsigned symbol = entry >> ENTRY_VALUE_SHIFT;
    if (symbol < REPEAT_PREVIOUS) {
        self->lengths[self->filled++] = (uint8_t)symbol;
        return true;
    }
    const unsigned run = precode_range(symbol).base + entry_extra(entry, bits);
    if (self->filled + run > self->counts.litlen + self->counts.distance ||
        (symbol == REPEAT_PREVIOUS && self->filled == 0))
        return false;
    memset(self->lengths + self->filled,
           symbol == REPEAT_PREVIOUS ? self->lengths[self->filled - 1] : 0, run);
    self->filled += run;
    return true;
}

static inline bool huffman_build_listed(huffman *self, alphabet litlen, const length_list *list)
{
    return huffman_build(self, litlen, list->lengths, list->counts.litlen) &&
           huffman_build(self, ALPHABET_DISTANCE, list->lengths + list->counts.litlen,
                         list->counts.distance);
}

#endif
