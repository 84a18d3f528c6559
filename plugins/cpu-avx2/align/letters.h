/* Turns letters into codes, and codes into scores, 32 at a time. */
#ifndef FALLWAY_AVX2_ALIGN_LETTERS_H
#define FALLWAY_AVX2_ALIGN_LETTERS_H

#include "cpu-avx2/vector.h"

_Static_assert(VECTOR_SIZE <= ALIGN_MAX_VECTOR_SIZE, "the drivers have room for every lane");

/* This is fwy_align_code for a vector of letters. */
static inline vector codes_of(vector letters)
{
    const vector place =
        _mm256_sub_epi8(_mm256_or_si256(letters, _mm256_set1_epi8(0x20)), _mm256_set1_epi8('a'));
    const vector is_letter = _mm256_cmpeq_epi8(_mm256_min_epu8(place, _mm256_set1_epi8(25)), place);
    return _mm256_and_si256(is_letter, _mm256_add_epi8(place, _mm256_set1_epi8(1)));
}

/* A row of the scoring matrix has 32 entries, but a shuffle reaches only 16, and gives 0 where
 * the top bit of its index is set. So each code gets an index for each half of the row, of which
 * one has that bit set. */
typedef struct score_index {
    vector low;
    vector high;
} score_index;

static inline score_index score_index_of(vector codes)
{
    return (score_index){_mm256_add_epi8(codes, _mm256_set1_epi8(0x70)),
                         _mm256_sub_epi8(codes, _mm256_set1_epi8(16))};
}

static inline vector look_up_scores(const int8_t table[FWY_ALIGN_TABLE_SIZE], score_index index)
{
    const vector low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    const vector high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table + 1));
    return _mm256_or_si256(_mm256_shuffle_epi8(low, index.low),
                           _mm256_shuffle_epi8(high, index.high));
}

#endif
