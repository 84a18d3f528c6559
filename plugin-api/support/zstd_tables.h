/*
 * Building the tables that decode a zstd block, on one thread, for C and for kernels.
 *
 * The fields of a sequence are coded with FSE. Each symbol has a share of a table's states, and
 * ranks them from its share up to twice that. The next state is the rank, lengthened with bits from
 * the stream until it reaches the table's size, less that size. So a state needs only 16 bits.
 */
#ifndef FALLWAY_SUPPORT_ZSTD_TABLES_H
#define FALLWAY_SUPPORT_ZSTD_TABLES_H

#include "support/zstd_headers.h"

/* A kernel defines these: the address spaces of tables and of constants, and its own clz. */
#ifndef FORMAT_TABLE
#define FORMAT_TABLE
#define FORMAT_CONSTANT static const
#define format_leading_zeros(word) ((unsigned)__builtin_clz(word))
#endif

enum {
    ZSTD_RANK_SHIFT = 6, /* a state is its rank above its symbol */
    ZSTD_SYMBOL_MASK = (1 << ZSTD_RANK_SHIFT) - 1,
    ZSTD_MOST_SYMBOLS = ZSTD_MATCH_LENGTH_SYMBOLS,
    ZSTD_HUFFMAN_ENTRIES = 1 << ZSTD_MAX_CODE_BITS,
};

FORMAT_CONSTANT signed char zstd_predefined_shares[ZSTD_FIELDS][ZSTD_MOST_SYMBOLS] = {
    ZSTD_PREDEFINED_SHARES};
FORMAT_CONSTANT unsigned char zstd_length_bits[2][ZSTD_MOST_SYMBOLS] = {{ZSTD_LITERAL_LENGTH_BITS},
                                                                        {ZSTD_MATCH_LENGTH_BITS}};

/* `word` is not 0. */
FORMAT_FUNCTION unsigned zstd_top_bit(unsigned word)
{
    return 31 - format_leading_zeros(word);
}

/* Up to 16 bits from any position. Those outside the `size` bytes are zeros. */
FORMAT_FUNCTION unsigned zstd_bits_at(zstd_bytes data, unsigned size, int position, unsigned count)
{
    unsigned word = 0;
    for (unsigned byte = 0, at = (unsigned)(position >> 3); byte < 3; byte++, at++)
        word |= at < size ? (unsigned)data[at] << 8 * byte : 0;
    return word >> (position & 7) & ((1U << count) - 1);
}

/* A stream is read backwards from its highest set bit. Returns where that is, or -1. */
FORMAT_FUNCTION int zstd_stream_bits(zstd_bytes data, unsigned size)
{
    return size > 0 && data[size - 1] ? (int)(8 * (size - 1) + zstd_top_bit(data[size - 1])) : -1;
}

/* ---- FSE ------------------------------------------------------------------------------------ */

typedef struct zstd_alphabet {
    unsigned symbols;
    unsigned max_log;
} zstd_alphabet;

FORMAT_FUNCTION zstd_alphabet zstd_alphabet_of(unsigned field)
{
    const zstd_alphabet alphabet = {
        (unsigned)(field == ZSTD_OFFSET         ? ZSTD_OFFSET_SYMBOLS
                   : field == ZSTD_MATCH_LENGTH ? ZSTD_MATCH_LENGTH_SYMBOLS
                                                : ZSTD_LITERAL_LENGTH_SYMBOLS),
        (unsigned)(field == ZSTD_OFFSET ? ZSTD_MAX_OFFSET_LOG : ZSTD_MAX_LENGTH_LOG)};
    return alphabet;
}

/* Reads every symbol's share of a table. Returns how many bytes they take, or -1. */
FORMAT_FUNCTION int zstd_read_shares(zstd_bytes data, unsigned size, zstd_alphabet alphabet,
                                     FORMAT_TABLE short *shares, unsigned *log)
{
    *log = ZSTD_MIN_TABLE_LOG + zstd_bits_at(data, size, 0, 4);
    if (*log > alphabet.max_log)
        return -1;
    unsigned position = 4;
    unsigned left = 1U << *log;
    unsigned zeros = 0;
    bool has_more_zeros = false;
    for (unsigned symbol = 0; symbol < alphabet.symbols; symbol++) {
        if (zeros == 0 && has_more_zeros) {
            zeros = zstd_bits_at(data, size, (int)position, 2);
            has_more_zeros = zeros == 3;
            position += 2;
        }
        shares[symbol] = 0;
        if (zeros > 0 || left == 0) {
            zeros -= zeros > 0;
            continue;
        }
        /* A number from 0 to left + 1, of which the lowest take one bit fewer. */
        const unsigned width = zstd_top_bit(left + 1);
        const unsigned short_values = (2U << width) - 2 - left;
        const unsigned bits = zstd_bits_at(data, size, (int)position, width + 1);
        const unsigned low = bits & ((1U << width) - 1);
        const unsigned value = low < short_values || bits == low ? low : bits - short_values;
        position += width + (low >= short_values);
        shares[symbol] = (short)(value - 1);
        left -= value == 0 ? 1 : value - 1;
        has_more_zeros = value == 1;
    }
    return left == 0 && position <= 8 * size ? (int)(position + 7) / 8 : -1;
}

