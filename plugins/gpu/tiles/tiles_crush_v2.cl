/* Decodes crush v2. The tile's words lie in 32 columns, each holding whole tokens, so a team
 * decodes 32 tokens at once, a lane to a column, with no lane waiting for another. The tokens are
 * queued in order, and expand.clh turns them into bytes. */

#include "tile.clh"

#include "team.clh"

#define IS_GDEFLATE 0
#define QUEUE_TOKENS 256

#include "codes.clh"
#include "expand.clh"

typedef struct crush_memory {
    team_memory team;
    code_memory codes;
    u32 queue[QUEUE_ROOM];
    u16 starts[STARTS_ROOM];
} crush_memory;

/* One lane's column. A token is at most 31 bits, so it lies within `low` and `high`. */
typedef struct crush_column {
    tile_words words;
    u32 position; /* in bits */
    u32 low;
    u32 high;
    u32 coming; /* loaded a word early, to hide the wait */
} crush_column;

FUNCTION u32 column_word(tile_words words, u32 row)
{
    return word_at(words, row * LANES + local_id());
}

FUNCTION void advance(crush_column *self, u32 bits)
{
    const u32 row = self->position / WORD_BITS;
    self->position += bits;
    if (self->position / WORD_BITS != row) {
        self->low = self->high;
        self->high = self->coming;
        self->coming = column_word(self->words, row + 3);
    }
}

FUNCTION u32 queue_tokens(crush_column *self, LOCAL crush_memory *memory, bool *has_ended,
                          bool *is_bad)
{
    u32 count = 0;
    u32 faults = 0;
    u32 ends;
    do {
        const u32 bits = funnel_right(self->low, self->high, self->position % WORD_BITS);
        const huffman_item first = decode_item(&memory->codes, false, bits);
        const huffman_item second = decode_item(&memory->codes, true, bits >> first.bits);
        const bool is_match = first.entry & MEANS_LENGTH;
        memory->queue[count + local_id()] =
            is_match ? make_token(first.value + MIN_MATCH, second.value + 1)
                     : make_token(1, first.value);

        ends = team_ballot(&memory->team, first.entry & MEANS_END);
        if (!(ends & lanes_below())) {
            faults |= is_match ? second.entry : first.entry;
            advance(self, first.bits + (is_match ? second.bits : 0));
        }
        count += trailing_zeros(ends);
    } while (ends == 0 && count < QUEUE_TOKENS);
    *has_ended = ends != 0;
    /* A column has as many bits as the tile has words. */
    *is_bad = (faults & MEANS_INVALID) || self->position > self->words.count;
    return count;
}

KERNEL(LANES) decode_tiles(TILE_PARAMETERS)
{
    GROUP_SHARED crush_memory memory;
    OPEN_TILE_PARAMETERS;
    LOCAL u8 *const lengths = (LOCAL u8 *)memory.queue;
    list_fixed_lengths(lengths);
    team_sync();
    build_code(&memory.team, &memory.codes, ALPHABET_LITLEN, lengths, CRUSH_V2_SYMBOLS);
    build_code(&memory.team, &memory.codes, ALPHABET_DISTANCE, lengths + LITLEN_SYMBOLS,
               LAST_DISTANCE_SYMBOL + 1);

    const tile_entry entry = entries[group_id()];
    /* A stored tile is left to finish_tiles; here it is one with no bytes, whatever comes of that.
     */
    const u32 packed_size = entry.flags & ENTRY_STORED ? 0 : entry.packed_size;
    const tile_words words = words_of(packed + entry.packed_offset, packed_size);
    tile_output output = {plain + entry.plain_offset, entry.plain_size, 0};
    crush_column self = {words, 0, column_word(words, 0), column_word(words, 1),
                         column_word(words, 2)};
    advance(&self, local_id() == 0 ? BLOCK_HEADER_BITS : 0);
    bool has_ended;
    bool is_good;
    do {
        bool is_bad;
        const u32 count = queue_tokens(&self, &memory, &has_ended, &is_bad);
        is_good = expand_queue(&memory.team, &output, memory.queue, memory.starts, count, is_bad);
    } while (is_good && !has_ended);

    if (local_id() == 0) {
        is_good &= packed_size % ROW_SIZE == 0 &&
                   low_bits(word_at(words, 0), BLOCK_HEADER_BITS) >> 1 == BLOCK_FIXED;
        is_good = (is_good || packed_size == 0) && output.produced == output.size;
        verdicts[group_id()] = is_good ? VERDICT_GOOD : VERDICT_DAMAGED;
    }
}
