/*
 * DEFLATE: one serial bit stream, decoded by 32 lanes at once.
 *
 * Each lane takes a stretch of a few hundred bits and guesses that a token starts at its first. A
 * wrong guess decodes nonsense, but within a few tokens it nearly always falls into step with the
 * true ones, so it ends at the right place. Each lane then starts again from where the lane before
 * it ended, until nothing moves. Lane 0 is right from the start, so by induction all are; that
 * takes about three passes on real data, and 32 at worst. A last pass queues the tokens.
 */

#include "tile.clh"

#include "team.clh"

#define IS_GDEFLATE 0
#define QUEUE_TOKENS 895
#define STAGE_WORDS 320

enum {
    /* An odd number of words, so that the lanes read from different banks. */
    LONGEST_STRETCH = 9 * WORD_BITS,
    SHORTEST_STRETCH = 24,
    /* So that codes all of 2, 4, 6 or 8 bits, which never fall into step, start in step. */
    STRETCH_UNIT = 24,
};

typedef struct team_bit_reader {
    u32 position;   /* in bits, from the start of the stage */
    u32 staged;     /* the word at the start of the stage */
    u32 shortening; /* how far below LONGEST_STRETCH the next stretches are */
} team_bit_reader;

#include "blocks.clh"

/* PoCL 5 cannot compile the walk over blocks if only some kinds of turn hold a barrier. */
#define meet_for_compiler() team_sync()

FUNCTION u32 peek(LOCAL const block_memory *memory, u32 position)
{
    LOCAL const u32 *const word = &memory->stage[position / WORD_BITS];
    return funnel_right(word[0], word[1], position % WORD_BITS);
}

FUNCTION u32 bytes_begun(const team_bit_reader *self)
{
    return self->staged * WORD_SIZE + (self->position + 7) / 8;
}

FUNCTION u32 restage(team_bit_reader *self)
{
    self->staged += self->position / WORD_BITS;
    self->position %= WORD_BITS;
    return self->staged;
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

typedef struct lane_stretch {
    u32 end; /* where the next token starts */
    u32 count;
    bool has_ended; /* it stopped at the block's end */
} lane_stretch;

/* Decodes the tokens that start from `position` up to `limit`, into `tokens` if `is_queued`. */
FUNCTION lane_stretch walk(LOCAL const block_memory *memory, u32 position, u32 limit,
                           bool is_queued, LOCAL u32 *tokens)
{
    lane_stretch walked = {position, 0, false};
    while (walked.end < limit) {
        const huffman_item first = decode_item(&memory->codes, false, peek(memory, walked.end));
        walked.end += first.bits;
        if (first.entry & MEANS_END) {
            walked.has_ended = true;
            break;
        }
        u32 token = make_token(1, first.value);
        if (first.entry & MEANS_LENGTH) {
            const huffman_item second = decode_item(&memory->codes, true, peek(memory, walked.end));
            walked.end += second.bits;
            token = make_token(first.value + MIN_MATCH, second.value + 1);
        }
        if (is_queued)
            tokens[walked.count] = token;
        walked.count++;
    }
    return walked;
}

/* Sizes the next stretches so that their tokens will about fill the queue. */
FUNCTION void fit_stretches(team_bit_reader *self, u32 bits, u32 count)
{
    const u32 wanted = bits * (QUEUE_TOKENS * 15 / 16 / LANES) / max(count, 1u);
    const u32 size = min(max(wanted, (u32)SHORTEST_STRETCH), (u32)LONGEST_STRETCH);
    self->shortening = LONGEST_STRETCH - size / STRETCH_UNIT * STRETCH_UNIT;
}

FUNCTION u32 queue_tokens(team_bit_reader *self, LOCAL block_memory *memory, bool *has_ended,
                          bool *is_bad)
{
    LOCAL team_memory *const team = &memory->team;
    const u32 size = LONGEST_STRETCH - self->shortening;
    u32 start = self->position + local_id() * size;
    const u32 limit = start + size;

    lane_stretch mine = {0, 0, false};
    bool has_moved = true;
    u32 in_block; /* the lanes up to the first that meets the block's end */
    do {
        if (has_moved)
            mine = walk(memory, start, limit, false, memory->queue);
        const u32 ends = team_ballot(team, mine.has_ended);
        in_block = ends ^ (ends - 1);
        const u32 handed = team_shuffle(team, mine.has_ended ? limit : mine.end, local_id() - 1);
        has_moved = local_id() != 0 && handed != start;
        start = has_moved ? handed : start;
    } while (team_ballot(team, has_moved) & in_block);

    u32 total;
    const u32 before = team_scan(team, mine.count, &total);
    const u32 taken = team_ballot(team, before + mine.count <= QUEUE_TOKENS) & in_block;
    if (taken >> local_id() & 1)
        walk(memory, start, limit, true, memory->queue + before);

    const u32 last = count_ones(taken) - 1;
    const u32 count = team_shuffle(team, before + mine.count, last);
    const u32 end = team_shuffle(team, mine.end, last);
    *has_ended = team_shuffle(team, (u32)mine.has_ended, last);
    if (!*has_ended)
        fit_stretches(self, end - self->position, count);
    self->position = end;
    return count;
}
