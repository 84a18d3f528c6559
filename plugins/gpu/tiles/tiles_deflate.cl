/* A tile of DEFLATE. This file reads its blocks' headers, and deflate_tokens.clh their tokens. */

#include "deflate_tokens.clh"

#include "blocks.clh"

/* PoCL 5 cannot compile the walk over blocks if only some kinds of turn hold a barrier. */
#define meet_for_compiler() team_sync()

FUNCTION u32 bytes_begun(const team_bit_reader *self)
{
    return self->staged * WORD_SIZE + (self->position + 7) / 8;
}

FUNCTION bool is_overdrawn(const team_bit_reader *self, u32 packed_size)
{
    return bytes_begun(self) > packed_size;
}

FUNCTION bool is_used_up(const team_bit_reader *self, u32 packed_size)
{
    return bytes_begun(self) == packed_size;
}

FUNCTION bool read_header(team_bit_reader *self, LOCAL block_memory *memory, deflate_block *current)
{
    const u32 bits = peek(memory, self->position);
    current->header = low_bits(bits, BLOCK_HEADER_BITS);
    current->counts = code_counts_of(bits >> BLOCK_HEADER_BITS);
    const u32 type = current->header >> 1;
    self->position += BLOCK_HEADER_BITS + (type == BLOCK_DYNAMIC ? CODE_COUNTS_BITS : 0);
    if (type != BLOCK_STORED)
        return true;

    self->position = (self->position + 7) / 8 * 8;
    const u32 lengths = peek(memory, self->position);
    self->position += 2 * STORED_LENGTH_BITS;
    current->stored_left = low_bits(lengths, STORED_LENGTH_BITS);
    return current->stored_left == ~lengths >> STORED_LENGTH_BITS;
}

FUNCTION u32 copy_stored(team_bit_reader *self, LOCAL block_memory *memory, tile_words words,
                         GLOBAL u8 *target, u32 count)
{
    const u32 start = bytes_begun(self);
    GLOBAL const u8 *const source = (GLOBAL const u8 *)words.aligned + words.shift / 8 + start;
    const u32 present = min(count, words.count * WORD_SIZE - start);
#pragma unroll 8
    for (u32 index = local_id(); index < present; index += LANES)
        target[index] = source[index];
    meet_for_compiler();
    self->position += 8 * count;
    return count;
}

FUNCTION u32 read_precode_length(team_bit_reader *self, LOCAL block_memory *memory, u32 count)
{
    const u32 bits = peek(memory, self->position + local_id() * PRECODE_LENGTH_BITS);
    meet_for_compiler();
    self->position += count * PRECODE_LENGTH_BITS;
    return local_id() < count ? low_bits(bits, PRECODE_LENGTH_BITS) : 0;
}

/* Every lane reads every item. */
FUNCTION bool read_code_lengths(team_bit_reader *self, LOCAL block_memory *memory,
                                LOCAL u8 *lengths, u32 total)
{
    bool is_bad = false;
    u32 length = 0;
    u32 filled = 0;
    while (filled < total) {
        const u32 bits = peek(memory, self->position);
        const huffman_item spelt = decode_item(&memory->codes, true, bits);
        const symbol_range range = precode_range(spelt.value);
        const u32 run = range.base + low_bits(bits >> spelt.bits, range.extra_bits);
        self->position += spelt.bits + range.extra_bits;
        if (spelt.value == REPEAT_PREVIOUS)
            is_bad |= filled == 0;
        else
            length = spelt.value < REPEAT_PREVIOUS ? spelt.value : 0;
        for (u32 index = local_id(); index < run; index += LANES)
            lengths[filled + index] = length;
        filled += run;
    }
    meet_for_compiler();
    return !is_bad && (filled == total || REPEAT_MAY_OVERRUN);
}

FUNCTION u32 queue_tokens(team_bit_reader *self, LOCAL block_memory *memory, bool *has_ended,
                          bool *is_bad)
{
    const token_bounds whole_block = {NO_STOP, false};
    return queue_stretches(self, memory, whole_block, has_ended);
}
