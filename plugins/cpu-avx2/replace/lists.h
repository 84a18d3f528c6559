/* Turns bit masks into lists of offsets. */
#ifndef FALLWAY_AVX2_REPLACE_LISTS_H
#define FALLWAY_AVX2_REPLACE_LISTS_H

#include "cpu-avx2/vector.h"

#define FIRST_BURST 2
#define SECOND_BURST 8

_Static_assert(LANES_32 <= LIST_SLACK, "lists are read and written in whole vectors");

/* Returns the positions of an 8-bit mask's set bits, in order. */
static inline vector set_bit_indices(uint32_t mask)
{
#ifdef __x86_64__
    /* PDEP spreads each bit over a byte, and PEXT picks those bytes out of the numbers 0 to 7. */
    const uint64_t bytes = _pdep_u64(mask, UINT64_C(0x0101010101010101)) * 0xff;
    const uint64_t numbers = _pext_u64(UINT64_C(0x0706050403020100), bytes);
#else
    /* Each number pushes in at the low end if its bit is set, from the last to the first. */
    uint64_t numbers = 0;
    for (uint32_t bit = 8; bit-- > 0;)
        numbers = mask >> bit & 1 ? numbers << 8 | bit : numbers;
#endif
    return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)numbers));
}

/* Appends `base` plus each of those positions, and returns the list's new end. */
static inline uint32_t *list_set_bits(uint32_t *list, uint32_t base, uint32_t mask)
{
    store_vector(list, _mm256_add_epi32(set_bit_indices(mask), splat_32((int)base)));
    return list + __builtin_popcount(mask);
}

/* Lists the lowest `count` set bits, and returns the others. The list is volatile because the
 * compiler would otherwise build a vector of the entries, which is slower. */
static inline uint64_t list_burst(volatile uint32_t *list, uint32_t count, uint32_t base,
                                  uint64_t bits)
{
#pragma GCC unroll 16
    for (uint32_t i = 0; i < count; i++, bits = _blsr_u64(bits))
        list[i] = base + _tzcnt_u64(bits);
    return bits;
}

/* Lists the set bits in bursts of fixed length, which may write spare entries. A loop that ran
 * exactly once for each bit would be mispredicted. */
static inline uint32_t *list_bits(uint32_t *list, uint32_t base, uint64_t bits)
{
    uint32_t *const end = list + __builtin_popcountll(bits);
    const uint64_t later = list_burst(list, FIRST_BURST, base, bits);
    if (later == 0 || list_burst(list + FIRST_BURST, SECOND_BURST, base, later) == 0)
        return end;
    for (uint32_t at = 0; at < 64; at += LANES_32)
        list = list_set_bits(list, base + at, (uint8_t)(bits >> at));
    return end;
}

#endif
