/*
 * Decodes crush v1, in which sub-stream s of n holds every n-th byte of the tile, starting from
 * byte s.
 *
 * Writing those bytes in place would touch a new cache line for nearly each one. So each
 * sub-stream is decoded into a row of its own, where runs of literals and matches are copied as
 * vectors, and the rows are then transposed into the tile in square blocks.
 *
 * The file that includes this defines the parameters of copy_match_template.h, and:
 *
 *   DECODE_CRUSH_V1                  the name of the kernel; its row slack is VECTOR_SIZE
 *   take_literals(tokens, target)    reads a vector of tokens, stores the literals that it begins
 *                                    with and perhaps other bytes, and returns their number
 *   TRANSPOSE_SIZE                   the side of a block, in bytes
 *   transpose_square(source, source_pitch, target, target_pitch)
 */
#include "cpu/tiles/copy_match_template.h"
#include "cpu/tiles/driver.h"
#include "support/tile_format.h"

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

bool DECODE_CRUSH_V1(cpu_tile *self, unsigned streams, uint8_t *scratch)
{
    const size_t table_size = (size_t)streams * WORD_SIZE;
    if (self->packed_size < table_size || load_u32(self->packed) != 0)
        return false;
    const uint8_t *const tokens = self->packed + table_size;
    const size_t tokens_size = self->packed_size - table_size;
    const size_t pitch = crush_v1_row_size(self->plain_size, streams, VECTOR_SIZE);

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
