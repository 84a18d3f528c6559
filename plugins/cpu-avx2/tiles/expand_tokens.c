/*
 * Turns tokens into bytes.
 *
 * A scalar decoder mispredicts the branch between literals and matches. Here a literal is a copy
 * too, from a table of all 256 bytes, so both kinds take the same path. A prefix sum of the
 * lengths gives the places of eight tokens at once, and nearly every token is then one vector
 * load and one vector store, whose excess the next token overwrites. Only tokens that are long,
 * overlap their source or lie near the tile's ends take a slower path.
 */
#include "cpu-avx2/tiles/entries.h"

/* Keeping this out of line leaves expand_one_token small enough to inline, which is faster. */
static __attribute__((noinline)) void copy_match(uint8_t *target, size_t length, size_t distance,
                                                 const uint8_t *limit);

#include "cpu/tiles/copy_match_template.h"

#define COUNT_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define COUNT_16(n) COUNT_4(n), COUNT_4((n) + 4), COUNT_4((n) + 8), COUNT_4((n) + 12)
#define COUNT_64(n) COUNT_16(n), COUNT_16((n) + 16), COUNT_16((n) + 32), COUNT_16((n) + 48)

/* A literal is copied from its own place in this table. */
static const uint8_t every_byte[256 + VECTOR_SIZE] = {COUNT_64(0), COUNT_64(64), COUNT_64(128),
                                                      COUNT_64(192)};

static bool expand_one_token(const cpu_tile *self, size_t start, uint32_t token)
{
    const size_t length = token >> TOKEN_SHIFT;
    const size_t value = token & UINT16_MAX;
    if (length > self->plain_size - start || (length > 1 && value > start))
        return false;
    if (length == 1)
        self->plain[start] = (uint8_t)value;
    else
        copy_match(self->plain + start, length, value, self->plain + self->plain_size);
    return true;
}

static inline __m256i prefix_sums(__m256i values)
{
    values = _mm256_add_epi32(values, _mm256_slli_si256(values, 4));
    values = _mm256_add_epi32(values, _mm256_slli_si256(values, 8));
    const __m256i half_totals = _mm256_shuffle_epi32(values, _MM_SHUFFLE(3, 3, 3, 3));
    return _mm256_add_epi32(values, _mm256_permute2x128_si256(half_totals, half_totals, 0x08));
}

/* The sources and targets of eight tokens, each of which is copied as one vector. */
typedef struct copy_plan {
    const uint8_t *sources[LANES_32];
    uint32_t starts[LANES_32];
    unsigned slow_tokens; /* A bit for each token that one such copy cannot do. */
} copy_plan;

static inline void store_sources(const uint8_t **sources, const uint8_t *plain, __m128i is_literal,
                                 __m128i offsets)
{
    const __m256i bases = _mm256_blendv_epi8(_mm256_set1_epi64x((intptr_t)plain),
                                             _mm256_set1_epi64x((intptr_t)every_byte),
                                             _mm256_cvtepi32_epi64(is_literal));
    store_vector(sources, _mm256_add_epi64(bases, _mm256_cvtepu32_epi64(offsets)));
}

/* Every lane of *produced holds the start of the first token, and is advanced to the end of the
 * last. */
static inline void plan_copies(const cpu_tile *self, const uint32_t *tokens, __m256i *produced,
                               copy_plan *planned)
{
    const __m256i lengths = _mm256_srli_epi32(load_vector(tokens), TOKEN_SHIFT);
    const __m256i values = _mm256_and_si256(load_vector(tokens), splat_32(UINT16_MAX));
    const __m256i sums = prefix_sums(lengths);
    const __m256i starts = _mm256_add_epi32(*produced, _mm256_sub_epi32(sums, lengths));
    *produced =
        _mm256_add_epi32(*produced, _mm256_permutevar8x32_epi32(sums, splat_32(LANES_32 - 1)));
    store_vector(planned->starts, starts);

    const __m256i is_literal = _mm256_cmpeq_epi32(lengths, splat_32(1));
    const __m256i offsets =
        _mm256_blendv_epi8(_mm256_sub_epi32(starts, values), values, is_literal);
    store_sources(planned->sources, self->plain, _mm256_castsi256_si128(is_literal),
                  _mm256_castsi256_si128(offsets));
    store_sources(planned->sources + LANES_32 / 2, self->plain,
                  _mm256_extracti128_si256(is_literal, 1), _mm256_extracti128_si256(offsets, 1));

    /* A token is slow if it is long, overlaps its source, is too near the tile's end, or has its
     * source before the tile's start, which makes its offset negative. */
    const __m256i is_long =
        _mm256_cmpgt_epi32(lengths, _mm256_min_epu32(values, splat_32(VECTOR_SIZE)));
    const __m256i is_late =
        _mm256_cmpgt_epi32(starts, splat_32((int)self->plain_size - VECTOR_SIZE));
    planned->slow_tokens = lane_mask(_mm256_or_si256(
        _mm256_or_si256(_mm256_andnot_si256(is_literal, is_long), is_late), offsets));
}

bool avx2_expand_tokens(cpu_tile *self, const uint32_t *tokens, size_t count)
{
    /* The compiler knows that stores of plain bytes cannot change this local copy. */
    const cpu_tile output = *self;
    __m256i produced = splat_32((int)output.produced);
    for (; count >= LANES_32; count -= LANES_32, tokens += LANES_32) {
        copy_plan planned;
        plan_copies(&output, tokens, &produced, &planned);
        /* This forces the plan into memory. Extracting its lanes from registers is slower. */
        __asm__("" : "+m"(planned.sources), "+m"(planned.starts));
#pragma GCC unroll 8
        for (size_t index = 0; index < LANES_32; index++) {
            if (__builtin_expect(!(planned.slow_tokens >> index & 1), 1))
                store_vector(output.plain + planned.starts[index],
                             load_vector(planned.sources[index]));
            else if (!expand_one_token(self, planned.starts[index], tokens[index]))
                return false;
        }
    }
    for (self->produced = (uint32_t)_mm256_cvtsi256_si32(produced); count > 0; count--, tokens++) {
        if (!expand_one_token(self, self->produced, *tokens))
            return false;
        self->produced += *tokens >> TOKEN_SHIFT;
    }
    return true;
}
