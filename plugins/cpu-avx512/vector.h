/* The vector type, its sizes, and the small steps that kernels share. */
#ifndef FALLWAY_AVX512_VECTOR_H
#define FALLWAY_AVX512_VECTOR_H

#include <immintrin.h>

#include "cpu-avx512/kernels.h"

enum {
    VECTOR_SIZE = 64,
    /* A bundle takes about as long as this many copies of its longest target take as pairs. */
    BUNDLE_COST = 12,
    /* The local sweep takes this many rows at a time. */
    BLOCK_ROWS = 8,
};

typedef __m512i vector;

static inline vector load_vector(const void *source)
{
    return _mm512_loadu_si512(source);
}

static inline void store_vector(void *target, vector value)
{
    _mm512_storeu_si512(target, value);
}

static inline vector splat_8(int32_t value)
{
    return _mm512_set1_epi8((char)value);
}

/* Returns a row of the scoring matrix, all of which one permutation can reach. */
static inline vector load_scores(const int8_t row[FWY_ALIGN_TABLE_SIZE])
{
    return _mm512_zextsi256_si512(_mm256_loadu_si256((const void *)row));
}

#endif
