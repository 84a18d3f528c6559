/*
 * GDeflate, eight lanes to a vector. A step is one gather from a table that holds both codes, so
 * lanes that read a distance and lanes that read a literal or length run together. The lanes that
 * need a word get it by one load and a permutation.
 *
 * A match's distance arrives a round after its length. So each lane holds its token back for one
 * round, and the tokens enter the queue whole and in order.
 */
#include <pthread.h>

#include "cpu-avx2/tiles/entries.h"

typedef struct gdeflate_reader {
    /* Each lane's buffer is high:low, and `low` is always full. */
    _Alignas(VECTOR_SIZE) uint32_t low[LANES];
    uint32_t high[LANES];
    uint32_t high_bits[LANES];
    uint32_t held[LANES]; /* the token of the latest step, or 0 */

    const uint8_t *next;
    const uint8_t *end;
    bool is_in_tail;
    uint8_t tail[2 * ROW_SIZE]; /* the tile's last words, with room to read past them */

    bool is_ending; /* the end symbol has been read, and only distances remain */
    bool is_bad;
    bool has_fixed_codes;
    huffman codes;
} gdeflate_reader;

/* For each mask of lanes: the permutation that deals items out to them, and the one that collects.
 */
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

/* Makes a row of words readable at `next`. False if the tile is overdrawn. */
static inline bool ensure_row_readable(gdeflate_reader *self)
{
    if (self->end - self->next < ROW_SIZE && !self->is_in_tail) {
        const size_t left = (size_t)(self->end - self->next);
        memset(self->tail, 0, sizeof self->tail);
        memcpy(self->tail, self->next, left);
        self->next = self->tail;
        self->end = self->tail + left;
        self->is_in_tail = true;
    }
    return self->next <= self->end;
}

/* Ends a step of `count` bits in one lane, and returns them. */
static uint32_t consume_one(gdeflate_reader *self, unsigned lane, unsigned count)
{
    const uint32_t taken = low_bits(self->low[lane], count);
    uint64_t bits = ((uint64_t)self->high[lane] << WORD_BITS | self->low[lane]) >> count;
    unsigned left = WORD_BITS + self->high_bits[lane] - count;
    if (left < WORD_BITS) {
        if (ensure_row_readable(self)) {
            bits |= (uint64_t)load_u32(self->next) << left;
            self->next += WORD_SIZE;
        }
        left += WORD_BITS;
    }
    self->low[lane] = (uint32_t)bits;
    self->high[lane] = (uint32_t)(bits >> WORD_BITS);
    self->high_bits[lane] = left - WORD_BITS;
    return taken;
}

/* The same for the eight lanes from `first`. Returns where the tile's next word now is. */
static inline const uint8_t *consume(gdeflate_reader *self, size_t first, __m256i counts,
                                     const uint8_t *next)
{
    const __m256i high = load_vector(self->high + first);
    const __m256i spare = _mm256_sub_epi32(load_vector(self->high_bits + first), counts);
    const unsigned needs_word = lane_mask(spare);
    const __m256i words = permute(load_vector(next), expansions[needs_word]);

    /* In a lane that is not hungry both of these shifts are 32 or more, and so give 0. */
    const __m256i into_low = _mm256_sllv_epi32(words, _mm256_add_epi32(spare, splat_32(WORD_BITS)));
    const __m256i into_high =
        _mm256_srlv_epi32(_mm256_srli_epi32(words, 1), _mm256_xor_si256(spare, splat_32(-1)));
    const __m256i low = funnel_right(load_vector(self->low + first), high, counts);
    store_vector(self->low + first, _mm256_or_si256(low, into_low));
    store_vector(self->high + first, _mm256_or_si256(_mm256_srlv_epi32(high, counts), into_high));
    store_vector(self->high_bits + first, _mm256_and_si256(spare, splat_32(WORD_BITS - 1)));
    return next + (size_t)WORD_SIZE * (unsigned)__builtin_popcount(needs_word);
}

static bool decode_stored(gdeflate_reader *self, cpu_tile *output)
{
    size_t left = consume_one(self, 0, STORED_LENGTH_BITS);
    if (left > output->plain_size - output->produced)
        return false;
    uint8_t *target = output->plain + output->produced;
    output->produced += (uint32_t)left;
    for (; left >= LANES && ensure_row_readable(self); left -= LANES, target += LANES) {
        uint8_t row[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            row[lane] = (uint8_t)self->low[lane];
        memcpy(target, row, LANES);
        for (size_t first = 0; first < LANES; first += LANES_32)
            self->next = consume(self, first, splat_32(8), self->next);
    }
    for (unsigned lane = 0; lane < left % LANES; lane++)
        target[lane] = (uint8_t)consume_one(self, lane, 8);
    return true;
}

static bool read_dynamic_codes(gdeflate_reader *self)
{
    static const uint8_t order[] = {PRECODE_ORDER};
    length_list list = {.counts = code_counts_of(consume_one(self, 0, CODE_COUNTS_BITS))};
    for (unsigned lane = 0; lane < list.counts.precode; lane++)
        list.lengths[order[lane]] = (uint8_t)consume_one(self, lane, PRECODE_LENGTH_BITS);
    if (!huffman_build(&self->codes, ALPHABET_PRECODE, list.lengths, PRECODE_SYMBOLS))
        return false;
    for (unsigned lane = 0; !length_list_is_full(&list); lane = (lane + 1) % LANES) {
        const uint32_t entry = huffman_find(&self->codes, true, self->low[lane]);
        if (!length_list_add(&list, entry, consume_one(self, lane, entry_bits(entry))))
            return false;
    }
    return huffman_build_listed(&self->codes, ALPHABET_GDEFLATE_LITLEN, &list);
}

static bool read_codes(gdeflate_reader *self, unsigned type)
{
    const bool had_fixed_codes = self->has_fixed_codes;
    self->has_fixed_codes = type == BLOCK_FIXED;
    if (type != BLOCK_FIXED)
        return type == BLOCK_DYNAMIC && read_dynamic_codes(self);
    if (!had_fixed_codes)
        huffman_build_fixed(&self->codes, ALPHABET_GDEFLATE_LITLEN, LITLEN_SYMBOLS,
                            DISTANCE_SYMBOLS);
    return true;
}

/* The entries of eight lanes, one at a time: for long codewords, and round a block's end. */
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

/* One step in every lane. Returns the queue's new end; *values collects all the values' bits. */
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
            !expand_tokens(output, queue, (size_t)(end - queue)))
            return false;
    }
    return true;
}

bool decode_gdeflate(cpu_tile *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_permutations);
    if (self->packed_size < ROW_SIZE)
        return false;

    gdeflate_reader lanes;
    memset(&lanes, 0, offsetof(gdeflate_reader, codes));
    memcpy(lanes.low, self->packed, ROW_SIZE);
    lanes.next = self->packed + ROW_SIZE;
    lanes.end = self->packed + self->packed_size;

    for (bool is_final = false; !is_final;) {
        const unsigned header = consume_one(&lanes, 0, BLOCK_HEADER_BITS);
        const unsigned type = header >> 1;
        is_final = header & 1;
        const bool is_good = type == BLOCK_STORED
                                 ? decode_stored(&lanes, self)
                                 : read_codes(&lanes, type) && decode_body(&lanes, self);
        if (!is_good || lanes.next > lanes.end)
            return false;
    }
    return lanes.next == lanes.end;
}
