/* The vector steps of WordPiece and BPE: classifying bytes, handling memo keys, finding merges,
 * and skipping to added tokens. */
#include "cpu-avx2/vector.h"

typedef struct text_window {
    __m256i halves[2];
} text_window;

static inline u64 top_bits(__m256i low, __m256i high)
{
    return (u32)_mm256_movemask_epi8(low) | (u64)(u32)_mm256_movemask_epi8(high) << 32;
}

static inline u64 bytes_equal(text_window w, u8 value)
{
    const __m256i wanted = _mm256_set1_epi8((char)value);
    return top_bits(_mm256_cmpeq_epi8(w.halves[0], wanted), _mm256_cmpeq_epi8(w.halves[1], wanted));
}

static inline u64 bytes_between(text_window w, u8 least, u8 most)
{
    const __m256i shift = _mm256_set1_epi8((char)(INT8_MIN - least));
    const __m256i limit = _mm256_set1_epi8((char)(INT8_MIN + most - least + 1));
    return top_bits(_mm256_cmpgt_epi8(limit, _mm256_add_epi8(w.halves[0], shift)),
                    _mm256_cmpgt_epi8(limit, _mm256_add_epi8(w.halves[1], shift)));
}

static inline u64 ascii_letters(text_window w)
{
    const __m256i fold = _mm256_set1_epi8('a' - 'A');
    return bytes_between((text_window){{w.halves[0] | fold, w.halves[1] | fold}}, 'a', 'z');
}

static inline u64 non_ascii_bytes(text_window w)
{
    return top_bits(w.halves[0], w.halves[1]);
}

static inline text_window load_window(const u8 *text)
{
    return (text_window){{load_vector(text), load_vector(text + VECTOR_SIZE)}};
}

static inline u32 count_trailing_zeros(u64 bits)
{
    return (u32)_tzcnt_u64(bits);
}

static inline u64 keep_low_bits(u64 bits, u32 count)
{
    return _bzhi_u64(bits, count);
}

typedef __m128i memo_key;

static inline memo_key key_load(const void *bytes)
{
    return _mm_loadu_si128(bytes);
}

static inline u32 key_hash(memo_key key)
{
    const u64 low = _mm_crc32_u64(0, (u64)_mm_cvtsi128_si64(key));
    return (u32)_mm_crc32_u64(low, (u64)_mm_extract_epi64(key, 1));
}

static inline bool key_is_clear(memo_key key, memo_key mask)
{
    return _mm_testz_si128(key, mask);
}

static inline u32 key_last_byte(memo_key key)
{
    return (u32)_mm_extract_epi8(key, sizeof key - 1);
}

static inline memo_key key_with_last_byte(memo_key key, u32 value)
{
    return _mm_insert_epi8(key, (int)value, sizeof key - 1);
}

#define PROBED_MERGES 4

static inline u32 match_or_empty(const u64 *entries, u64 key, int shift)
{
    const __m256i loaded = load_vector(entries);
    const __m256i found =
        _mm256_cmpeq_epi64(_mm256_srli_epi64(loaded, shift), _mm256_set1_epi64x((int64_t)key)) |
        _mm256_cmpeq_epi64(loaded, _mm256_set1_epi64x(-1));
    return (u32)_mm256_movemask_pd(_mm256_castsi256_pd(found));
}

/* Tests 32 offsets at once. A shuffle looks up each of the four nibbles of an offset's two bytes,
 * and a token can begin there only if the four results have a bit in common. */
static inline u32 find_opening(const u8 *openings, const u8 *text, u32 at, u32 end, u32 length)
{
    __m256i filters[OPENING_SIZE / NIBBLE_VALUES];
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        filters[i] = _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)openings + i));
    const __m256i nibble = _mm256_set1_epi8(NIBBLE_VALUES - 1);
    for (; at < end && length - at > sizeof(__m256i); at += sizeof(__m256i)) {
        __m256i groups = _mm256_set1_epi8(-1);
        for (size_t i = 0; i < 2; i++) {
            const __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + at + i));
            groups &= _mm256_shuffle_epi8(filters[2 * i], bytes & nibble) &
                      _mm256_shuffle_epi8(filters[2 * i + 1], _mm256_srli_epi16(bytes, 4) & nibble);
        }
        const u32 hits =
            ~(u32)_mm256_movemask_epi8(_mm256_cmpeq_epi8(groups, _mm256_setzero_si256()));
        if (hits != 0)
            return at + trailing_zeros(hits);
    }
    return at;
}

#define ENCODE_WORDS avx2_encode_words
#include "cpu/tokenize/words_template.h"
