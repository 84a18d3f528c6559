/*
 * Text has an escape or a change of script every few dozen bytes, and a decoder that branches on
 * each spends its time mispredicting. This one takes 32 bytes at once with no branch on a
 * character. It writes each decoded byte over one of the bytes that spell it, and then squeezes out
 * the others.
 *
 * Every block starts between two characters, and is taken up to the first thing that it cannot do:
 * a quote, a fault, a rare escape, or a character that crosses its end. So no state is carried.
 */
#include "io/json_vector.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <stdbool.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))
#define BLOCK_SIZE 32
#define LOOKAHEAD 2

/* Lane i holds byte i of the block, and bit i of a mask stands for it. */
typedef int8_t block __attribute__((vector_size(BLOCK_SIZE), aligned(1), may_alias));
typedef uint16_t block_pairs __attribute__((vector_size(BLOCK_SIZE)));

static bool has_avx2;

/* A block of each byte. Given a constant, the compiler would build it again in every round. */
static _Alignas(BLOCK_SIZE) block repeats[256];
#define ALL(byte) repeats[byte]

static uint64_t squeezes[256]; /* for each mask of eight bytes, the numbers of those that are set */

__attribute__((constructor)) static void prepare(void)
{
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
    for (int byte = 0; byte < 256; byte++)
        memset(&repeats[byte], byte, BLOCK_SIZE);
    for (unsigned mask = 1; mask < 256; mask++)
        squeezes[mask] = squeezes[mask & (mask - 1)] << 8 | (unsigned)__builtin_ctz(mask);
}

/* ---- Lanes ---------------------------------------------------------------------------------- */

AVX2 static uint64_t mask_of(block test)
{
    return (uint32_t)_mm256_movemask_epi8((__m256i)test);
}

AVX2 static block choose(block test, block yes, block no)
{
    return (block)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)test);
}

AVX2 static block look_up(__m128i table, block nibbles)
{
    return (block)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), (__m256i)nibbles);
}

AVX2 static block lanes_of(uint64_t mask)
{
    const __m256i places =
        _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
    const block bits = (block)_mm256_set1_epi64x((int64_t)0x8040201008040201);
    return (look_up(_mm_cvtsi64_si128((int64_t)mask), (block)places) & bits) == bits;
}

/* Each lane gets the value of the lane that is `count` before it, or after it. */
#define FROM_BEFORE(v, count)   \
    (block) _mm256_alignr_epi8( \
        (__m256i)(v), _mm256_permute2x128_si256((__m256i)(v), (__m256i)(v), 0x08), 16 - (count))
#define FROM_AFTER(v, count)                                                                \
    (block) _mm256_alignr_epi8(_mm256_permute2x128_si256((__m256i)(v), (__m256i)(v), 0x81), \
                               (__m256i)(v), count)

AVX2 static uint8_t *put_kept(uint8_t *target, block bytes, uint64_t kept)
{
    const __m128i halves[] = {_mm256_castsi256_si128((__m256i)bytes),
                              _mm256_extracti128_si256((__m256i)bytes, 1)};
#pragma GCC unroll 4
    for (int part = 0; part < 4; part++) {
        const uint8_t mask = (uint8_t)(kept >> 8 * part);
        const __m128i source = part % 2 ? _mm_srli_si128(halves[part / 2], 8) : halves[part / 2];
        _mm_storeu_si64(target, _mm_shuffle_epi8(source, _mm_loadu_si64(&squeezes[mask])));
        target += __builtin_popcount(mask);
    }
    return target;
}

/* ---- Characters ----------------------------------------------------------------------------- */

/* The bytes of sound characters of two or three bytes that end within the block. */
AVX2 static uint64_t find_wide_characters(block first, block second, block third)
{
    const block goes_on = second < ALL(0xc0);
    const block of_two = (first > ALL(0xc1)) & (first < ALL(0xe0)) & goes_on;
    /* After E0 a low byte is overlong, and after ED a high one is a surrogate. */
    const block forbidden = choose(second < ALL(0xa0), ALL(0xe0), ALL(0xed));
    const block of_three =
        ((first & ALL(0xf0)) == ALL(0xe0)) & ~(first == forbidden) & goes_on & (third < ALL(0xc0));
    return (mask_of(of_two) & UINT32_MAX >> 1) * 3 | (mask_of(of_three) & UINT32_MAX >> 2) * 7;
}

/* In a run of backslashes every other one starts an escape. Subtracting the run from alternate bits
 * flips them from its start on, whichever place that has. */
