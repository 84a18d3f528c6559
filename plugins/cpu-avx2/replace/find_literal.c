/*
 * Finds one pattern by filtering on three of its bytes.
 *
 * The first, the last and one inner byte of the pattern are compared with the text at 64 offsets
 * at a time. In ordinary text all three agree at very few offsets, so the loop runs at the speed
 * of memory. Those candidates are listed with almost no branches, and a second loop compares
 * each of them in full.
 */
#include "cpu-avx2/replace/lists.h"

#define STRIDE (2 * VECTOR_SIZE)
#define PROBES 3
/* The search gives up after comparing this many bytes for each byte of the chunk. */
#define EFFORT_PER_BYTE 16
#define PREFETCH_DISTANCE 1024

typedef struct literal_probes {
    const uint8_t *text[PROBES];
    __m256i bytes[PROBES];
} literal_probes;

static inline uint64_t probe_vector(const literal_probes *self, size_t count, size_t at)
{
    __m256i agree = _mm256_cmpeq_epi8(load_vector(self->text[0] + at), self->bytes[0]);
    for (size_t i = 1; i < count; i++)
        agree &= _mm256_cmpeq_epi8(load_vector(self->text[i] + at), self->bytes[i]);
    return (uint32_t)_mm256_movemask_epi8(agree);
}

static inline __attribute__((always_inline)) void
list_candidates(const literal_pattern *literal, replace_chunk *self, size_t probe_count)
{
    const uint32_t places[PROBES] = {0, literal->length - 1, literal->middle};
    literal_probes tests;
    for (size_t i = 0; i < PROBES; i++) {
        tests.text[i] = self->text + places[i];
        tests.bytes[i] = _mm256_set1_epi8((char)literal->pattern[places[i]]);
    }
    const size_t stop = min_u64(self->size, self->available - (literal->length - 1));
    uint32_t *list = self->offsets;
    size_t at = self->first;
    for (; at + STRIDE <= stop; at += STRIDE) {
        __builtin_prefetch(tests.text[1] + at + PREFETCH_DISTANCE);
        list = list_bits(list, at,
                         probe_vector(&tests, probe_count, at) |
                             probe_vector(&tests, probe_count, at + VECTOR_SIZE) << VECTOR_SIZE);
    }
    for (; at < stop; at++) {
        bool agrees = true;
        for (size_t i = 0; i < probe_count; i++)
            agrees &= tests.text[i][at] == literal->pattern[places[i]];
        *list = at;
        list += agrees;
    }
    self->count = list - self->offsets;
}

/* Compares a pattern that is longer than a vector, and adds the bytes compared to *effort. */
static bool is_long_occurrence(const literal_pattern *literal, const uint8_t *text,
                               uint64_t *effort)
{
    const uint32_t last = literal->length - VECTOR_SIZE;
    for (uint32_t at = 0;; at = min_u64(at + VECTOR_SIZE, last)) {
        const __m256i differ = load_vector(text + at) ^ load_vector(literal->pattern + at);
        if (!_mm256_testz_si256(differ, differ))
            return false;
        if (at == last)
            return true;
        *effort += VECTOR_SIZE;
    }
}

static bool confirm_candidates(const literal_pattern *literal, replace_chunk *self)
{
    const uint64_t allowance = (uint64_t)EFFORT_PER_BYTE * self->size + literal->length;
    const __m256i pattern = load_vector(literal->pattern);
    const uint32_t length = literal->length;
    uint32_t *kept = self->offsets;
    uint64_t effort = 0;
    for (const uint32_t *next = kept, *const end = next + self->count; next < end; next++) {
        const uint32_t at = *kept = *next;
        if (length > VECTOR_SIZE) {
            kept += is_long_occurrence(literal, self->text + at, &effort);
            if (effort > allowance)
                return false;
        } else if (at + VECTOR_SIZE <= self->available) {
            const __m256i agree = _mm256_cmpeq_epi8(load_vector(self->text + at), pattern);
            kept += _bzhi_u32(~(uint32_t)_mm256_movemask_epi8(agree), length) == 0;
        } else {
            kept += memcmp(self->text + at, literal->pattern, length) == 0;
        }
    }
    self->count = kept - self->offsets;
    return true;
}

bool avx2_find_literal(const literal_pattern *literal, replace_chunk *self)
{
    if (literal->length == 1)
        list_candidates(literal, self, 1);
    else
        list_candidates(literal, self, PROBES);
    return literal->length <= PROBES || confirm_candidates(literal, self);
}
