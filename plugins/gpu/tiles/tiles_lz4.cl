/* Decodes LZ4 blocks. A token is a whole sequence, and the last has no match. */

#include "tile.clh"

#include "team.clh"

#include "byte_tokens.clh"

FUNCTION u32 read_preamble(packed_tile tile, u32 plain_size)
{
    return tile.size > 0 && (plain_size > 0 || tile.bytes[0] == 0) ? 0 : tile.size + 1;
}

FUNCTION u32 guess_token_size(u32 first, u32 second)
{
    const u32 count = first >> LZ4_LENGTH_BITS;
    return 1 + count + (count == LZ4_LENGTH_GOES_ON ? 1 + second : 0) + LZ4_DISTANCE_SIZE +
           (low_bits(first, LZ4_LENGTH_BITS) == LZ4_LENGTH_GOES_ON);
}

/* Adds to a length from the token whatever bytes it has at *at. */
FUNCTION u32 read_length(packed_tile tile, u32 length, u32 *at)
{
    for (bool goes_on = length == LZ4_LENGTH_GOES_ON; goes_on; ++*at) {
        const u32 byte = *at < tile.size && length <= MAX_PLAIN_SIZE ? tile.bytes[*at] : 0;
        length += byte;
        goes_on = byte == LZ4_BYTE_GOES_ON;
    }
    return length;
}

FUNCTION byte_token read_token(packed_tile tile, u32 at)
{
    const u32 lengths = tile.bytes[at];
    byte_token token = {{0}, at + 1};
    token.meaning.literal_count = read_length(tile, lengths >> LZ4_LENGTH_BITS, &token.end);
    token.meaning.literals_at = token.end;
    token.end += token.meaning.literal_count;
    if (token.end < tile.size) {
        GLOBAL const u8 *const distance = tile.bytes + token.end;
        token.meaning.distance = distance[0] | distance[1] << 8;
        token.end += LZ4_DISTANCE_SIZE;
        token.meaning.match_length =
            LZ4_MIN_MATCH + read_length(tile, low_bits(lengths, LZ4_LENGTH_BITS), &token.end);
    }
    return token;
}

FUNCTION bool may_match(u32 start, u32 length, u32 plain_size)
{
    return start + max(length + LZ4_MATCH_END_MARGIN, (u32)LZ4_MATCH_START_MARGIN) <= plain_size;
}
