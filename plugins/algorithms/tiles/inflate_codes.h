/* A DEFLATE block's Huffman codes: reading their lengths, and making lookup tables of them. */
#ifndef FALLWAY_ALGORITHMS_TILES_INFLATE_CODES_H
#define FALLWAY_ALGORITHMS_TILES_INFLATE_CODES_H

#include <stdbool.h>

#include "support/gzip_format.h"
#include "support/util.h"

enum {
    CODE_LENGTH_COUNT = LITLEN_SYMBOLS + DISTANCE_SYMBOLS,
    LITLEN_TABLE_BITS = 11,
    DISTANCE_TABLE_BITS = 8,
    /* A subtable has an entry for each way to go on to the longest codeword. It holds two
     * codewords at least. */
    LITLEN_TABLE_SIZE =
        (1 << LITLEN_TABLE_BITS) + (LITLEN_SYMBOLS / 2 << (MAX_CODE_LENGTH - LITLEN_TABLE_BITS)),
    DISTANCE_TABLE_SIZE = (1 << DISTANCE_TABLE_BITS) +
                          (DISTANCE_SYMBOLS / 2 << (MAX_CODE_LENGTH - DISTANCE_TABLE_BITS)),
};

/*
 * An entry's low byte is all the bits that it stands for, extra bits included, so that it serves as
 * a shift count as it is. The next four bits are the length of its first codeword. Its high half is
 * one or two literals, the base of a length or distance, or where a subtable starts.
 */
enum {
    ENTRY_IS_PAIR = 1 << 12, /* of literals */
    ENTRY_IS_LITERAL = 1 << 13,
    ENTRY_IS_SUBTABLE = 1 << 14,
    ENTRY_IS_STOP = 1 << 15, /* the end symbol if its value is END_SYMBOL, and otherwise invalid */
};

typedef struct inflate_tables {
    uint32_t litlen[LITLEN_TABLE_SIZE];
    uint32_t distance[DISTANCE_TABLE_SIZE];
} inflate_tables;

static inline uint64_t lowest_bits(uint64_t word, unsigned width)
{
    return word & ((UINT64_C(1) << width) - 1);
}

static inline unsigned entry_bits(uint32_t entry)
{
    return (uint8_t)entry;
}

static inline unsigned entry_codeword_bits(uint32_t entry)
{
    return entry >> 8 & 15;
}

/* The length or distance that `bits` begin with. */
static inline unsigned entry_value(uint32_t entry, uint64_t bits)
{
    /* Such an entry has no flags, so the shift's own mask leaves the codeword's length. */
    return (entry >> 16) + (unsigned)(lowest_bits(bits, entry_bits(entry)) >> (entry >> 8 & 63));
}

static inline uint32_t follow_subtable(const uint32_t *table, unsigned table_bits, uint32_t entry,
                                       uint64_t bits)
{
    return table[(entry >> 16) + lowest_bits(bits >> table_bits, entry_codeword_bits(entry))];
}

static inline uint32_t look_up(const uint32_t *table, unsigned table_bits, uint64_t bits)
{
    const uint32_t entry = table[lowest_bits(bits, table_bits)];
    return entry & ENTRY_IS_SUBTABLE ? follow_subtable(table, table_bits, entry, bits) : entry;
}

typedef struct packed_bits {
    const uint8_t *data;
    uint64_t size; /* in bytes */
} packed_bits;

/* At least 57 bits from that position. Those past the end are zeros. */
static inline uint64_t peek_bits(packed_bits packed, uint64_t bit)
{
    const uint64_t start = bit / 8;
    uint64_t bits = 0;
    if (start + sizeof bits <= packed.size)
        bits = load_u64(packed.data + start);
    else if (start < packed.size)
        memcpy(&bits, packed.data + start, packed.size - start);
    return bits >> bit % 8;
}

/* Reads what follows a dynamic block's three header bits, and moves *bit past it. Returns whether
 * it is valid. The caller checks that it lies within the input. */
bool read_dynamic_lengths(packed_bits packed, uint64_t *bit, uint8_t *lengths);

void list_fixed_lengths(uint8_t *lengths);

/* Returns whether the lengths make valid codes. */
bool build_inflate_tables(inflate_tables *tables, const uint8_t *lengths);

#endif
