/* The kernels of a search by characters. Each works on a block of 64 bytes at a time, as two
 * vectors, and turns what it learns of them into words of bits. */
#include "cpu-avx2/replace/lists.h"

/* A character of three bytes ends this far past its first. */
#define OVERHANG 2
/* The filter judges by this many blocks whether it will pay, */
#define TRIAL_BLOCKS 64
/* which it does with up to this many beginnings in each. */
#define MOST_BEGINNINGS 24
#define WORDS_PER_BURST 12
#define PREFETCH_DISTANCE 1024

static inline vector load_table(const uint8_t *entries)
{
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)entries));
}

static inline vector high_nibbles(vector bytes)
{
    return _mm256_srli_epi16(bytes, 4) & splat_8(0x0f);
}

static inline uint64_t top_bits(vector bytes)
{
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

/* A bit for each byte at which the two have no bit in common. */
static inline uint64_t disjoint_bits(vector a, vector b)
{
    return top_bits(_mm256_cmpeq_epi8(a & b, _mm256_setzero_si256()));
}

/* A look-up gives 0 for an index whose top bit is set, so each table answers for its own half. */
static inline uint64_t members(vector ascii_rows, vector other_rows, vector bytes)
{
    const vector rows = _mm256_shuffle_epi8(ascii_rows, bytes) |
                        _mm256_shuffle_epi8(other_rows, bytes ^ splat_8(0x80));
    const vector powers = _mm256_set1_epi64x((long long)UINT64_C(0x8040201008040201));
    return disjoint_bits(rows, _mm256_shuffle_epi8(powers, high_nibbles(bytes))) ^ UINT32_MAX;
}

/* ---- Reading -------------------------------------------------------------------------------- */

typedef struct plain_reader {
    vector ascii_words;
    vector case_bit; /* 0 unless case is ignored */
    vector plain_rows[PLAIN_LEADS / 16];
    uint64_t word_mask; /* all ones if words matter */
    uint64_t carried;   /* the bytes of the next block that continue a character */
    uint32_t *list;
} plain_reader;

static inline vector fold_ascii(const plain_reader *self, vector bytes)
{
    const vector from_a = _mm256_add_epi8(bytes, splat_8(0x80 - 'A'));
    return bytes | (_mm256_cmpgt_epi8(splat_8(0x80 + 26), from_a) & self->case_bit);
}

typedef struct lead_bits {
    uint64_t all;
    uint64_t plain;
    uint64_t of_three; /* among the plain ones */
} lead_bits;

static inline lead_bits find_leads(const plain_reader *self, const uint8_t *text)
{
    const vector first = load_vector(text);
    /* A blend goes by the top bit, so these shifts pick by bits 4 and 5. */
    const vector is_three = _mm256_slli_epi16(first, 2);
    const vector nibbles = first & splat_8(0x0f);
    const vector rows =
        _mm256_blendv_epi8(_mm256_blendv_epi8(_mm256_shuffle_epi8(self->plain_rows[0], nibbles),
                                              _mm256_shuffle_epi8(self->plain_rows[1], nibbles),
                                              _mm256_slli_epi16(first, 3)),
                           _mm256_shuffle_epi8(self->plain_rows[2], nibbles), is_three);
    /* A second byte that is no continuation is in no row. */
    const vector row_bits = _mm256_setr_epi64x(0, 0x08040201, 0, 0x08040201);
    const vector row = _mm256_shuffle_epi8(row_bits, high_nibbles(load_vector(text + 1)));
    const uint64_t all = top_bits(first & _mm256_slli_epi16(first, 1));
    const uint64_t of_three = top_bits(is_three);
    const uint64_t of_four = of_three & top_bits(_mm256_slli_epi16(first, 3));
    const uint64_t has_third =
        top_bits(_mm256_cmpgt_epi8(splat_8(FIRST_LEAD), load_vector(text + OVERHANG)));
    const uint64_t plain = all & ~disjoint_bits(rows, row) & ~of_four & (~of_three | has_third);
    return (lead_bits){all, plain, plain & of_three};
}

static inline __attribute__((always_inline)) void
read_block(plain_reader *self, const character_window *window, size_t block, const uint8_t *text)
{
    const vector low = load_vector(text);
    const vector high = load_vector(text + VECTOR_SIZE);
    store_vector(window->folded + block * BITMAP_BLOCK, fold_ascii(self, low));
    store_vector(window->folded + block * BITMAP_BLOCK + VECTOR_SIZE, fold_ascii(self, high));
    const vector none = _mm256_setzero_si256();
    uint64_t words = members(self->ascii_words, none, low) | members(self->ascii_words, none, high)
                                                                 << VECTOR_SIZE;
    uint64_t continuations = 0;
    if (top_bits(low | high) != 0) {
        const lead_bits first = find_leads(self, text);
        const lead_bits second = find_leads(self, text + VECTOR_SIZE);
        const uint64_t plain = first.plain | second.plain << VECTOR_SIZE;
        const uint64_t of_three = first.of_three | second.of_three << VECTOR_SIZE;
        continuations = self->carried | plain << 1 | of_three << 2;
        self->carried = plain >> 63 | of_three >> 62;
        words |= (plain | continuations) & self->word_mask;
        self->list = list_bits(self->list, block * BITMAP_BLOCK,
                               (first.all | second.all << VECTOR_SIZE) & ~plain);
    }
    window->may_begin[block] = words;
    window->may_end[block] = continuations;
}

static uint32_t read_plain(const character_search *search, const character_window *shared)
{
    const character_window window = *shared;
    plain_reader self = {
        .ascii_words = load_table(search->ascii_words.rows[0]),
        .case_bit = splat_8(search->flags & FWY_REPLACE_IGNORE_CASE ? 'a' - 'A' : 0),
        .plain_rows = {load_table(search->plain_rows), load_table(search->plain_rows + 16),
                       load_table(search->plain_rows + 32)},
        .word_mask = search->flags & FWY_REPLACE_WORD ? UINT64_MAX : 0,
        .list = window.list,
    };
    size_t block = 0;
    for (; (block + 1) * BITMAP_BLOCK + OVERHANG <= window.size; block++) {
        __builtin_prefetch(window.text + block * BITMAP_BLOCK + PREFETCH_DISTANCE);
        read_block(&self, &window, block, window.text + block * BITMAP_BLOCK);
    }
    /* One block more than the window's, since the filter reads a little past a key. */
    uint8_t rest[3 * BITMAP_BLOCK + OVERHANG] = {0};
    memcpy(rest, window.text + block * BITMAP_BLOCK, window.size - block * BITMAP_BLOCK);
    for (const uint8_t *text = rest; block <= window_blocks(&window); text += BITMAP_BLOCK)
        read_block(&self, &window, block++, text);
    return self.list - window.list;
}

/* ---- The filter ----------------------------------------------------------------------------- */

/* One burst is enough for nearly every block of text, so the loop is well predicted. */
static inline uint32_t *list_word_starts(uint32_t *list, uint32_t base, uint64_t bits)
{
    const uint32_t count = __builtin_popcountll(bits);
    for (uint32_t done = 0; done < count; done += WORDS_PER_BURST)
        bits = list_burst(list + done, WORDS_PER_BURST, base, bits);
    return list + count;
}

static uint32_t list_beginnings(const character_search *search, const character_window *window)
{
    const vector ascii_rows = load_table(search->first_bytes.rows[0]);
    const vector other_rows = load_table(search->first_bytes.rows[1]);
    const uint8_t *const folded = window->folded;
    const uint64_t *const may_begin = window->may_begin;
    uint32_t *list = window->list;
    for (size_t block = 0, blocks = window_blocks(window); block < blocks; block++) {
        const uint8_t *const text = folded + block * BITMAP_BLOCK;
        const uint64_t begins_pattern =
            members(ascii_rows, other_rows, load_vector(text)) |
            members(ascii_rows, other_rows, load_vector(text + VECTOR_SIZE)) << VECTOR_SIZE;
        list = list_word_starts(list, block * BITMAP_BLOCK, may_begin[block] & begins_pattern);
        if (block == TRIAL_BLOCKS && list - window->list > TRIAL_BLOCKS * MOST_BEGINNINGS)
            return UINT32_MAX;
    }
    return list - window->list;
}

typedef struct key_reader {
    const uint8_t *folded;
    const uint64_t *may_end;
    size_t shortest;
    uint64_t last_end; /* a bit for the end of the longest key */
} key_reader;

static inline uint64_t hash_key_at(key_reader self, size_t at, size_t *length)
{
    *length =
        self.shortest + _tzcnt_u64(bitmap_from(self.may_end, at + self.shortest) | self.last_end);
    return filter_hash(_bzhi_u64(load_u64(self.folded + at), 8 * *length), *length);
}

/* A bit for each of a vector's worth of numbers, which is that bit of `keys`. */
static inline uint32_t look_up_keys(const uint64_t *keys, const uint32_t *numbers)
{
    const vector bits = load_vector(numbers);
    const vector words = _mm256_i32gather_epi32((const int *)keys, _mm256_srli_epi32(bits, 5), 4);
    return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(words, ~bits & splat_32(31))));
}

