/* Turns a bundle's targets into columns of codes. Each half of a vector holds 16 targets, so 16
 * columns are made at once by transposing two squares of 16 by 16 bytes. */
#include "cpu-avx2/align/letters.h"

#define HALF (VECTOR_SIZE / 2)

/* Returns 16 codes from `place` on, with padding wherever they lie before or after the target. */
static __m128i load_codes(sequence target, int64_t place)
{
    if (place >= 0 && place + HALF <= target.length) {
        const __m128i letters = _mm_loadu_si128((const __m128i *)(target.letters + place));
        return _mm256_castsi256_si128(codes_of(_mm256_zextsi128_si256(letters)));
    }
    uint8_t codes[HALF];
    memset(codes, NO_LETTER, sizeof codes);
    for (int64_t k = place < 0 ? -place : 0; k < HALF && place + k < target.length; k++)
        codes[k] = fwy_align_code(target.letters[place + k]);
    return _mm_loadu_si128((const __m128i *)codes);
}

/* Each round of interleaving rotates the eight bits of a byte's index by one, so four rounds
 * swap its row and its column. */
static void transpose_halves(vector *square)
{
    for (int round = 0; round < 4; round++) {
        vector next[HALF];
        for (size_t k = 0; k < HALF / 2; k++) {
            next[2 * k] = _mm256_unpacklo_epi8(square[k], square[k + HALF / 2]);
            next[2 * k + 1] = _mm256_unpackhi_epi8(square[k], square[k + HALF / 2]);
        }
        memcpy(square, next, sizeof next);
    }
}

void avx2_transpose_targets(const target_bundle *bundle, const fwy_align_scoring *scoring,
                            uint32_t column_count, void *memory)
{
    vector *const columns = memory;
    for (int64_t j = 0; j < column_count; j += HALF) {
        for (uint32_t lane = 0; lane < HALF; lane++) {
            const sequence low = bundle_target(bundle, lane);
            const sequence high = bundle_target(bundle, lane + HALF);
            columns[j + lane] =
                _mm256_set_m128i(load_codes(high, j - padding_of(scoring, column_count, high)),
                                 load_codes(low, j - padding_of(scoring, column_count, low)));
        }
        transpose_halves(columns + j);
    }
}