static uint64_t find_escapes(uint64_t backslashes)
{
    const uint64_t odd = 0xaaaaaaaaaaaaaaaa;
    return (((backslashes << 1 | odd) - backslashes) ^ odd) & backslashes;
}

/* What each letter stands for after a backslash. *known marks those that this can tell. */
AVX2 static block unescape(block letters, uint64_t *known)
{
    const block slot = (letters ^ (block)((block_pairs)letters >> 4)) & ALL(15);
    const __m128i spelt =
        _mm_setr_epi8('"', 0, 0, 't', 'b', 'r', 0, 0, 'n', '\\', 0, 0, 0, '/', 0, 0);
    const __m128i meant =
        _mm_setr_epi8('"', 0, 0, '\t', '\b', '\r', 0, 0, '\n', '\\', 0, 0, 0, '/', 0, 0);
    *known = mask_of(look_up(spelt, slot) == letters);
    return look_up(meant, slot);
}

/* Writes the UTF-8 of each \uABCD over A, B and C, or B and C alone, and marks the other bytes as
 * dropped. Returns those of `units` that it has done. */
AVX2 static uint64_t decode_units(block text, uint64_t units, block *decoded, uint64_t *dropped)
{
    const block lower = text | ALL(0x20);
    const block is_letter = (lower > ALL('a' - 1)) & (lower < ALL('f' + 1));
    const uint64_t is_digit = mask_of(is_letter | ((text > ALL('0' - 1)) & (text < ALL('9' + 1))));
    const block digit = (text + (is_letter & ALL(9))) & ALL(15);
    const block before = FROM_BEFORE(digit, 1);
    const block after = FROM_AFTER(digit, 1);

    /* These are right in the lane of B. */
    const block is_short = (before == 0) & (digit < ALL(8));
    const block middle = (block)((block_pairs)digit << 2 | (block_pairs)(after & ALL(12)) >> 2);
    const block is_rare =
        (is_short & (middle < ALL(2))) | ((before == ALL(13)) & ~(digit < ALL(8)));
    const block last = (block)((block_pairs)(digit & ALL(3)) << 4) | after;

    const uint64_t pairs = is_digit & is_digit >> 1;
    const uint64_t done = units & pairs >> 2 & pairs >> 4 & ~(mask_of(is_rare) >> 3);
    const block at_a = lanes_of(done << 2);
    *decoded = choose(at_a, digit | ALL(0xe0), *decoded);
    *decoded = choose(FROM_BEFORE(at_a, 1), middle | (is_short & ALL(0x40)) | ALL(0x80), *decoded);
    *decoded = choose(FROM_BEFORE(at_a, 2), last | ALL(0x80), *decoded);
    *dropped |= done | done << 5 | (done << 2 & mask_of(is_short) >> 1);
    return done;
}

AVX2 static const uint8_t *decode_blocks(const uint8_t *at, const uint8_t *end, uint8_t **result)
{
    uint8_t *target = *result;
    /* A block that is cut only by its own end has at least this much. */
    for (int size = BLOCK_SIZE; size > BLOCK_SIZE - 6 && end - at >= BLOCK_SIZE + LOOKAHEAD;
         at += size) {
        const block text = *(const block *)at;
        const block next = *(const block *)(at + 1);
        const block is_backslash = text == ALL('\\');
        const uint64_t escapes = find_escapes(mask_of(is_backslash));
        const uint64_t units = escapes & mask_of(next == ALL('u'));
        uint64_t dropped = escapes << 1;
        uint64_t done;
        block decoded = choose(is_backslash, unescape(next, &done), text);
        done &= UINT32_MAX >> 1;
        if (units)
            done |= decode_units(text, units, &decoded, &dropped);

        /* Bytes beyond ASCII are negative, so they count as below a space. */
        const uint64_t stops = (escapes & ~done) | (mask_of(text == ALL('"')) & ~dropped) |
                               (mask_of(text < ALL(' ')) &
                                ~find_wide_characters(text, next, *(const block *)(at + 2)));
        size = __builtin_ctzll(stops | UINT64_C(1) << BLOCK_SIZE);
        target = put_kept(target, decoded, ~dropped & ((UINT64_C(1) << size) - 1));
    }
    *result = target;
    return at;
}

#endif

const uint8_t *json_vector_decode_run(const uint8_t *at, const uint8_t *end, uint8_t **target)
{
#ifdef __x86_64__
    if (has_avx2)
        return decode_blocks(at, end, target);
#endif
    (void)end, (void)target;
    return at;
}