/* Hashing and testing are separate loops, since a branch on each word would wait for a long chain
 * of loads. */
static uint32_t filter(const character_search *search, const character_window *window,
                       uint32_t *buckets)
{
    const uint32_t count = list_beginnings(search, window);
    if (count == UINT32_MAX)
        return count;
    const key_reader reader = {window->folded, window->may_end, search->shortest_key,
                               UINT64_C(1) << (LONGEST_KEY - search->shortest_key)};
    const uint32_t shift = 64 - search->key_bits;
    uint32_t *const list = window->list;
    size_t length;
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++)
        buckets[i] = hash_key_at(reader, list[i], &length) >> shift;
    store_vector(buckets + count, _mm256_setzero_si256());

    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i += LANES_32) {
        const uint32_t passed =
            _bzhi_u32(look_up_keys(search->keys, buckets + i), min_u64(count - i, LANES_32));
        store_vector(list + kept,
                     _mm256_permutevar8x32_epi32(load_vector(list + i), set_bit_indices(passed)));
        kept += __builtin_popcount(passed);
    }
    for (size_t i = 0; i < kept; i++) {
        const uint64_t hash = hash_key_at(reader, list[i], &length);
        buckets[i] = filter_bucket(search, hash, reader.folded + list[i], length);
    }
    return kept;
}

/* ---- Symbols -------------------------------------------------------------------------------- */

static void make_symbols(const character_window *window)
{
    const vector lane_bits = _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048,
                                               4096, 8192, 16384, INT16_MIN);
    const character_window self = *window;
    for (size_t at = 0; at < self.size; at += LANES_16) {
        const vector bits = _mm256_set1_epi16((short)bitmap_from(self.may_end, at + 1));
        const vector may_end = _mm256_cmpeq_epi16(bits & lane_bits, lane_bits);
        const vector bytes = _mm256_cvtepu8_epi16(_mm_loadu_si128((__m128i *)(self.folded + at)));
        store_vector(self.symbols + at, bytes | (may_end & _mm256_set1_epi16(SYMBOL_MAY_END)));
    }
}

const character_kernels avx2_character_kernels = {read_plain, filter, make_symbols};