/* The shares of a field's table, which a block gives in any mode but ZSTD_TABLE_REPEATED. */
FORMAT_FUNCTION int zstd_field_shares(zstd_bytes data, unsigned size, unsigned field, unsigned mode,
                                      FORMAT_TABLE short *shares, unsigned *log)
{
    const zstd_alphabet alphabet = zstd_alphabet_of(field);
    if (mode == ZSTD_TABLE_DESCRIBED)
        return zstd_read_shares(data, size, alphabet, shares, log);
    const bool has_one = mode == ZSTD_TABLE_ONE_SYMBOL;
    if (has_one && (size == 0 || data[0] >= alphabet.symbols))
        return -1;
    for (unsigned symbol = 0; symbol < alphabet.symbols; symbol++)
        shares[symbol] =
            (short)(has_one ? symbol == data[0] : zstd_predefined_shares[field][symbol]);
    *log = has_one                ? 0
           : field == ZSTD_OFFSET ? ZSTD_PREDEFINED_OFFSET_LOG
                                  : ZSTD_PREDEFINED_LENGTH_LOG;
    return has_one;
}

/* Deals out the states, and uses up the shares. */
FORMAT_FUNCTION void zstd_build_states(FORMAT_TABLE short *shares, unsigned symbols, unsigned log,
                                       FORMAT_TABLE unsigned short *states)
{
    const unsigned size = 1U << log;
    unsigned dealt_end = size;
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        if (shares[symbol] < 0)
            states[--dealt_end] = (unsigned short)symbol;
    }
    const unsigned stride = size / 2 + size / 8 + 3;
    unsigned place = 0;
    for (unsigned symbol = 0; symbol < symbols; symbol++) {
        for (int left = shares[symbol]; left > 0; left--) {
            states[place] = (unsigned short)symbol;
            do
                place = (place + stride) & (size - 1);
            while (place >= dealt_end);
        }
        if (shares[symbol] < 0)
            shares[symbol] = 1;
    }
    for (place = 0; place < size; place++) {
        const unsigned symbol = states[place];
        states[place] = (unsigned short)((unsigned)shares[symbol]++ << ZSTD_RANK_SHIFT | symbol);
    }
}

/* How many bits lead from a state to the next. */
FORMAT_FUNCTION unsigned zstd_state_bits(unsigned state, unsigned log)
{
    return log + ZSTD_RANK_SHIFT - zstd_top_bit(state);
}

/* Where the next state is in the table, if those bits are zeros. */
FORMAT_FUNCTION unsigned zstd_state_base(unsigned state, unsigned log)
{
    return ((state >> ZSTD_RANK_SHIFT) << zstd_state_bits(state, log)) - (1U << log);
}

/* The least length that a symbol stands for. */
FORMAT_FUNCTION unsigned zstd_length_base(bool is_match, unsigned symbol)
{
    unsigned base = is_match ? ZSTD_MIN_MATCH : 0;
    for (unsigned before = 0; before < symbol; before++)
        base += 1U << zstd_length_bits[is_match][before];
    return base;
}

/* An offset's lowest values choose among the recent distances, and the one chosen moves to the
 * front. The result may be 0, which is invalid. */
FORMAT_FUNCTION unsigned zstd_resolve_offset(unsigned *recent, unsigned offset,
                                             unsigned literal_count)
{
    const unsigned choice = offset - (literal_count != 0);
    unsigned distance =
        offset > ZSTD_RECENT_OFFSETS ? offset - ZSTD_RECENT_OFFSETS : recent[0] - (choice != 0);
    distance = choice == 1 ? recent[1] : distance;
    distance = choice == 2 ? recent[2] : distance;
    recent[2] = choice >= 2 ? recent[1] : recent[2];
    recent[1] = choice >= 1 ? recent[0] : recent[1];
    return recent[0] = distance;
}

