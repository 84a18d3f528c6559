/*
 * Decodes GDeflate, which deals DEFLATE's symbols out to 32 lanes, each with a bit buffer of its
 * own.
 *
 * A round takes one step in every lane, eight lanes to a vector. A step is one gather from a
 * table that holds both Huffman codes, so lanes that read a distance run together with lanes
 * that read a literal or a length. The lanes that run low on bits take the next words of the
 * tile in order, which is one load and one permutation.
 *
 * A match's distance arrives a round after its length. So each lane holds its token back for one
 * round, and the tokens enter the queue whole and in order.
 */
#include <pthread.h>

#include "cpu-avx2/tiles/entries.h"

#include "cpu/tiles/gdeflate_template.h"

/* For each mask of lanes, these hold the permutation that spreads consecutive items over those
 * lanes, and the one that packs those lanes together. */
static uint8_t expansions[1 << LANES_32][LANES_32];
static uint8_t compactions[1 << LANES_32][LANES_32];

static void make_permutations(void)
{
    for (unsigned mask = 0; mask < COUNT_OF(expansions); mask++) {
        for (unsigned lane = 0, rank = 0; lane < LANES_32; lane++) {
            if (mask >> lane & 1) {
                expansions[mask][lane] = (uint8_t)rank;
                compactions[mask][rank++] = (uint8_t)lane;
            }
        }
    }
}

static inline __m256i permute(__m256i items, const uint8_t *permutation)
{
    const __m128i indices = _mm_loadl_epi64((const void *)permutation);
    return _mm256_permutevar8x32_epi32(items, _mm256_cvtepu8_epi32(indices));
}

/* Does what consume_one does, for the eight lanes from `first`. Returns the new place of the
 * tile's next word. */
static inline const uint8_t *consume(gdeflate_reader *self, size_t first, __m256i counts,
                                     const uint8_t *next)
{
    const __m256i high = load_vector(self->high + first);
    const __m256i spare = _mm256_sub_epi32(load_vector(self->high_bits + first), counts);
    const unsigned needs_word = lane_mask(spare);
    const __m256i words = permute(load_vector(next), expansions[needs_word]);

    /* In a lane that needs no word, both of these shifts are by 32 or more, and so give 0. */
    const __m256i into_low = _mm256_sllv_epi32(words, _mm256_add_epi32(spare, splat_32(WORD_BITS)));
    const __m256i into_high =
        _mm256_srlv_epi32(_mm256_srli_epi32(words, 1), _mm256_xor_si256(spare, splat_32(-1)));
    const __m256i low = funnel_right(load_vector(self->low + first), high, counts);
    store_vector(self->low + first, _mm256_or_si256(low, into_low));
    store_vector(self->high + first, _mm256_or_si256(_mm256_srlv_epi32(high, counts), into_high));
    store_vector(self->high_bits + first, _mm256_and_si256(spare, splat_32(WORD_BITS - 1)));
    return next + (size_t)WORD_SIZE * (unsigned)__builtin_popcount(needs_word);
}

static inline void consume_row(gdeflate_reader *self, unsigned count)
{
    for (size_t first = 0; first < LANES; first += LANES_32)
        self->next = consume(self, first, splat_32((int)count), self->next);
}

/* Looks up the entries of eight lanes one at a time, which long codewords and the end of a block
 * need. */
static __m256i find_entries_slowly(gdeflate_reader *self, size_t first, unsigned pending)
{
    uint32_t entries[LANES_32];
    for (unsigned lane = 0; lane < LANES_32; lane++) {
        const bool is_pending = pending >> lane & 1;
        entries[lane] = is_pending || !self->is_ending
                            ? huffman_find(&self->codes, is_pending, self->low[first + lane])
                            : ENTRY_NO_TOKEN;
        self->is_ending |= (entries[lane] & ENTRY_END) != 0;
        self->is_bad |= (entries[lane] & ENTRY_INVALID) != 0;
    }
    return load_vector(entries);
}

/* Takes one step in every lane, and returns the queue's new end. Every value is ORed into
 * *values, so that the caller can check their range once. */
static inline uint32_t *decode_round(gdeflate_reader *self, uint32_t *queue, __m256i *values)
{
    const __m256i litlen_mask = splat_32((1 << LITLEN_TABLE_BITS) - 1);
    const __m256i distance_mask = splat_32((1 << DISTANCE_TABLE_BITS) - 1);
    const uint8_t *next = self->next;
#pragma GCC unroll 4
    for (size_t first = 0; first < LANES; first += LANES_32) {
        const __m256i bits = load_vector(self->low + first);
        const __m256i held = load_vector(self->held + first);
        const __m256i pending =
            _mm256_cmpgt_epi32(_mm256_srli_epi32(held, TOKEN_SHIFT), splat_32(1));
        const __m256i index = _mm256_blendv_epi8(
            _mm256_and_si256(bits, litlen_mask),
            _mm256_or_si256(_mm256_and_si256(bits, distance_mask), splat_32(DISTANCE_TABLE_START)),
            pending);
        __m256i entries = _mm256_i32gather_epi32((const int *)self->codes.table, index, WORD_SIZE);
        if (__builtin_expect(
                has_any(entries, ENTRY_END | ENTRY_INVALID | ENTRY_TOO_LONG) || self->is_ending, 0))
            entries = find_entries_slowly(self, first, lane_mask(pending));

        next = consume(self, first, entries_bits(entries), next);
        const __m256i value = entries_value(entries, bits);
        store_vector(self->held + first, entries_token(entries, value));
        *values = _mm256_or_si256(*values, value);

        const unsigned holding = lane_mask(_mm256_cmpeq_epi32(held, splat_32(0))) ^ UINT8_MAX;
        const __m256i tokens = _mm256_or_si256(held, _mm256_and_si256(value, pending));
        store_vector(queue, permute(tokens, compactions[holding]));
        queue += __builtin_popcount(holding);
    }
    self->next = next;
    return queue;
}

static bool decode_body(gdeflate_reader *self, cpu_tile *output)
{
    self->is_ending = false;
    for (bool has_ended = false; !has_ended;) {
        uint32_t queue[QUEUE_TOKENS + LANES];
        uint32_t *end = queue;
        __m256i values = splat_32(0);
        while (!has_ended && end < queue + QUEUE_TOKENS) {
            if (!ensure_row_readable(self))
                return false;
            has_ended = self->is_ending;
            end = decode_round(self, end, &values);
        }
        /* No tile is large enough for a length or distance that does not fit a token. */
        if (self->is_bad || has_any(values, ~UINT16_MAX) ||
            !avx2_expand_tokens(output, queue, (size_t)(end - queue)))
            return false;
    }
    return true;
}

bool avx2_decode_gdeflate(cpu_tile *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_permutations);
    return decode_blocks(self);
}
