/* Turns bit masks into lists of offsets. */
#ifndef FALLWAY_AVX2_REPLACE_LISTS_H
#define FALLWAY_AVX2_REPLACE_LISTS_H

#include "cpu-avx2/vector.h"

_Static_assert(LANES_32 <= LIST_SLACK, "lists are read and written in whole vectors");

/* Returns the positions of an 8-bit mask's set bits, in order. PDEP spreads each bit over a byte,
 * and PEXT then picks those bytes out of the numbers 0 to 7. */
static inline vector set_bit_indices(uint32_t mask)
{
    const uint64_t bytes = _pdep_u64(mask, UINT64_C(0x0101010101010101)) * 0xff;
    const uint64_t numbers = _pext_u64(UINT64_C(0x0706050403020100), bytes);
    return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)numbers));
}

/* Appends `base` plus each of those positions, and returns the list's new end. */
static inline uint32_t *list_set_bits(uint32_t *list, uint32_t base, uint32_t mask)
{
    store_vector(list, _mm256_add_epi32(set_bit_indices(mask), splat_32((int)base)));
    return list + __builtin_popcount(mask);
}

#endif
