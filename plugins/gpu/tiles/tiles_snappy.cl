/* Decodes Snappy's raw format. A token is either literals or a match. */

#include "tile.clh"

#include "team.clh"

#include "byte_tokens.clh"

/* For each kind of copy, four bits with the size of its token. */
#define COPY_SIZES 0x5320u

FUNCTION u32 read_preamble(packed_tile tile, u32 plain_size)
{
    u64 size = 0;
    for (u32 at = 0; at < min(tile.size, (u32)SNAPPY_MAX_SIZE_BYTES); at++) {
        size |= (u64)(tile.bytes[at] & 0x7f) << 7 * at;
        if (tile.bytes[at] < 0x80)
            return size == plain_size ? at + 1 : tile.size + 1;
    }
    return tile.size + 1;
}

FUNCTION u32 guess_token_size(u32 first, u32 second)
{
    const u32 kind = low_bits(first, SNAPPY_KIND_BITS);
    const u32 value = first >> SNAPPY_KIND_BITS;
    const u32 with_literals = value == SNAPPY_LONG_LITERALS ? second + 3 : value + 2;
    return kind == SNAPPY_LITERALS ? with_literals : COPY_SIZES >> 4 * kind & 15;
}

FUNCTION byte_token read_token(packed_tile tile, u32 at)
{
    const tile_words words = words_of(tile.bytes + at, 0);
    const u32 low = words.aligned[0];
    const u32 high = words.aligned[1];
    const u32 tag = low >> words.shift;
    const u32 kind = low_bits(tag, SNAPPY_KIND_BITS);
    const u32 value = (tag & 0xff) >> SNAPPY_KIND_BITS;
    const bool is_copy = kind != SNAPPY_LITERALS;

    const u32 header_size =
        is_copy ? COPY_SIZES >> 4 * kind & 15
                : max(value + 2, (u32)SNAPPY_LONG_LITERALS + 1) - SNAPPY_LONG_LITERALS;
    const u32 next_bytes = (u32)(((u64)high << WORD_BITS | low) >> (words.shift + 8));
    const u32 field = next_bytes & (bit_or_zero(8 * (header_size - 1)) - 1);

    byte_token token = {{at + header_size, 0, value + 1, field}, at + header_size};
    if (kind == SNAPPY_NEAR_COPY) {
        token.meaning.match_length = SNAPPY_MIN_NEAR_COPY + value % 8;
        token.meaning.distance |= value / 8 << 8;
    } else if (!is_copy) {
        token.meaning.literal_count =
            1 + (header_size > 1 ? min(field, (u32)MAX_PLAIN_SIZE) : value);
        token.meaning.match_length = 0;
        token.end += token.meaning.literal_count;
    }
    return token;
}

FUNCTION bool may_match(u32 start, u32 length, u32 plain_size)
{
    return true;
}
