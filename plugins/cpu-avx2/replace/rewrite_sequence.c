/* The rewriting of a sequential list, with a vector search for the next match. */
#include "cpu-avx2/replace/lists.h"

static uint32_t find_least_label(labelled_stretch *self, uint32_t *offset)
{
    __m256i least = _mm256_set1_epi32((int)NO_RULE);
    store_vector(self->labels + self->size, least);
    for (uint32_t at = 0; at < self->size; at += LANES_32)
        least = _mm256_min_epu32(least, load_vector(self->labels + at));
    least = _mm256_min_epu32(least, _mm256_permute2x128_si256(least, least, 1));
    least = _mm256_min_epu32(least, _mm256_shuffle_epi32(least, _MM_SHUFFLE(1, 0, 3, 2)));
    least = _mm256_min_epu32(least, _mm256_shuffle_epi32(least, _MM_SHUFFLE(2, 3, 0, 1)));
    for (uint32_t at = 0;; at += LANES_32) {
        const __m256i equal = _mm256_cmpeq_epi32(least, load_vector(self->labels + at));
        const uint32_t mask = lane_mask(equal);
        if (mask != 0) {
            *offset = at + _tzcnt_u32(mask);
            return _mm256_cvtsi256_si32(least);
        }
    }
}

#define REWRITE_SEQUENCE avx2_rewrite_sequence
#include "cpu/replace/sequence_template.h"
