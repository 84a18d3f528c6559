/* One pattern: three of its bytes are compared with 64 offsets at a time, the offsets where all
 * agree are listed without a branch, and those few are then compared in full. */
#include "common/util.h"
#include "cpu/replace/chunk.h"

#define STRIDE (2 * VECTOR_SIZE)
#define PROBES 3
#define FIRST_BURST 2
#define SECOND_BURST 8
/* Longer patterns are taken to overlap themselves, which is only slower. */
#define LONGEST_EXAMINED 32
/* Bytes that may be compared for each byte of the chunk. */
#define EFFORT_PER_BYTE 16
#define PREFETCH_DISTANCE 1024

literal_pattern literal_pattern_of(const fwy_replace_table *table)
{
    const fwy_replace_rule *const rule = fwy_replace_rules(table);
    const uint8_t *const pattern = fwy_replace_string(table, rule->pattern_offset);
    const uint32_t length = rule->pattern_length;
    literal_pattern self = {pattern, length, length / 2, length > LONGEST_EXAMINED};
    /* A byte unlike both ends tells more, above all in runs of one byte. */
    for (uint32_t tried = 0; tried < length; tried++) {
        const uint32_t at = length / 2 + tried - (length / 2 + tried >= length ? length : 0);
        if (pattern[at] != pattern[0] && pattern[at] != pattern[length - 1]) {
            self.middle = at;
            break;
        }
    }
    for (uint32_t shift = 1; shift < length && !self.may_overlap; shift++)
        self.may_overlap =
            pattern[shift] == pattern[0] && memcmp(pattern, pattern + shift, length - shift) == 0;
    return self;
}

/* Volatile, or the compiler gathers the entries into a vector, which is slower. */
static inline uint64_t list_burst(volatile uint32_t *list, uint32_t count, uint32_t base,
                                  uint64_t bits)
{
#pragma GCC unroll 8
    for (uint32_t i = 0; i < count; i++, bits = _blsr_u64(bits))
        list[i] = base + _tzcnt_u64(bits);
    return bits;
}

/* Writes more than there are, since a loop of the right length would be mispredicted. */
static inline uint32_t *list_bits(uint32_t *list, uint32_t base, uint64_t bits)
{
    uint32_t *const end = list + __builtin_popcountll(bits);
    const uint64_t later = list_burst(list, FIRST_BURST, base, bits);
    if (later == 0 || list_burst(list + FIRST_BURST, SECOND_BURST, base, later) == 0)
        return end;
    for (uint32_t at = 0; at < STRIDE; at += LANES)
        list = list_set_bits(list, base + at, (uint8_t)(bits >> at));
    return end;
}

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

/* Compares all of a pattern that is longer than a vector, adding to *effort. */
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

bool find_literal(const literal_pattern *literal, replace_chunk *self)
{
    self->count = 0;
    if (self->available < literal->length)
        return true;
    if (literal->length == 1)
        list_candidates(literal, self, 1);
    else
        list_candidates(literal, self, PROBES);
    return literal->length <= PROBES || confirm_candidates(literal, self);
}
