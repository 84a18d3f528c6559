/*
 * Decodes zstd frames, in four kernels that each give a frame as many threads as that stage can
 * use: one for its sequences, four for its literals, a team to turn both into bytes, and four for
 * its checksum. Each passes over the tiles that an earlier one has found damaged.
 */

#include "tile.clh"

#include "team.clh"

#include "sequences.clh"
#include "zstd_frame.clh"

#include "zstd_checksum.clh"
#include "zstd_literals.clh"
#include "zstd_sequences.clh"

enum {
    QUEUE_ROWS = QUEUE_PARTS / (2 * LANES),
};

/* What is left of a block. After its listed sequences comes one more, with the remaining literals.
 * A stored block is only that, and so is a run, whose one literal is followed by a match. */
typedef struct block_rest {
    GLOBAL const u8 *literals;
    u32 literal_count;
    u32 literals_used;
    u32 sequence_count; /* with the last */
    u32 run_length;
} block_rest;

FUNCTION block_rest open_block(const block_walk *walk, GLOBAL const u8 *listed_literals)
{
    block_rest rest = {walk->data + walk->sections.literals_at, walk->block.size, 0,
                       walk->sections.sequence_count + 1, 0};
    if (walk->block.type == ZSTD_COMPRESSED) {
        rest.literal_count = walk->sections.literal_count;
        if (walk->sections.literals_type != ZSTD_STORED)
            rest.literals = listed_literals;
    } else if (walk->block.type == ZSTD_RUN && walk->block.size > 0) {
        rest.literal_count = 1;
        rest.run_length = walk->block.size - 1;
    }
    return rest;
}

/* Gives each lane the next of the block's sequences, or an empty one. */
FUNCTION sequence take_row(LOCAL team_memory *team, block_rest *rest, u64 listed)
{
    sequence mine = {0, low_bits((u32)listed, LISTED_LENGTH_BITS),
                     low_bits((u32)(listed >> LISTED_LENGTH_BITS), LISTED_LENGTH_BITS),
                     (u32)(listed >> LISTED_DISTANCE_SHIFT)};
    u32 total;
    mine.literals_at = rest->literals_used + team_scan(team, mine.literal_count, &total);
    if (local_id() + 1 == rest->sequence_count) {
        mine.literal_count = rest->literal_count - mine.literals_at;
        mine.match_length = rest->run_length;
        mine.distance = 1;
    }
    rest->literals_used += total;
    rest->sequence_count -= min(rest->sequence_count, (u32)LANES);
    return mine;
}

KERNEL(LANES) write_frames(ZSTD_PARAMETERS)
{
    GROUP_SHARED team_memory team;
    GROUP_SHARED part_queue queue;
    GROUP_SHARED window_memory window;
    OPEN_TILE_PARAMETERS;
    const tile_entry entry = entries[group_id()];
    GLOBAL const u8 *next_literals = literals + scratch_offset(entries, entry);
    GLOBAL const u64 *next_sequences = sequences + scratch_offset(entries, entry) / ZSTD_MIN_MATCH;
    tile_output output = {plain + entry.plain_offset, entry.plain_size};
    zstd_header header;
    block_walk walk = start_walk(packed, entry, &header);
    block_rest rest = {0};

    bool is_good = verdicts[group_id()] == VERDICT_GOOD;
    while (is_good && (rest.sequence_count > 0 || !walk.block.is_last)) {
        if (rest.sequence_count == 0) {
            next_block(&walk);
            rest = open_block(&walk, next_literals);
            next_literals += walk.sections.literal_count;
        }
        const u32 count = min(rest.sequence_count - 1, (u32)QUEUE_ROWS * LANES);
        u64 rows[QUEUE_ROWS];
#pragma unroll
        for (u32 row = 0; row < QUEUE_ROWS; row++)
            rows[row] =
                row * LANES + local_id() < count ? next_sequences[row * LANES + local_id()] : 0;
        next_sequences += count;
#pragma unroll
        for (u32 row = 0; row < QUEUE_ROWS; row++)
            queue_sequences(&team, &queue, &output, take_row(&team, &rest, rows[row]));
        is_good = expand_sequences(&team, &queue, &window, &output, rest.literals);
    }
    team_sync();
    if (local_id() == 0 && !is_good)
        verdicts[group_id()] = VERDICT_DAMAGED;
}
