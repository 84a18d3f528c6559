/* Decodes LZ4 blocks. A token is a whole sequence, and the last has no match. */

#include "tile.clh"

#include "team.clh"

typedef struct format_memory {
    u16 token_starts[256]; /* a round's tokens, of three bytes or more, and then a place that none
                              has */
} format_memory;

#include "byte_tokens.clh"

typedef struct lz4_token {
    sequence meaning;
    u32 end; /* past the tile's if it is cut short */
} lz4_token;

FUNCTION u32 begin_tile(LOCAL format_memory *memory, packed_tile tile, u32 plain_size)
{
    return tile.size > 0 && (plain_size > 0 || tile.bytes[0] == 0) ? 0 : tile.size + 1;
}

FUNCTION u32 guess_token_size(LOCAL const format_memory *memory, u32 first, u32 second)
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

FUNCTION lz4_token read_token(packed_tile tile, u32 at)
{
    const u32 lengths = tile.bytes[at];
    lz4_token token = {{0}, at + 1};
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

FUNCTION u32 list_tokens(LOCAL round_memory *memory, u32 starts)
{
    LOCAL u16 *const listed = memory->format.token_starts;
    u32 count;
    u32 index = team_scan(&memory->team, count_ones(starts), &count);
    for (; starts != 0; starts &= starts - 1)
        listed[index++] = local_id() * STRETCH_SIZE + trailing_zeros(starts);
    if (local_id() == 0)
        listed[count] = 0;
    team_sync();
    return count;
}

/* The lanes read the tokens a row at a time. */
FUNCTION u32 queue_tokens(LOCAL round_memory *memory, packed_tile tile, u32 start, u32 starts,
                          tile_output *output)
{
    const u32 count = list_tokens(memory, starts);
    u32 index = local_id();
    u32 breaks;
    lz4_token mine;
    do {
        LOCAL const u16 *const listed = memory->format.token_starts + min(index, count - 1);
        mine = read_token(tile, start + listed[0]);
        breaks = team_ballot(&memory->team, mine.end != start + listed[1]);
        if (breaks & lanes_below())
            mine.meaning.literal_count = mine.meaning.match_length = 0;
        const u32 match = queue_sequences(&memory->team, &memory->queue, output, mine.meaning);
        if (mine.meaning.match_length != 0 &&
            !may_match(match, mine.meaning.match_length, output->size))
            output->faults = 1;
        index += LANES;
    } while (breaks == 0);
    return team_shuffle(&memory->team, mine.end, trailing_zeros(breaks));
}
