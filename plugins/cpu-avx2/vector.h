/* The vector type, and the small steps that kernels of several operations share. */
#ifndef FALLWAY_AVX2_VECTOR_H
#define FALLWAY_AVX2_VECTOR_H

#include "cpu-avx2/intrinsics.h"
#include "cpu-avx2/kernels.h"

typedef __m256i vector;

static inline vector load_vector(const void *source)
{
    return _mm256_loadu_si256(source);
}

static inline void store_vector(void *target, vector value)
{
    _mm256_storeu_si256(target, value);
}

static inline vector splat_8(uint8_t value)
{
    return _mm256_set1_epi8((char)value);
}

static inline vector splat_32(int value)
{
    return _mm256_set1_epi32(value);
}

/* Returns a bit for each 32-bit lane whose top bit is set. */
static inline unsigned lane_mask(vector lanes)
{
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

#endif
