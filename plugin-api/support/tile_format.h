/* The numbers that define the tile formats, for C and for kernels. plugin/tiles.h explains them. */
#ifndef FALLWAY_SUPPORT_TILE_FORMAT_H
#define FALLWAY_SUPPORT_TILE_FORMAT_H

enum {
    LANES = 32,
    WORD_BITS = 32,
    WORD_SIZE = 4,
    ROW_SIZE = LANES * WORD_SIZE,
};

enum {
    BLOCK_STORED = 0,
    BLOCK_FIXED = 1,
    BLOCK_DYNAMIC = 2,
    BLOCK_HEADER_BITS = 3,
    STORED_LENGTH_BITS = 16,
    CODE_COUNTS_BITS = 14,
};

enum {
    END_SYMBOL = 256,
    FIRST_LENGTH_SYMBOL = 257,
    LAST_LENGTH_SYMBOL = 285,
    LAST_DISTANCE_SYMBOL = 29, /* but for GDeflate */
    LITLEN_SYMBOLS = 288,
    DISTANCE_SYMBOLS = 32,
    MAX_CODE_LENGTH = 15,
    FIXED_DISTANCE_BITS = 5,
    MIN_MATCH = 3,
    MAX_MATCH = 258,                /* but for GDeflate, */
    GDEFLATE_LONG_LENGTH_BITS = 16, /* whose last length symbol has this many extra bits */
};

/* The precode, which spells a dynamic block's code lengths. */
enum {
    PRECODE_SYMBOLS = 19,
    PRECODE_LENGTH_BITS = 3,
    REPEAT_PREVIOUS = 16,
    REPEAT_ZERO = 17,
    REPEAT_ZERO_LONG = 18,
};

#define PRECODE_ORDER 16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15

enum {
    CRUSH_V1_LITERAL = 0x00,
    CRUSH_V1_MATCH = 0x01,
    CRUSH_V1_END = 0xff,
    CRUSH_V1_LITERAL_SIZE = 2,
    CRUSH_V1_MATCH_SIZE = 5,
    CRUSH_V2_SYMBOLS = 286,
    CRUSH_V2_MAX_CODE_LENGTH = 9,
};

#ifndef FORMAT_FUNCTION
#define FORMAT_FUNCTION static inline
#endif

/* How many lengths of each code a dynamic block holds, from its CODE_COUNTS_BITS. */
typedef struct code_counts {
    unsigned litlen;
    unsigned distance;
    unsigned precode;
} code_counts;

FORMAT_FUNCTION code_counts code_counts_of(unsigned field)
{
    const code_counts counts = {(field & 31) + 257, (field >> 5 & 31) + 1, (field >> 10 & 15) + 4};
    return counts;
}

FORMAT_FUNCTION unsigned fixed_code_length(unsigned symbol)
{
    if (symbol < END_SYMBOL)
        return symbol < 144 ? 8 : 9;
    return symbol < 280 ? 7 : 8;
}

/* A symbol that stands for `base` plus the value of the extra bits that follow it. */
typedef struct symbol_range {
    unsigned base;
    unsigned extra_bits;
} symbol_range;

/* How many code lengths a precode symbol stands for. */
FORMAT_FUNCTION symbol_range precode_range(unsigned symbol)
{
    symbol_range range = {1, 0};
    if (symbol >= REPEAT_PREVIOUS) {
        range.base = symbol == REPEAT_ZERO_LONG ? 11 : 3;
        range.extra_bits = symbol == REPEAT_ZERO_LONG ? 7 : symbol - 14;
    }
    return range;
}

FORMAT_FUNCTION symbol_range length_range(unsigned symbol, bool is_gdeflate)
{
    const unsigned index = symbol - FIRST_LENGTH_SYMBOL;
    symbol_range range = {MIN_MATCH + index, 0};
    if (symbol >= LAST_LENGTH_SYMBOL) {
        range.base = is_gdeflate ? MIN_MATCH : MAX_MATCH;
        range.extra_bits = is_gdeflate ? GDEFLATE_LONG_LENGTH_BITS : 0;
    } else if (index >= 8) {
        range.extra_bits = index / 4 - 1;
        range.base = MIN_MATCH + ((4 + index % 4) << range.extra_bits);
    }
    return range;
}

FORMAT_FUNCTION symbol_range distance_range(unsigned symbol)
{
    symbol_range range = {1 + symbol, 0};
    if (symbol >= 4) {
        range.extra_bits = symbol / 2 - 1;
        range.base = 1 + ((2 + symbol % 2) << range.extra_bits);
    }
    return range;
}

/* How many of a crush v1 tile's bytes belong to one of its sub-streams. */
FORMAT_FUNCTION unsigned crush_v1_share(unsigned plain_size, unsigned stream, unsigned streams)
{
    return (plain_size + streams - 1 - stream) / streams;
}

#endif
