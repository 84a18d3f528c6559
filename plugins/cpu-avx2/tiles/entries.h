/*
 * The AVX2 tile decoders. GDeflate and crush v2 work in two passes that take turns: vectors decode
 * the 32 lanes into a queue of tokens, then a loop with no branch on a token's kind expands them.
 */
#ifndef FALLWAY_AVX2_TILES_ENTRIES_H
#define FALLWAY_AVX2_TILES_ENTRIES_H

#include <immintrin.h>

#include "common/tiles/huffman.h"

enum {
    VECTOR_SIZE = sizeof(__m256i),
    LANES_32 = VECTOR_SIZE / WORD_SIZE,
    ROW_VECTORS = LANES / LANES_32,
    QUEUE_TOKENS = 512,
    /* A token is its length above a 16-bit literal or distance; only a literal has length 1. */
    TOKEN_SHIFT = 16,
};

typedef struct cpu_tile {
    const uint8_t *packed;
    uint32_t packed_size;
    uint8_t *plain;
    uint32_t plain_size;
    uint32_t produced;
} cpu_tile;

/* Each returns false for a damaged tile, and leaves the caller to check `produced`. */
bool decode_gdeflate(cpu_tile *self);
bool decode_crush_v2(cpu_tile *self);

size_t crush_v1_scratch_size(uint32_t plain_size, unsigned streams);
bool decode_crush_v1(cpu_tile *self, unsigned streams, uint8_t *scratch);

bool expand_tokens(cpu_tile *self, const uint32_t *tokens, size_t count);

/* A match of any length and distance. It writes nothing at or past `limit`. */
void copy_match(uint8_t *target, size_t length, size_t distance, const uint8_t *limit);

static inline __m256i load_vector(const void *source)
{
    return _mm256_loadu_si256(source);
}

static inline void store_vector(void *target, __m256i value)
{
    _mm256_storeu_si256(target, value);
}

static inline __m256i splat_32(int value)
{
    return _mm256_set1_epi32(value);
}

/* A bit for each lane whose top bit is set. */
static inline unsigned lane_mask(__m256i lanes)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

static inline bool has_any(__m256i lanes, int flags)
{
    return !_mm256_testz_si256(lanes, splat_32(flags));
}

/* The low word of high:low, shifted right by 0 to 32 bits. */
static inline __m256i funnel_right(__m256i low, __m256i high, __m256i count)
{
    return _mm256_or_si256(_mm256_srlv_epi32(low, count),
                           _mm256_sllv_epi32(high, _mm256_sub_epi32(splat_32(WORD_BITS), count)));
}

/* entry_bits and entry_value, for eight entries. */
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

/* A literal's token, a match's without its distance, or 0. The flags are placed so that they are
 * the length of a literal, and the shift that each kind of value needs. */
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
