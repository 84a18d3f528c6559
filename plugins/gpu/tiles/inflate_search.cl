/*
 * Finds every bit at which a valid header of a dynamic block starts.
 *
 * A thread tests the block's type and counts at 32 positions at once, by logic on shifted words.
 * The fifth that are left must have a complete precode, and one in a thousand has. A second kernel
 * reads each of those headers through, which chance almost never survives.
 */

#include "tile.clh"

#define FORMAT_MEMORY GLOBAL
#include "support/gzip_format.h"

#include "inflate_layout.h"

enum {
    PRECODE_AT = BLOCK_HEADER_BITS + CODE_COUNTS_BITS,
    LONGEST_PRECODE = 7,
    PRECODE_SPACE = 1 << LONGEST_PRECODE,
    FULL_SPACE = 1 << MAX_CODE_LENGTH,
    TRIPLE_BITS = 3 * PRECODE_LENGTH_BITS,
};

CONSTANT u8 precode_order[PRECODE_SYMBOLS] = {PRECODE_ORDER};

FUNCTION u32 bits_at(tile_words words, u32 bit)
{
    return funnel_right(word_at(words, bit / WORD_BITS), word_at(words, bit / WORD_BITS + 1),
                        bit % WORD_BITS);
}

FUNCTION u32 space_of(u32 length, u32 full)
{
    return (full >> length) % full;
}

/* The lengths that a header gives, of the 64 bits from PRECODE_AT. */
FUNCTION u64 precode_fields(u32 low, u32 high, u32 count)
{
    return ((u64)high << WORD_BITS | low) & (((u64)1 << count * PRECODE_LENGTH_BITS) - 1);
}

/* A bit for each position with the dynamic type, and with neither count at 30 or 31. */
FUNCTION u32 plausible_starts(u64 bits)
{
    const u64 four_ones = bits & bits >> 1 & bits >> 2 & bits >> 3;
    return (u32)(~bits >> 1 & bits >> 2 & ~four_ones >> 4 & ~four_ones >> 9);
}

KERNEL(SEARCH_THREADS)
find_likely_headers(SPAN(const u8, packed), u32 size, u32 first_word, u32 end_word,
                    GLOBAL search_counts *counts, GLOBAL u32 *likely, u32 most_likely)
{
    GROUP_SHARED u8 triple_spaces[1 << TRIPLE_BITS];
    OPEN_SPAN(packed);
    for (u32 triple = local_id(); triple < 1 << TRIPLE_BITS; triple += SEARCH_THREADS)
        triple_spaces[triple] = space_of(triple % 8, PRECODE_SPACE) +
                                space_of(triple / 8 % 8, PRECODE_SPACE) +
                                space_of(triple / 64, PRECODE_SPACE);
    group_barrier();

    const tile_words words = words_of(packed, size);
    for (u32 index = first_word + group_id() * SEARCH_THREADS + local_id(); index < end_word;
         index += group_count() * SEARCH_THREADS) {
        const u32 first = word_at(words, index);
        const u32 second = word_at(words, index + 1);
        const u32 third = word_at(words, index + 2);
        const u32 low = funnel_right(first, second, PRECODE_AT);
        const u32 middle = funnel_right(second, third, PRECODE_AT);
        const u32 high = funnel_right(third, word_at(words, index + 3), PRECODE_AT);
        for (u32 left = plausible_starts((u64)second << WORD_BITS | first); left != 0;
             left &= left - 1) {
            const u32 start = trailing_zeros(left);
            const u32 header = funnel_right(first, second, start);
            const u64 fields =
                precode_fields(funnel_right(low, middle, start), funnel_right(middle, high, start),
                               code_counts_of(header >> BLOCK_HEADER_BITS).precode);
            u32 space = 0;
#pragma unroll
            for (u32 at = 0; at < PRECODE_SYMBOLS * PRECODE_LENGTH_BITS; at += TRIPLE_BITS)
                space += triple_spaces[low_bits((u32)(fields >> at), TRIPLE_BITS)];
            const u32 slot = space == PRECODE_SPACE ? atomic_add(&counts->likely, 1u) : most_likely;
            if (slot < most_likely)
                likely[slot] = index * WORD_BITS + start;
        }
    }
}

/* A complete precode, in registers: for each length, a mask of the symbols that have it. */
typedef struct precode_masks {
    u32 of_length[LONGEST_PRECODE + 1];
} precode_masks;

FUNCTION precode_masks read_precode(u64 fields)
{
    u32 planes[PRECODE_LENGTH_BITS] = {0};
#pragma unroll
    for (u32 index = 0; index < PRECODE_SYMBOLS * PRECODE_LENGTH_BITS; index++)
        planes[index % PRECODE_LENGTH_BITS] |= ((u32)(fields >> index) & 1)
                                               << precode_order[index / PRECODE_LENGTH_BITS];
    precode_masks masks;
#pragma unroll
    for (u32 length = 0; length <= LONGEST_PRECODE; length++)
        masks.of_length[length] = (length & 1 ? planes[0] : ~planes[0]) &
                                  (length & 2 ? planes[1] : ~planes[1]) &
                                  (length & 4 ? planes[2] : ~planes[2]);
    return masks;
}

