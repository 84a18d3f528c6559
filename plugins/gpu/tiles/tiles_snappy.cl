/* Decodes Snappy's raw format. A token is either literals or a match, so it is one part, and each
 * lane knows how many parts its stretch has before it reads them. */

#include "tile.clh"

#include "team.clh"

/* What each tag says. */
typedef struct format_memory {
    u8 sizes[256]; /* of the token, or a guess if a count of literals follows the tag */
    u16 meanings[256];
} format_memory;

#include "byte_tokens.clh"

enum {
    /* A meaning is how many bits of a field follow the tag, then a length, then the high bits of a
     * distance. For literals, the field adds to the length. */
    MEANING_LENGTH_SHIFT = 6,
    MEANING_DISTANCE_SHIFT = 13,
    FIRST_LONG_TAG = SNAPPY_LONG_LITERALS << SNAPPY_KIND_BITS,
    MOST_STRETCH_TOKENS = (STRETCH_SIZE + 1) / 2,
};

FUNCTION void describe_tag(LOCAL format_memory *memory, u32 tag)
{
    const u32 kind = low_bits(tag, SNAPPY_KIND_BITS);
    const u32 value = tag >> SNAPPY_KIND_BITS;
    u32 field_size = kind == SNAPPY_FAR_COPY ? WORD_SIZE : kind;
    u32 length = kind == SNAPPY_NEAR_COPY ? SNAPPY_MIN_NEAR_COPY + value % 8 : value + 1;
    if (kind == SNAPPY_LITERALS && value >= SNAPPY_LONG_LITERALS) {
        field_size = value - SNAPPY_LONG_LITERALS + 1;
        length = 1;
    }
    /* A wrong guess passes the stretch, so that only a lane's last token needs checking. */
    const u32 guessed_count = field_size > 1 ? (u32)STRETCH_SIZE : length;
    memory->sizes[tag] = 1 + field_size + (kind == SNAPPY_LITERALS ? guessed_count : 0);
    memory->meanings[tag] = 8 * field_size | length << MEANING_LENGTH_SHIFT |
                            (kind == SNAPPY_NEAR_COPY ? value / 8 : 0) << MEANING_DISTANCE_SHIFT;
}

FUNCTION u32 begin_tile(LOCAL format_memory *memory, packed_tile tile, u32 plain_size)
{
    for (u32 tag = local_id(); tag < 256; tag += LANES)
        describe_tag(memory, tag);
    u64 size = 0;
    for (u32 at = 0; at < min(tile.size, (u32)SNAPPY_MAX_SIZE_BYTES); at++) {
        size |= (u64)(tile.bytes[at] & 0x7f) << 7 * at;
        if (tile.bytes[at] < 0x80)
            return size == plain_size ? at + 1 : tile.size + 1;
    }
    return tile.size + 1;
}

FUNCTION u32 guess_token_size(LOCAL const format_memory *memory, u32 first, u32 second)
{
    return memory->sizes[first] + (first == FIRST_LONG_TAG ? second : 0);
}

typedef struct snappy_token {
    u32 length;
    u32 origin; /* a distance, or the complement of where the literals are */
} snappy_token;

FUNCTION snappy_token read_token(LOCAL const format_memory *memory, tile_words words, u32 at)
{
    const u32 place = at + words.shift / 8;
    const u32 low = words.aligned[place / WORD_SIZE];
    const u32 high = words.aligned[place / WORD_SIZE + 1];
    const u32 tag = (u8)funnel_right(low, high, 8 * place % WORD_BITS);
    const u32 meaning = memory->meanings[tag];
    const u32 field_bits = low_bits(meaning, MEANING_LENGTH_SHIFT);
    const u32 next_bytes = (u32)(((u64)high << WORD_BITS | low) >> (8 * place % WORD_BITS + 8));
    const u32 field = min(next_bytes & (bit_or_zero(field_bits) - 1), (u32)MAX_PLAIN_SIZE);
    const bool is_copy = low_bits(tag, SNAPPY_KIND_BITS) != SNAPPY_LITERALS;
    const snappy_token token = {
        low_bits(meaning >> MEANING_LENGTH_SHIFT, MEANING_DISTANCE_SHIFT - MEANING_LENGTH_SHIFT) +
            (is_copy ? 0 : field),
        is_copy ? field + (meaning >> MEANING_DISTANCE_SHIFT << 8) : ~(at + 1 + field_bits / 8)};
    return token;
}

FUNCTION u32 queue_tokens(LOCAL round_memory *memory, packed_tile tile, u32 start, u32 starts,
                          tile_output *output)
{
    const tile_words words = words_of(tile.bytes, tile.size);
    /* A lane with no tokens reads the round's first, to no effect. */
    const u32 stretch = start + (starts ? local_id() * STRETCH_SIZE : 0);
    const u32 last = stretch + WORD_BITS - 1 - leading_zeros(starts | 1);
    const u32 tag = tile.bytes[last];
    const u32 guess = last + guess_token_size(&memory->format, tag, tile.bytes[last + 1]);
    const snappy_token ending = read_token(&memory->format, words, last);
    const u32 end = (i32)ending.origin < 0 ? ~ending.origin + ending.length : guess;
    const u32 breaks = team_ballot(&memory->team, starts != 0 && end != guess);
    starts = breaks & lanes_below() ? 0 : starts;

    /* The loops are unrolled, so that the tokens stay in registers and their loads overlap. Only a
     * lane's last can be too long to keep its length, and no part's start depends on that. */
    const u32 count = count_ones(starts);
    u32 kept[MOST_STRETCH_TOKENS];
    u32 length = 0;
#pragma unroll
    for (u32 index = 0; index < MOST_STRETCH_TOKENS; index++) {
        const u32 lowest = starts & -starts;
        const snappy_token token = read_token(
            &memory->format, words, stretch + (WORD_BITS - 1) - leading_zeros(lowest | 1));
        kept[index] = token.origin << 8 | (u8)token.length;
        length += lowest ? token.length : 0;
        starts -= lowest;
    }
    part_place place = reserve_parts(&memory->team, output, count, length);
#pragma unroll
    for (u32 index = 0; index < MOST_STRETCH_TOKENS; index++, place.index++) {
        const i32 origin = (i32)kept[index] >> 8;
        if (index < count)
            queue_part(&memory->queue, output, place, origin >= 0, origin >= 0 ? origin : ~origin);
        place.start += (u8)kept[index];
    }
    const u32 readers = team_ballot(&memory->team, count != 0);
    return team_shuffle(&memory->team, end, WORD_BITS - 1 - leading_zeros(readers));
}
