/* The two passes over a stream's tokens: one measures guesses, and one decodes what proved true. */

#define IS_STREAM 1

#include "inflate_layout.h"

#include "deflate_tokens.clh"

/* The lengths are valid. */
FUNCTION void build_codes(LOCAL block_memory *memory, GLOBAL const u8 *code_sets, u32 codes)
{
    GLOBAL const u32 *const lengths = (GLOBAL const u32 *)(code_sets + codes * CODE_SET_SIZE);
    team_sync();
    for (u32 word = local_id(); word < CODE_SET_SIZE / WORD_SIZE; word += LANES)
        memory->queue[word] = lengths[word];
    team_sync();
    build_code(&memory->team, &memory->codes, ALPHABET_LITLEN, (LOCAL u8 *)memory->queue,
               LITLEN_SYMBOLS);
    build_code(&memory->team, &memory->codes, ALPHABET_DISTANCE,
               (LOCAL u8 *)memory->queue + LITLEN_SYMBOLS, DISTANCE_SYMBOLS);
}

FUNCTION u32 bit_of(const team_bit_reader *self)
{
    return self->staged * WORD_BITS + self->position;
}

FUNCTION token_bounds bounds_of(const team_bit_reader *self, u32 stop_bit, u32 codes)
{
    const token_bounds bounds = {stop_bit - self->staged * WORD_BITS, codes == FIXED_CODES};
    return bounds;
}

/* Every lane walks the same tokens. They start as nonsense, so an end symbol means nothing. */
FUNCTION void run_up(team_bit_reader *self, LOCAL block_memory *memory, token_bounds bounds)
{
    while (self->position < bounds.stop)
        self->position =
            walk(memory, self->position, bounds.stop, bounds.is_fixed, false, memory->queue).end;
}

KERNEL(LANES)
measure_probes(SPAN(const u8, packed), u32 size, GLOBAL const u8 *code_sets,
               GLOBAL const token_probe *probes, GLOBAL probe_result *results)
{
    GROUP_SHARED block_memory memory;
    GROUP_SHARED u32 furthest;
    OPEN_SPAN(packed);
    const tile_words words = words_of(packed, size);
    const token_probe probe = probes[group_id()];
    if (local_id() == 0)
        furthest = 0;
    build_codes(&memory, code_sets, probe.codes);
    team_bit_reader self = {probe.bit - probe.run_up};
    stage_words(&memory, words, restage(&self));
    run_up(&self, &memory, bounds_of(&self, probe.bit, probe.codes));

    probe_result result = {bit_of(&self)};
    i32 reach = 0;
    do {
        stage_words(&memory, words, restage(&self));
        const u32 stop_bit = max(probe.limit, bit_of(&self));
        const lane_share mine =
            share_tokens(&self, &memory, bounds_of(&self, stop_bit, probe.codes));
        const lane_stretch nothing = {0};
        const lane_stretch walked = mine.in_block >> local_id() & 1 ? mine.walked : nothing;
        u32 total;
        const u32 before = team_scan(&memory.team, walked.plain_size, &total);
        reach = max(reach, walked.reach - (i32)(result.plain_size + before));
        result.plain_size += total;
        result.flags |= team_or(&memory.team, walked.is_invalid * PROBE_IS_INVALID |
                                                  walked.has_ended * PROBE_ENDS_BLOCK |
                                                  walked.has_crossed * PROBE_HAS_CROSSED);
        self.position = team_shuffle(&memory.team, walked.end, count_ones(mine.in_block) - 1);
    } while (bit_of(&self) < probe.limit &&
             !(result.flags & (PROBE_IS_INVALID | PROBE_ENDS_BLOCK)));

    atomic_max(&furthest, (u32)reach);
    team_sync();
    result.end_bit = bit_of(&self);
    result.reach = furthest;
    if (local_id() == 0)
        results[group_id()] = result;
}

FUNCTION void copy_stored(tile_output *output, GLOBAL const u8 *source, u32 count)
{
#pragma unroll 8
    for (u32 index = local_id(); index < count; index += LANES)
        output->plain[output->produced + index] = source[index];
    output->produced += count;
}

/* Each turn builds codes, or decodes some of a run. The flat loop keeps PoCL's barriers simple. */
KERNEL(LANES)
decode_runs(SPAN(const u8, packed), u32 size, GLOBAL const u8 *code_sets,
            GLOBAL const token_run *runs, GLOBAL const run_tile *tiles, GLOBAL u16 *symbols)
{
    GROUP_SHARED block_memory memory;
    OPEN_SPAN(packed);
    const tile_words words = words_of(packed, size);
    const run_tile tile = tiles[group_id()];
    const run_tile next = tiles[group_id() + 1];
    tile_output output = {symbols + (tile.start - MARKER_COUNT),
                          MARKER_COUNT + next.start - tile.start, MARKER_COUNT};
    u32 built = NO_CODES;
    u32 index = tile.first_run;
    token_run run = runs[index];
    team_bit_reader self = {run.bit};
    do {
        bool has_ended = run.codes == NO_CODES;
        stage_words(&memory, words, restage(&self));
        if (has_ended) {
            copy_stored(&output, packed + run.bit / 8,
                        min(run.plain_size, output.size - output.produced));
            team_sync();
        } else if (run.codes != built) {
            build_codes(&memory, code_sets, run.codes);
            built = run.codes;
        } else {
            const token_bounds bounds = bounds_of(&self, run.end_bit, run.codes);
            const u32 count = queue_stretches(&self, &memory, bounds, &has_ended);
            expand_queue(&memory.team, &output, memory.queue, memory.starts, count, false);
        }
        if ((has_ended || bit_of(&self) >= run.end_bit) && ++index < next.first_run) {
            run = runs[index];
            self.staged = 0;
            self.position = run.bit;
        }
    } while (index < next.first_run);
}
