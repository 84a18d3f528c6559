/* crush v1: each sub-stream is decoded into a row of its own, 16 literals at a time, and the rows
 * are then transposed into the tile. */
#include "cpu-avx2/tiles/entries.h"

enum {
    TRANSPOSE_SIZE = sizeof(__m128i), /* the side of the blocks that are transposed */
};

/* A row has room for a vector to be stored at its end. */
static size_t row_size(uint32_t plain_size, unsigned streams)
{
    return divide_up(plain_size, streams) + VECTOR_SIZE;
}

size_t crush_v1_scratch_size(uint32_t plain_size, unsigned streams)
{
    return row_size(plain_size, streams) * streams;
}

/* Stores the second bytes of the next 16 pairs, and returns how many of the first are literals. */
static size_t take_literals(const uint8_t *tokens, uint8_t *target)
{
    const __m256i pairs = load_vector(tokens);
    const __m256i bytes = _mm256_srli_epi16(pairs, 8);
    _mm_storeu_si128((void *)target, _mm_packus_epi16(_mm256_castsi256_si128(bytes),
                                                      _mm256_extracti128_si256(bytes, 1)));
    const __m256i is_literal = _mm256_cmpeq_epi16(_mm256_slli_epi16(pairs, 8), splat_32(0));
    return _tzcnt_u32(~(unsigned)_mm256_movemask_epi8(is_literal)) / CRUSH_V1_LITERAL_SIZE;
}

static bool decode_sub_stream(const uint8_t *next, const uint8_t *end, uint8_t *row, size_t share)
{
    size_t produced = 0;
    while (produced <= share && next < end && *next != CRUSH_V1_END) {
        if (*next == CRUSH_V1_LITERAL && end - next >= VECTOR_SIZE) {
            const size_t count = take_literals(next, row + produced);
            produced += count;
            next += count * CRUSH_V1_LITERAL_SIZE;
        } else if (*next == CRUSH_V1_LITERAL && end - next >= CRUSH_V1_LITERAL_SIZE) {
            row[produced++] = next[1];
            next += CRUSH_V1_LITERAL_SIZE;
        } else if (*next == CRUSH_V1_MATCH && end - next >= CRUSH_V1_MATCH_SIZE) {
            const size_t length = load_u16(next + 1);
            const size_t distance = load_u16(next + 3);
            if (distance == 0 || distance > produced || length > share - produced)
                return false;
            copy_match(row + produced, length, distance, row + share + VECTOR_SIZE);
            produced += length;
            next += CRUSH_V1_MATCH_SIZE;
        } else {
            return false;
        }
    }
    return produced == share && next + 1 == end;
}

/* Interleaving each row with the one half a square below it, four times over, transposes. */
static void transpose_square(const uint8_t *source, size_t source_pitch, uint8_t *target,
                             size_t target_pitch)
{
    __m128i rows[TRANSPOSE_SIZE];
    for (size_t row = 0; row < TRANSPOSE_SIZE; row++)
        rows[row] = _mm_loadu_si128((const void *)(source + row * source_pitch));
    for (size_t span = 1; span < TRANSPOSE_SIZE; span *= 2) {
        __m128i mixed[TRANSPOSE_SIZE];
        for (size_t row = 0; row < TRANSPOSE_SIZE / 2; row++) {
            mixed[2 * row] = _mm_unpacklo_epi8(rows[row], rows[row + TRANSPOSE_SIZE / 2]);
            mixed[2 * row + 1] = _mm_unpackhi_epi8(rows[row], rows[row + TRANSPOSE_SIZE / 2]);
        }
        for (size_t row = 0; row < TRANSPOSE_SIZE; row++)
            rows[row] = mixed[row];
    }
    for (size_t row = 0; row < TRANSPOSE_SIZE; row++)
        _mm_storeu_si128((void *)(target + row * target_pitch), rows[row]);
}

static void interleave(cpu_tile *self, const uint8_t *rows, size_t pitch, size_t streams)
{
    const size_t square_streams = streams / TRANSPOSE_SIZE * TRANSPOSE_SIZE;
    const size_t square_length = self->plain_size / streams / TRANSPOSE_SIZE * TRANSPOSE_SIZE;
    for (size_t index = 0; index < square_length; index += TRANSPOSE_SIZE) {
        for (size_t stream = 0; stream < square_streams; stream += TRANSPOSE_SIZE)
            transpose_square(rows + stream * pitch + index, pitch,
                             self->plain + index * streams + stream, streams);
    }
    for (size_t stream = 0; stream < streams; stream++) {
        for (size_t index = stream < square_streams ? square_length : 0;
             index * streams + stream < self->plain_size; index++)
            self->plain[index * streams + stream] = rows[stream * pitch + index];
    }
}

bool decode_crush_v1(cpu_tile *self, unsigned streams, uint8_t *scratch)
{
    const size_t table_size = (size_t)streams * WORD_SIZE;
    if (self->packed_size < table_size || load_u32(self->packed) != 0)
        return false;
    const uint8_t *const tokens = self->packed + table_size;
    const size_t tokens_size = self->packed_size - table_size;
    const size_t pitch = row_size(self->plain_size, streams);

    size_t start = 0;
    for (unsigned stream = 0; stream < streams; stream++) {
        const size_t after = (size_t)(stream + 1) * WORD_SIZE;
        const size_t end = after < table_size ? load_u32(self->packed + after) : tokens_size;
        if (end < start || end > tokens_size ||
            !decode_sub_stream(tokens + start, tokens + end, scratch + stream * pitch,
                               crush_v1_share(self->plain_size, stream, streams)))
            return false;
        start = end;
    }
    interleave(self, scratch, pitch, streams);
    self->produced = self->plain_size;
    return true;
}