/* Returns the symbol that `bits` begin with, and sets the length of its codeword. */
FUNCTION u32 decode_precode(const precode_masks *masks, u32 bits, u32 *length)
{
    u32 rank = 0; /* of the bits so far, among the codewords and prefixes of their length */
    u32 symbols = 0;
#pragma unroll
    for (u32 tried = 1; tried <= LONGEST_PRECODE; tried++) {
        if (symbols != 0)
            continue;
        rank = 2 * rank + (bits >> (tried - 1) & 1);
        *length = tried;
        if (rank < count_ones(masks->of_length[tried]))
            symbols = masks->of_length[tried];
        else
            rank -= count_ones(masks->of_length[tried]);
    }
    for (; rank > 0; rank--)
        symbols &= symbols - 1;
    return trailing_zeros(symbols);
}

/* What a header's lengths add up to, for each of its two codes. */
typedef struct code_tally {
    u32 litlen_space;
    u32 distance_space;
    u32 distance_codewords;
    bool has_end;
} code_tally;

FUNCTION void tally_run(code_tally *self, u32 litlen_count, u32 first, u32 run, u32 length)
{
    const u32 in_litlen = min(run, litlen_count - min(first, litlen_count));
    self->litlen_space += in_litlen * space_of(length, FULL_SPACE);
    self->distance_space += (run - in_litlen) * space_of(length, FULL_SPACE);
    self->distance_codewords += length > 0 ? run - in_litlen : 0;
    self->has_end |= length > 0 && END_SYMBOL - first < run;
}

/* A literal/length code of one codeword is valid too, but its block has nothing to decode. */
FUNCTION bool is_valid_tally(const code_tally *self)
{
    return self->has_end && self->litlen_space == FULL_SPACE &&
           (self->distance_space == FULL_SPACE || self->distance_codewords == 0 ||
            (self->distance_codewords == 1 && self->distance_space == FULL_SPACE / 2));
}

/* Returns where the block's tokens start, or 0 if the header is invalid. Its precode is complete.
 */
FUNCTION u32 read_dynamic_header(tile_words words, u32 bit, bool is_listed, GLOBAL u8 *lengths)
{
    const code_counts counts = code_counts_of(bits_at(words, bit) >> BLOCK_HEADER_BITS);
    bit += PRECODE_AT;
    const precode_masks masks = read_precode(
        precode_fields(bits_at(words, bit), bits_at(words, bit + WORD_BITS), counts.precode));
    bit += counts.precode * PRECODE_LENGTH_BITS;

    const u32 total = counts.litlen + counts.distance;
    code_tally tally = {0};
    u32 length = 0;
    for (u32 filled = 0; filled < total;) {
        const u32 bits = bits_at(words, bit);
        u32 spelt;
        const u32 symbol = decode_precode(&masks, bits, &spelt);
        const symbol_range range = precode_range(symbol);
        const u32 run = range.base + low_bits(bits >> spelt, range.extra_bits);
        bit += spelt + range.extra_bits;
        if (symbol != REPEAT_PREVIOUS)
            length = symbol < REPEAT_PREVIOUS ? symbol : 0;
        tally_run(&tally, counts.litlen, filled, run, length);
        if (filled + run > total || (symbol == REPEAT_PREVIOUS && filled == 0) ||
            tally.litlen_space > FULL_SPACE)
            return 0;
        for (u32 index = filled; is_listed && index < filled + run; index++)
            lengths[index < counts.litlen ? index : index - counts.litlen + LITLEN_SYMBOLS] =
                length;
        filled += run;
    }
    return is_valid_tally(&tally) ? bit : 0;
}

KERNEL(CONFIRM_THREADS)
confirm_headers(SPAN(const u8, packed), u32 size, GLOBAL search_counts *counts,
                GLOBAL const u32 *likely, u32 most_likely, GLOBAL found_header *found,
                u32 most_found)
{
    OPEN_SPAN(packed);
    const tile_words words = words_of(packed, size);
    const u32 count = min(counts->likely, most_likely);
    for (u32 index = group_id() * CONFIRM_THREADS + local_id(); index < count;
         index += group_count() * CONFIRM_THREADS) {
        const u32 bit = likely[index];
        const u32 body_bit = read_dynamic_header(words, bit, false, 0);
        const u32 slot = body_bit != 0 ? atomic_add(&counts->found, 1u) : most_found;
        const found_header header = {bit, body_bit, FIRST_FOUND_CODES + slot};
        if (slot < most_found)
            found[slot] = header;
    }
}

/* It is a kernel of its own so that the few true headers are read side by side. */
KERNEL(CONFIRM_THREADS)
list_code_lengths(SPAN(const u8, packed), u32 size, GLOBAL const found_header *found, u32 count,
                  GLOBAL u8 *code_sets)
{
    OPEN_SPAN(packed);
    const u32 index = group_id() * CONFIRM_THREADS + local_id();
    if (index >= count)
        return;
    GLOBAL u8 *const lengths = code_sets + found[index].codes * CODE_SET_SIZE;
    for (u32 word = 0; word < CODE_SET_SIZE / WORD_SIZE; word++)
        ((GLOBAL u32 *)lengths)[word] = 0;
    read_dynamic_header(words_of(packed, size), found[index].bit, true, lengths);
}
