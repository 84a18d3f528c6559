/*
 * Decodes crush v2, which deals its tokens out to 32 bit streams, each stored as a column of
 * words.
 *
 * The streams are independent and the Huffman codes are fixed and short. So each vector lane
 * follows one stream, and a step decodes a whole token in eight streams at once, with one gather
 * for the literal or length and a permutation for the distance. The four vectors of a row do not
 * depend on each other, so their gathers overlap.
 */
#include <pthread.h>

#include "cpu-avx2/tiles/entries.h"

static huffman fixed_codes;

static void make_fixed_codes(void)
{
    huffman_build_fixed(&fixed_codes, ALPHABET_LITLEN, CRUSH_V2_SYMBOLS, LAST_DISTANCE_SYMBOL + 1);
}

/* The read positions of eight columns. A token is at most 31 bits, so it lies within the two
 * words `low` and `high`. */
typedef struct crush_v2_columns {
    __m256i position; /* in bits */
    __m256i low;
    __m256i high;
} crush_v2_columns;

/* Returns the word in the given row of each column, or in the last row if the tile has too few. */
static inline __m256i gather_row(const uint8_t *first_column, __m256i rows, __m256i last_row)
{
    const __m256i row_starts = _mm256_slli_epi32(_mm256_min_epu32(rows, last_row), 5);
    const __m256i indices = _mm256_or_si256(row_starts, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return _mm256_i32gather_epi32((const int *)first_column, indices, WORD_SIZE);
}

/* Advances by `counts` bits. The next word is fetched whether or not it is needed, so that the
 * gather need not wait for the counts. */
static inline void advance(crush_v2_columns *self, __m256i counts, const uint8_t *first_column,
                           __m256i last_row)
{
    const __m256i row = _mm256_srli_epi32(self->position, 5);
    const __m256i coming = gather_row(first_column, _mm256_add_epi32(row, splat_32(2)), last_row);
    self->position = _mm256_add_epi32(self->position, counts);
    const __m256i crossed = _mm256_cmpgt_epi32(_mm256_srli_epi32(self->position, 5), row);
    self->low = _mm256_blendv_epi8(self->low, self->high, crossed);
    self->high = _mm256_blendv_epi8(self->high, coming, crossed);
}

/* Returns all ones in the lanes whose entries have `flag`. */
static inline __m256i lanes_with(__m256i entries, int flag)
{
    return _mm256_cmpeq_epi32(_mm256_and_si256(entries, splat_32(flag)), splat_32(flag));
}

/* Returns the entries of the distance codes that `bits` begin with. There are only 32, and
 * permuting four registers is quicker than a gather. */
static inline __m256i find_distances(__m256i bits)
{
    const __m256i *const table = (const void *)(fixed_codes.table + DISTANCE_TABLE_START);
    __m256 quarters[4];
    for (size_t quarter = 0; quarter < COUNT_OF(quarters); quarter++)
        quarters[quarter] =
            _mm256_castsi256_ps(_mm256_permutevar8x32_epi32(load_vector(table + quarter), bits));
    const __m256 bit_3 = _mm256_castsi256_ps(_mm256_slli_epi32(bits, WORD_BITS - 1 - 3));
    const __m256 bit_4 = _mm256_castsi256_ps(_mm256_slli_epi32(bits, WORD_BITS - 1 - 4));
    return _mm256_castps_si256(_mm256_blendv_ps(_mm256_blendv_ps(quarters[0], quarters[1], bit_3),
                                                _mm256_blendv_ps(quarters[2], quarters[3], bit_3),
                                                bit_4));
}

/* Decodes eight tokens. Returns their entries' flags, and in *counts their sizes. */
static inline __m256i decode_step(const crush_v2_columns *self, uint32_t *tokens, __m256i *counts)
{
    const __m256i bits = funnel_right(self->low, self->high,
                                      _mm256_and_si256(self->position, splat_32(WORD_BITS - 1)));
    const __m256i index = _mm256_and_si256(bits, splat_32((1 << CRUSH_V2_MAX_CODE_LENGTH) - 1));
    const __m256i first = _mm256_i32gather_epi32((const int *)fixed_codes.table, index, WORD_SIZE);
    const __m256i rest = _mm256_srlv_epi32(bits, entries_bits(first));
    const __m256i second = _mm256_and_si256(find_distances(rest), lanes_with(first, ENTRY_LENGTH));

    store_vector(tokens, _mm256_or_si256(entries_token(first, entries_value(first, bits)),
                                         entries_value(second, rest)));
    *counts = _mm256_add_epi32(entries_bits(first), entries_bits(second));
    return _mm256_or_si256(first, second);
}

static bool has_read_past_end(const crush_v2_columns *lanes, uint32_t rows)
{
    __m256i furthest = lanes[0].position;
    for (size_t vector = 1; vector < ROW_VECTORS; vector++)
        furthest = _mm256_max_epu32(furthest, lanes[vector].position);
    return lane_mask(_mm256_cmpgt_epi32(furthest, splat_32((int)(rows * WORD_BITS)))) != 0;
}

bool avx2_decode_crush_v2(cpu_tile *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_fixed_codes);
    if (self->packed_size == 0)
        return true;
    if (self->packed_size % ROW_SIZE != 0 ||
        low_bits(self->packed[0], BLOCK_HEADER_BITS) >> 1 != BLOCK_FIXED)
        return false;

    const uint32_t rows = self->packed_size / ROW_SIZE;
    const __m256i last_row = splat_32((int)rows - 1);
    crush_v2_columns lanes[ROW_VECTORS];
    for (size_t vector = 0; vector < ROW_VECTORS; vector++) {
        const uint8_t *const column = self->packed + vector * VECTOR_SIZE;
        lanes[vector] = (crush_v2_columns){splat_32(0), load_vector(column),
                                           gather_row(column, splat_32(1), last_row)};
    }
    lanes[0].position = _mm256_setr_epi32(BLOCK_HEADER_BITS, 0, 0, 0, 0, 0, 0, 0);

    uint32_t queue[QUEUE_TOKENS];
    for (size_t count = 0;; count += LANES_32) {
        if (count == QUEUE_TOKENS) {
            if (!avx2_expand_tokens(self, queue, count))
                return false;
            count = 0;
        }
        const size_t vector = count / LANES_32 % ROW_VECTORS;
        __m256i counts;
        const __m256i flags = decode_step(&lanes[vector], queue + count, &counts);
        /* Every valid codeword fits the table, so one that is too long for it is invalid. */
        if (has_any(flags, ENTRY_END | ENTRY_TOO_LONG)) {
            const unsigned ends = lane_mask(lanes_with(flags, ENTRY_END));
            const int last = __builtin_ctz(ends | lane_mask(lanes_with(flags, ENTRY_TOO_LONG)));
            const __m256i unread =
                _mm256_cmpgt_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), splat_32(last));
            lanes[vector].position =
                _mm256_add_epi32(lanes[vector].position, _mm256_andnot_si256(unread, counts));
            return (ends >> last & 1) && !has_read_past_end(lanes, rows) &&
                   avx2_expand_tokens(self, queue, count + (size_t)last);
        }
        advance(&lanes[vector], counts, self->packed + vector * VECTOR_SIZE, last_row);
    }
}
