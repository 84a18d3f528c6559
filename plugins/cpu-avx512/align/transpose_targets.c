/* Turns a bundle's targets into columns of codes. A vector of each target is loaded, and the square
 * of 64 by 64 bytes is transposed. */
#include "cpu-avx512/vector.h"

/* Returns a bit for each of the first `count` lanes. */
static __mmask64 lanes_before(int64_t count)
{
    return count >= VECTOR_SIZE ? UINT64_MAX : count > 0 ? (UINT64_C(1) << count) - 1 : 0;
}

/* Returns the codes from `place` on, with padding wherever they lie before or after the target. */
static vector load_codes(sequence target, int64_t place)
{
    const __mmask64 is_inside = lanes_before(target.length - place) & ~lanes_before(-place);
    const vector padding = splat_8(NO_LETTER);
    if (!is_inside)
        return padding;
    const vector letters =
        _mm512_maskz_expandloadu_epi8(is_inside, target.letters + (place > 0 ? place : 0));
    const vector rank = _mm512_sub_epi8(_mm512_or_si512(letters, splat_8(0x20)), splat_8('a'));
    const vector codes =
        _mm512_maskz_add_epi8(_mm512_cmple_epu8_mask(rank, splat_8('z' - 'a')), rank, splat_8(1));
    return _mm512_mask_blend_epi8(is_inside, padding, codes);
}

/* Each round of interleaving rotates the twelve bits of a byte's index by one, so six rounds swap
 * its row and its column. */
static void transpose(vector *square)
{
    enum {
        HALF = VECTOR_SIZE / 2
    };
    uint8_t places[VECTOR_SIZE];
    for (size_t k = 0; k < VECTOR_SIZE; k++)
        places[k] = (uint8_t)(k / 2 + k % 2 * VECTOR_SIZE);
    const vector low = load_vector(places);
    const vector high = _mm512_add_epi8(low, splat_8(HALF));

    vector spare[VECTOR_SIZE];
    for (int round = 0; round < 6; round++) {
        const vector *const from = round % 2 ? spare : square;
        vector *const to = round % 2 ? square : spare;
        for (size_t k = 0; k < HALF; k++) {
            to[2 * k] = _mm512_permutex2var_epi8(from[k], low, from[k + HALF]);
            to[2 * k + 1] = _mm512_permutex2var_epi8(from[k], high, from[k + HALF]);
        }
    }
}

void avx512_transpose_targets(const target_bundle *bundle, const fwy_align_scoring *scoring,
                              uint32_t column_count, void *memory)
{
    vector *const columns = memory;
    for (int64_t j = 0; j < column_count; j += VECTOR_SIZE) {
        for (uint32_t lane = 0; lane < VECTOR_SIZE; lane++) {
            const sequence target = bundle_target(bundle, lane);
            columns[j + lane] = load_codes(target, j - padding_of(scoring, column_count, target));
        }
        transpose(columns + j);
    }
}
