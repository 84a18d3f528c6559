/*
 * GDeflate: a team's lanes are the format's lanes, so one round decodes 32 steps at once.
 *
 * A match's distance arrives a round after its length. So each lane holds its token back for one
 * round, and the tokens enter the queue whole and in order.
 */

#include "tile.clh"

#include "team.clh"

#define IS_GDEFLATE 1
#define QUEUE_TOKENS 351
#define STAGE_WORDS 192 /* the longest set of code lengths needs 175 */

typedef struct team_bit_reader {
    u64 bits; /* this lane's buffer */
    u32 bit_count;
    u32 held;       /* the token of this lane's latest step, or 0; a match lacks its distance */
    u32 cursor;     /* the tile's next word */
    u32 staged;     /* the word at the start of the stage */
    bool is_ending; /* the end symbol has been read, and only distances remain */
} team_bit_reader;

#include "block_memory.clh"
#include "blocks.clh"

/* Ends a step of `count` bits in each lane; 0 in a lane that did not step. */
FUNCTION void consume(team_bit_reader *self, LOCAL block_memory *memory, u32 count)
{
    self->bits >>= count;
    self->bit_count -= count;
    const bool is_hungry = self->bit_count < WORD_BITS;
    const u32 hungry = team_ballot(&memory->team, is_hungry);
    if (is_hungry) {
        const u32 word = self->cursor - self->staged + count_ones(hungry & lanes_below());
        self->bits |= (u64)memory->stage[word] << self->bit_count;
        self->bit_count += WORD_BITS;
    }
    self->cursor += count_ones(hungry);
}

FUNCTION bool has_round_staged(const team_bit_reader *self)
{
    return self->cursor - self->staged <= STAGE_WORDS - LANES;
}

FUNCTION u32 restage(team_bit_reader *self)
{
    self->staged = self->cursor;
    return self->cursor;
}

FUNCTION bool is_overdrawn(const team_bit_reader *self, u32 packed_size)
{
    return self->cursor * WORD_SIZE > packed_size;
}

FUNCTION bool is_used_up(const team_bit_reader *self, u32 packed_size)
{
    return self->cursor * WORD_SIZE == packed_size;
}

FUNCTION bool read_header(team_bit_reader *self, LOCAL block_memory *memory, deflate_block *current)
{
    consume(self, memory, 0); /* at the tile's start, fills the empty buffers */
    const u32 bits = team_shuffle(&memory->team, (u32)self->bits, 0);
    current->header = low_bits(bits, BLOCK_HEADER_BITS);
    current->stored_left = low_bits(bits >> BLOCK_HEADER_BITS, STORED_LENGTH_BITS);
    current->counts = code_counts_of(bits >> BLOCK_HEADER_BITS);

    /* The two steps take less than a word, so they refill as one would. */
    const u32 type = current->header >> 1;
    const u32 count = BLOCK_HEADER_BITS + (type == BLOCK_STORED ? STORED_LENGTH_BITS : 0) +
                      (type == BLOCK_DYNAMIC ? CODE_COUNTS_BITS : 0);
    consume(self, memory, local_id() == 0 ? count : 0);
    return true;
}

FUNCTION u32 copy_stored(team_bit_reader *self, LOCAL block_memory *memory, tile_words words,
                         GLOBAL u8 *target, u32 count)
{
    u32 copied = 0;
    do {
        const bool has_byte = copied + local_id() < count;
        if (has_byte)
            target[copied + local_id()] = (u8)self->bits;
        consume(self, memory, has_byte ? 8 : 0);
        copied += LANES;
    } while (copied < count && has_round_staged(self));
    return min(copied, count);
}

FUNCTION u32 read_precode_length(team_bit_reader *self, LOCAL block_memory *memory, u32 count)
{
    const u32 bits = local_id() < count ? PRECODE_LENGTH_BITS : 0;
    const u32 length = low_bits((u32)self->bits, bits);
    consume(self, memory, bits);
    return length;
}

FUNCTION bool read_code_lengths(team_bit_reader *self, LOCAL block_memory *memory,
                                LOCAL u8 *lengths, u32 total)
{
    LOCAL team_memory *const team = &memory->team;
    bool is_bad = false;
    u32 filled = 0;
    u32 previous = 0;
    do {
        const huffman_item spelt = decode_item(&memory->codes, true, (u32)self->bits);
        const symbol_range range = precode_range(spelt.value);
        const u32 run = range.base + low_bits((u32)self->bits >> spelt.bits, range.extra_bits);
        u32 round_total;
        const u32 start = filled + team_scan(team, run, &round_total);

        /* A repeat takes the length of the nearest lane below that is not one. */
        const bool is_repeat = spelt.value == REPEAT_PREVIOUS;
        const u32 stating = team_ballot(team, !is_repeat) & (lanes_below() << 1 | 1);
        const u32 stated = team_shuffle(team, spelt.value < REPEAT_PREVIOUS ? spelt.value : 0,
                                        LANES - 1 - leading_zeros(stating));
        const u32 length = stating ? stated : previous;
        previous = team_shuffle(team, length, LANES - 1);

        const bool is_needed = start < total;
        is_bad |= is_needed && (start + run > total || (is_repeat && start == 0));
        for (u32 place = start; place < min(start + run, total); place++)
            lengths[place] = length;
        consume(self, memory, is_needed ? spelt.bits + range.extra_bits : 0);
        filled += round_total;
    } while (filled < total);
    return !team_any(team, is_bad);
}

FUNCTION u32 queue_tokens(team_bit_reader *self, LOCAL block_memory *memory, bool *has_ended,
                          bool *is_bad)
{
    LOCAL team_memory *const team = &memory->team;
    u32 count = 0;
    u32 all_entries = 0;
    u32 all_values = 0;
    do {
        const bool is_pending = self->held > make_token(1, TOKEN_FIELD_MAX);
        const huffman_item next = decode_item(&memory->codes, is_pending, (u32)self->bits);
        const u32 value = next.value + (is_pending ? 1 : MIN_MATCH);

        const u32 holding = team_ballot(team, self->held != 0);
        const u32 place = count + count_ones(holding & lanes_below());
        const u32 token = self->held | (is_pending ? value : 0);
        if (self->held != 0)
            memory->queue[place] = token;
        count += count_ones(holding);

        const u32 ends = team_ballot(team, next.entry & MEANS_END);
        const bool is_open = !self->is_ending & !(ends & lanes_below());
        const bool is_reading = is_pending | is_open;
        const u32 opened =
            next.entry & MEANS_LENGTH ? make_token(value, 0) : make_token(1, next.value);
        self->held = is_open & !is_pending & !(next.entry & MEANS_END) ? opened : 0;
        all_entries |= is_reading ? next.entry : 0;
        all_values |= is_reading ? value : 0;
        consume(self, memory, is_reading ? next.bits : 0);
        *has_ended = self->is_ending;
        self->is_ending = !self->is_ending & (ends != 0);
    } while (!*has_ended && count <= QUEUE_TOKENS - LANES && has_round_staged(self));
    /* No tile is large enough for a length or distance that does not fit a token. */
    *is_bad = (all_entries & MEANS_INVALID) || all_values > TOKEN_FIELD_MAX;
    return count;
}
