/* The steps across lanes that cpu/align/tile_template.h needs. It is included before that header
 * for each lane width, with the same macros. Most AVX2 shuffles stay within a 128-bit half, so
 * each step needs one more to cross the middle. */

static inline vector NAME(shift_in)(vector value, int32_t first)
{
    return _mm256_alignr_epi8(value, _mm256_permute2x128_si256(value, SPLAT(first), 0x02),
                              16 - sizeof(LANE));
}

static inline int32_t NAME(last_lane)(vector value)
{
    return _mm256_extract_epi32(value, 7) >> (32 - 8 * sizeof(LANE));
}

static inline int32_t NAME(largest)(vector value)
{
    value = MAX(value, _mm256_permute2x128_si256(value, value, 0x01));
    value = MAX(value, _mm256_slli_si256(value, 8));
    value = MAX(value, _mm256_slli_si256(value, 4));
    return NAME(last_lane)(sizeof(LANE) == 2 ? MAX(value, _mm256_slli_si256(value, 2)) : value);
}

static inline scan_decays NAME(scan_decays_for)(int32_t decay)
{
    enum {
        HALF = VECTOR_SIZE / 2 / sizeof(LANE)
    };
    LANE from_middle[2 * HALF] = {0};
    for (int32_t lane = 0; lane < HALF; lane++)
        from_middle[HALF + lane] = (LANE)((lane + 1) * decay);
    return (scan_decays){SPLAT(decay), load_vector(from_middle)};
}

/* Each half is scanned by doubling distances, and the upper half then takes from the last lane
 * of the lower. A lane with no other that far before it reads the first lane of its half, which
 * never wins at that decay. */
static inline vector NAME(scan)(vector value, scan_decays decays)
{
    vector decay = decays.per_lane;
    const vector places = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    const vector within_lane = _mm256_and_si256(places, _mm256_set1_epi8(sizeof(LANE) - 1));
    for (int8_t bytes = sizeof(LANE); bytes < 16; bytes *= 2, decay = ADD(decay, decay)) {
        const vector from =
            _mm256_max_epi8(_mm256_sub_epi8(places, _mm256_set1_epi8(bytes)), within_lane);
        value = MAX(value, SUB(_mm256_shuffle_epi8(value, from), decay));
    }
    const vector middle = _mm256_blend_epi32(
        places, _mm256_add_epi8(within_lane, _mm256_set1_epi8(16 - sizeof(LANE))), 0xF0);
    const vector low_half = _mm256_inserti128_si256(value, _mm256_castsi256_si128(value), 1);
    return MAX(value, SUB(_mm256_shuffle_epi8(low_half, middle), decays.from_middle));
}
