/* The kernels for one long DEFLATE stream. */
#include "cpu-avx2/vector.h"

#include "cpu/tiles/inflate_template.h"

static void decode_bytes(inflate_cursor *self, uint64_t stop_bit)
{
    decode_usual_tokens(self, stop_bit, sizeof(uint8_t));
}

static void decode_symbols(inflate_cursor *self, uint64_t stop_bit)
{
    decode_usual_tokens(self, stop_bit, sizeof(uint16_t));
}

/* Markers either die out or are everywhere, so a vector with any is looked up whole. */
static void resolve(uint8_t *restrict target, const uint16_t *restrict symbols, size_t count,
                    const uint8_t *restrict meanings)
{
    const vector high_bytes = _mm256_set1_epi16((short)0xff00);
    size_t done = 0;
    for (; done + VECTOR_SIZE <= count; done += VECTOR_SIZE) {
        const vector low = load_vector(symbols + done);
        const vector high = load_vector(symbols + done + LANES_16);
        if (_mm256_testz_si256(_mm256_or_si256(low, high), high_bytes)) {
            store_vector(target + done,
                         _mm256_permute4x64_epi64(_mm256_packus_epi16(low, high), 0xd8));
            continue;
        }
#pragma GCC unroll 8
        for (size_t at = done; at < done + VECTOR_SIZE; at += 4) {
            const uint64_t four = load_u64(symbols + at);
            store_u32(target + at, meanings[(uint16_t)four] |
                                       (uint32_t)meanings[(uint32_t)four >> 16] << 8 |
                                       (uint32_t)meanings[(uint16_t)(four >> 32)] << 16 |
                                       (uint32_t)meanings[four >> 48] << 24);
        }
    }
    for (; done < count; done++)
        target[done] = meanings[symbols[done]];
}

const inflate_kernels avx2_inflate_kernels = {decode_bytes, decode_symbols, resolve};