/* ---- Huffman -------------------------------------------------------------------------------- */

typedef struct zstd_huffman {
    /* By the stream's next bits: a literal, above the length of its code. */
    unsigned short entries[ZSTD_HUFFMAN_ENTRIES];
    /* For building those. */
    unsigned char weights[ZSTD_LITERAL_SYMBOLS];
    short by_weight[ZSTD_MAX_CODE_BITS + 1];
} zstd_huffman;

/* Two states take turns, until one needs more bits than are left. */
FORMAT_FUNCTION unsigned zstd_decode_weights(zstd_bytes data, unsigned size,
                                             FORMAT_TABLE zstd_huffman *code)
{
    const zstd_alphabet alphabet = {ZSTD_MAX_CODE_BITS + 1, ZSTD_MAX_WEIGHT_LOG};
    unsigned log;
    const int taken = zstd_read_shares(data, size, alphabet, code->by_weight, &log);
    if (taken < 0)
        return 0;
    FORMAT_TABLE unsigned short *const states = code->entries;
    zstd_build_states(code->by_weight, alphabet.symbols, log, states);
    data += taken;
    size -= (unsigned)taken;
    int position = zstd_stream_bits(data, size) - 2 * (int)log;
    if (position < 0)
        return 0;
    unsigned state = states[zstd_bits_at(data, size, position + (int)log, log)];
    unsigned other = states[zstd_bits_at(data, size, position, log)];
    for (unsigned count = 2; count < ZSTD_LITERAL_SYMBOLS; count++) {
        code->weights[count - 2] = state & ZSTD_SYMBOL_MASK;
        code->weights[count - 1] = other & ZSTD_SYMBOL_MASK;
        const unsigned bits = zstd_state_bits(state, log);
        position -= (int)bits;
        if (position < 0)
            return count;
        const unsigned next =
            zstd_state_base(state, log) + zstd_bits_at(data, size, position, bits);
        state = other;
        other = states[next];
    }
    return 0;
}

/* Reads all weights but the last. Returns how many there are, or 0. */
FORMAT_FUNCTION unsigned zstd_read_weights(zstd_bytes tree, FORMAT_TABLE zstd_huffman *code)
{
    if (tree[0] < ZSTD_DIRECT_WEIGHTS)
        return zstd_decode_weights(tree + 1, tree[0], code);
    const unsigned count = tree[0] - ZSTD_DIRECT_WEIGHTS + 1U;
    for (unsigned symbol = 0; symbol < count; symbol++)
        code->weights[symbol] = tree[1 + symbol / 2] >> (symbol % 2 ? 0 : 4) & 15;
    return count;
}

/* `tree` is one that zstd_find_sections has found. False if it is invalid. */
FORMAT_FUNCTION bool zstd_build_huffman(zstd_bytes tree, FORMAT_TABLE zstd_huffman *code)
{
    const unsigned last = zstd_read_weights(tree, code);
    unsigned total = 0;
    for (unsigned symbol = 0; symbol < last; symbol++)
        total += (1U << code->weights[symbol]) / 2;
    if (total == 0 || total >= ZSTD_HUFFMAN_ENTRIES)
        return false;
    const unsigned longest = zstd_top_bit(total) + 1;
    const unsigned rest = (1U << longest) - total;
    code->weights[last] = (unsigned char)(zstd_top_bit(rest) + 1);

    /* The longest codes come first. */
    FORMAT_TABLE short *const starts = code->by_weight;
    for (unsigned weight = 0; weight <= ZSTD_MAX_CODE_BITS; weight++)
        starts[weight] = 0;
    for (unsigned symbol = 0; symbol <= last; symbol++)
        starts[code->weights[symbol]]++;
    if ((rest & (rest - 1)) != 0 || starts[1] == 0)
        return false;
    const unsigned scale = ZSTD_MAX_CODE_BITS - longest;
    for (unsigned weight = 1, start = 0; weight <= longest; weight++) {
        const unsigned count = (unsigned)starts[weight];
        starts[weight] = (short)start;
        start += count << (weight - 1 + scale);
    }
    for (unsigned symbol = 0; symbol <= last; symbol++) {
        const unsigned weight = code->weights[symbol];
        const unsigned start = (unsigned)starts[weight];
        const unsigned end = start + ((1U << weight) / 2 << scale);
        for (unsigned place = start; place < end; place++)
            code->entries[place] = (unsigned short)(symbol << 8 | (longest + 1 - weight));
        starts[weight] = (short)end;
    }
    return true;
}

#endif
