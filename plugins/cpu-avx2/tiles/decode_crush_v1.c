/* The vector steps of crush v1. */
#include "cpu-avx2/vector.h"

#include "support/tile_format.h"

enum {
    TRANSPOSE_SIZE = sizeof(__m128i)
};

/* A literal is a zero byte followed by its value. This stores the second byte of each of the
 * next 16 pairs, and counts the leading pairs that are literals. */
static size_t take_literals(const uint8_t *tokens, uint8_t *target)
{
    const __m256i pairs = load_vector(tokens);
    const __m256i bytes = _mm256_srli_epi16(pairs, 8);
    _mm_storeu_si128((void *)target, _mm_packus_epi16(_mm256_castsi256_si128(bytes),
                                                      _mm256_extracti128_si256(bytes, 1)));
    const __m256i is_literal = _mm256_cmpeq_epi16(_mm256_slli_epi16(pairs, 8), splat_32(0));
    return _tzcnt_u32(~(unsigned)_mm256_movemask_epi8(is_literal)) / CRUSH_V1_LITERAL_SIZE;
}

/* Interleaving each row with the row half a square below it, four times over, transposes the
 * square. */
static void transpose_square(const uint8_t *source, size_t source_pitch, uint8_t *target,
                             size_t target_pitch)
{
    __m128i rows[TRANSPOSE_SIZE];
    for (size_t row = 0; row < TRANSPOSE_SIZE; row++)
        rows[row] = _mm_loadu_si128((const void *)(source + row * source_pitch));
    for (size_t span = 1; span < TRANSPOSE_SIZE; span *= 2) {
        __m128i mixed[TRANSPOSE_SIZE];
        for (size_t row = 0; row < TRANSPOSE_SIZE / 2; row++) {
            mixed[2 * row] = _mm_unpacklo_epi8(rows[row], rows[row + TRANSPOSE_SIZE / 2]);
            mixed[2 * row + 1] = _mm_unpackhi_epi8(rows[row], rows[row + TRANSPOSE_SIZE / 2]);
        }
        for (size_t row = 0; row < TRANSPOSE_SIZE; row++)
            rows[row] = mixed[row];
    }
    for (size_t row = 0; row < TRANSPOSE_SIZE; row++)
        _mm_storeu_si128((void *)(target + row * target_pitch), rows[row]);
}

#define DECODE_CRUSH_V1 avx2_decode_crush_v1
#include "cpu/tiles/crush_v1_template.h"
