/* The two crush formats. Version 1 has byte-aligned tokens in interleaved sub-streams, and
 * version 2 has fixed Huffman codes in 32 lanes. */
#include "reference/tiles/decoder.h"
#include "support/util.h"

/* A crush v1 sub-stream holds `share` bytes of the tile: those at `first` and at every `stride`
 * bytes after it. */
typedef struct crush_v1_stream {
    uint32_t first;
    uint32_t stride;
    uint32_t share;
    uint32_t produced;
} crush_v1_stream;

static uint8_t *byte_of(const bitwise_decoder *self, const crush_v1_stream *stream, uint32_t index)
{
    return &self->plain[stream->first + index * stream->stride];
}

static void put_byte(bitwise_decoder *self, crush_v1_stream *stream, uint8_t byte)
{
    if (stream->produced == stream->share)
        reject(self, FWY_VERDICT_TOO_LONG);
    else
        *byte_of(self, stream, stream->produced++) = byte;
}

static void put_match(bitwise_decoder *self, crush_v1_stream *stream, unsigned length,
                      unsigned distance)
{
    if (distance == 0 || distance > stream->produced)
        reject(self, FWY_VERDICT_BAD_DISTANCE);
    for (unsigned copied = 0; copied < length && is_undamaged(self); copied++)
        put_byte(self, stream, *byte_of(self, stream, stream->produced - distance));
}

static void decode_sub_stream(bitwise_decoder *self, crush_v1_stream *stream, const uint8_t *next,
                              const uint8_t *end)
{
    while (is_undamaged(self) && next < end && *next != CRUSH_V1_END) {
        const ptrdiff_t size =
            *next == CRUSH_V1_MATCH ? CRUSH_V1_MATCH_SIZE : CRUSH_V1_LITERAL_SIZE;
        if (*next > CRUSH_V1_MATCH)
            reject(self, FWY_VERDICT_BAD_SYMBOL);
        else if (end - next < size)
            reject(self, FWY_VERDICT_TRUNCATED);
        else if (*next == CRUSH_V1_LITERAL)
            put_byte(self, stream, next[1]);
        else
            put_match(self, stream, load_u16(next + 1), load_u16(next + 3));
        if (is_undamaged(self))
            next += size;
    }
    if (next == end)
        reject(self, FWY_VERDICT_TRUNCATED);
    else if (next + 1 != end)
        reject(self, FWY_VERDICT_TRAILING);
    else if (stream->produced != stream->share)
        reject(self, FWY_VERDICT_TOO_SHORT);
    self->produced += stream->produced;
}

void decode_crush_v1(bitwise_decoder *self, unsigned streams)
{
    const size_t table_size = (size_t)streams * WORD_SIZE;
    if (self->packed_size < table_size) {
        reject(self, FWY_VERDICT_TRUNCATED);
        return;
    }
    const uint8_t *const tokens = self->packed + table_size;
    const uint32_t tokens_size = (uint32_t)(self->packed_size - table_size);
    for (uint32_t index = 0; index < streams && is_undamaged(self); index++) {
        const uint8_t *const field = self->packed + (size_t)index * WORD_SIZE;
        const uint32_t start = load_u32(field);
        const uint32_t end = index + 1 < streams ? load_u32(field + WORD_SIZE) : tokens_size;
        crush_v1_stream stream = {.first = index,
                                  .stride = streams,
                                  .share = crush_v1_share(self->plain_size, index, streams)};
        if (start > end || (index == 0 && start != 0))
            reject(self, FWY_VERDICT_BAD_HEADER);
        else if (end > tokens_size)
            reject(self, FWY_VERDICT_TRUNCATED);
        else
            decode_sub_stream(self, &stream, tokens + start, tokens + end);
    }
}

void decode_crush_v2(bitwise_decoder *self)
{
    if (self->packed_size == 0)
        return;
    if (self->packed_size % ROW_SIZE != 0)
        reject(self, FWY_VERDICT_TRUNCATED);
    if (read_bits(self, BLOCK_HEADER_BITS) >> 1 != BLOCK_FIXED)
        reject(self, FWY_VERDICT_BAD_HEADER);

    canonical_huffman litlen;
    canonical_huffman distance;
    build_fixed_codes(&litlen, &distance, CRUSH_V2_SYMBOLS);
    decode_tokens(self, &litlen, &distance, LANES);
}
