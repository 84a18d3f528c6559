/* The block's type and counts are tested at 32 positions at once, by logic on shifted words. The
 * fifth that are left must have a complete precode, whose lengths are summed four at a time. */
#include "cpu/tiles/inflate_search.h"

#include <pthread.h>

#define POSITIONS 32
#define PRECODE_COUNT_AT 13
#define PRECODE_AT (BLOCK_HEADER_BITS + CODE_COUNTS_BITS)
#define PRECODE_SPACE 128
#define GROUP_BITS (4 * PRECODE_LENGTH_BITS)
/* A header and its precode lie within this many bytes of the word that is searched. */
#define LOOKAHEAD 16

/* The code space that each four precode lengths take. */
static uint16_t group_spaces[1 << GROUP_BITS];

static void fill_group_spaces(void)
{
    for (unsigned group = 1; group < COUNT_OF(group_spaces); group++)
        group_spaces[group] = group_spaces[group >> PRECODE_LENGTH_BITS] +
                              (PRECODE_SPACE >> group % 8) % PRECODE_SPACE;
}

/* A bit for each position with the dynamic type, and with neither count at 30 or 31. */
static uint32_t plausible_starts(uint64_t word)
{
    const uint64_t four_ones = word & word >> 1 & word >> 2 & word >> 3;
    return (uint32_t)(~word >> 1 & word >> 2 & ~four_ones >> 4 & ~four_ones >> 9);
}

static bool has_complete_precode(const uint8_t *bytes, uint64_t word, unsigned start)
{
    const unsigned count = (word >> (start + PRECODE_COUNT_AT) & 15) + 4;
    const unsigned at = start + PRECODE_AT;
    uint64_t fields = lowest_bits(load_u64(bytes + at / 8) >> at % 8, count * PRECODE_LENGTH_BITS);
    unsigned space = 0;
#pragma GCC unroll 5
    for (unsigned summed = 0; summed < PRECODE_SYMBOLS; summed += 4, fields >>= GROUP_BITS)
        space += group_spaces[lowest_bits(fields, GROUP_BITS)];
    return space == PRECODE_SPACE;
}

uint64_t find_likely_header(packed_bits packed, uint64_t bit, uint64_t end)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_group_spaces);
    uint32_t wanted = UINT32_MAX << bit % 8;
    for (uint64_t at = bit / 8; 8 * at < end && at + LOOKAHEAD <= packed.size;
         at += POSITIONS / 8) {
        const uint64_t word = load_u64(packed.data + at);
        for (uint32_t left = plausible_starts(word) & wanted; left != 0; left &= left - 1) {
            const unsigned start = (unsigned)__builtin_ctz(left);
            if (has_complete_precode(packed.data + at, word, start))
                return min_u64(8 * at + start, end);
        }
        wanted = UINT32_MAX;
    }
    return end;
}
