/* What the GDeflate and crush v2 kernels share. Both alternate between two passes: vectors
 * decode the 32 lanes of the format into a queue of tokens, and then avx2_expand_tokens turns
 * the queue into bytes. */
#ifndef FALLWAY_AVX2_TILES_ENTRIES_H
#define FALLWAY_AVX2_TILES_ENTRIES_H

#include "cpu-avx2/vector.h"
#include "cpu/tiles/tokens.h"
#include "support/huffman.h"

enum {
    ROW_VECTORS = LANES / LANES_32
};

/* Appends the tokens' bytes to the tile. Returns false if a token reaches outside it. */
bool avx2_expand_tokens(cpu_tile *self, const uint32_t *tokens, size_t count);

static inline bool has_any(__m256i lanes, int flags)
{
    return !_mm256_testz_si256(lanes, splat_32(flags));
}

/* Returns the low word of high:low shifted right by 0 to 32 bits. */
static inline __m256i funnel_right(__m256i low, __m256i high, __m256i count)
{
    return _mm256_or_si256(_mm256_srlv_epi32(low, count),
                           _mm256_sllv_epi32(high, _mm256_sub_epi32(splat_32(WORD_BITS), count)));
}

/* These are entry_bits and entry_value of huffman.h, for eight entries at once. */
static inline __m256i entries_bits(__m256i entries)
{
    return _mm256_and_si256(entries, splat_32(ENTRY_BITS_MASK));
}

static inline __m256i entries_value(__m256i entries, __m256i bits)
{
    const __m256i beyond = _mm256_sllv_epi32(splat_32(-1), entries_bits(entries));
    const __m256i codeword_bits = _mm256_and_si256(_mm256_srli_epi32(entries, ENTRY_CODEWORD_SHIFT),
                                                   splat_32(ENTRY_CODEWORD_MASK));
    return _mm256_add_epi32(_mm256_srli_epi32(entries, ENTRY_VALUE_SHIFT),
                            _mm256_srlv_epi32(_mm256_andnot_si256(beyond, bits), codeword_bits));
}

/* Returns a literal's token, a match's token without its distance, or 0 for any other entry. It
 * needs no comparison, because the flags are placed so that shifting them gives a literal's
 * length of 1, and the shift that each kind of value needs. */
static inline __m256i entries_token(__m256i entries, __m256i values)
{
    _Static_assert(ENTRY_LITERAL << 7 == 1 << TOKEN_SHIFT && ENTRY_LENGTH >> 6 == TOKEN_SHIFT &&
                       ENTRY_NO_TOKEN >> 6 == WORD_BITS,
                   "the flags have moved");
    const __m256i literal = _mm256_and_si256(entries, splat_32(ENTRY_LITERAL));
    const __m256i kind = _mm256_and_si256(entries, splat_32(ENTRY_LENGTH | ENTRY_NO_TOKEN));
    return _mm256_or_si256(_mm256_slli_epi32(literal, 7),
                           _mm256_sllv_epi32(values, _mm256_srli_epi32(kind, 6)));
}

#endif
