/* Builds and filters lists of offsets, eight entries at a time and with no branch on the data. */
#include "cpu-avx2/replace/lists.h"

void avx2_list_occurrences(replace_chunk *self)
{
    const uint32_t *const steps = self->steps;
    const size_t size = self->size;
    memset(self->steps + size, 0, LANES_32 * sizeof *steps);
    uint32_t *list = self->offsets;
    for (size_t at = self->first; at < size; at += LANES_32) {
        const __m256i lengths = load_vector(steps + at) & _mm256_set1_epi32(STEP_LONG);
        const __m256i occurs = _mm256_cmpgt_epi32(lengths, _mm256_setzero_si256());
        list = list_set_bits(list, at, lane_mask(occurs));
    }
    self->count = list - self->offsets;
}

uint32_t avx2_compact_list(uint32_t *list, uint32_t count, const uint8_t *bitmap)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i += LANES_32) {
        const uint32_t mask = bitmap[i / LANES_32];
        store_vector(list + kept,
                     _mm256_permutevar8x32_epi32(load_vector(list + i), set_bit_indices(mask)));
        kept += __builtin_popcount(mask);
    }
    return kept;
}
