/* The general inter-sequence kernels, in 64 lanes of 8 bits and in 32 lanes of 16 bits. */
#include "cpu-avx512/vector.h"

typedef vector score_index;

static inline score_index score_index_of(vector codes)
{
    return codes;
}

static inline vector look_up_scores(const int8_t table[FWY_ALIGN_TABLE_SIZE], score_index index)
{
    return _mm512_permutexvar_epi8(index, load_scores(table));
}

static inline vector keep_in_columns(vector h, uint32_t column, vector from, vector to)
{
    const vector here = _mm512_set1_epi16((int16_t)column);
    const __mmask32 is_inside =
        _mm512_mask_cmple_epi16_mask(_mm512_cmple_epi16_mask(from, here), here, to);
    return _mm512_mask_blend_epi16(is_inside, _mm512_set1_epi16(INT16_MIN), h);
}

static inline vector widen_half(vector bytes, uint32_t half)
{
    return _mm512_cvtepi8_epi16(half ? _mm512_extracti64x4_epi64(bytes, 1)
                                     : _mm512_castsi512_si256(bytes));
}

#define lanes_greater_8 _mm512_cmpgt_epi8_mask
#define lanes_equal_8 _mm512_cmpeq_epi8_mask
#define KERNEL(stem) avx512_##stem
#define VECTOR(operation) _mm512_##operation
#include "cpu/align/bundle_kernels_template.h"
