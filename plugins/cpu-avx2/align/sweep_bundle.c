/* The inter-sequence kernels, in 32 lanes of 8 bits and in 16 lanes of 16 bits. */
#include "cpu-avx2/align/letters.h"

static inline uint64_t lanes_greater_8(vector a, vector b)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(a, b));
}

static inline uint64_t lanes_equal_8(vector a, vector b)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

static inline vector widen_half(vector bytes, uint32_t half)
{
    return _mm256_cvtepi8_epi16(half ? _mm256_extracti128_si256(bytes, 1)
                                     : _mm256_castsi256_si128(bytes));
}

/* Returns `h` in the 16-bit lanes where from <= column <= to, and the least value in the others. */
static inline vector keep_in_columns(vector h, uint32_t column, vector from, vector to)
{
    const vector here = _mm256_set1_epi16((int16_t)column);
    const vector is_outside =
        _mm256_or_si256(_mm256_cmpgt_epi16(from, here), _mm256_cmpgt_epi16(here, to));
    return _mm256_blendv_epi8(h, _mm256_set1_epi16(INT16_MIN), is_outside);
}

#define KERNEL(stem) avx2_##stem
#define VECTOR(operation) _mm256_##operation
#include "cpu/align/bundle_kernels_template.h"

void avx2_sweep_local_8(const bundle_sweep *self, int8_t *best)
{
    const int32_t border = self->range.zero + column_bias(self->scoring, STEP_COLUMNS - 1);
    for (uint64_t rest = self->restarted_lanes; rest; rest &= rest - 1) {
        int8_t *cell = (int8_t *)self->rows + __builtin_ctzll(rest);
        for (uint32_t i = self->row_count; i > 0; i--, cell += sizeof(bundle_row)) {
            cell[offsetof(bundle_row, h)] = (int8_t)border;
            cell[offsetof(bundle_row, e)] = INT8_MIN;
        }
    }
    store_vector(best, sweep_8(self, true, self->range.zero, NO_COLUMN, NO_COLUMN, NULL));
}
