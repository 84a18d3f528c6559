/*
 * Searches for any number of rules with the automaton of automaton.h. It takes one table look-up
 * for each byte, whatever the rules, and every segment of the text has a thread of its own.
 *
 * Once the longest pattern at every offset is known, the matches are a chain: each leads to the
 * offset after it. A thread cannot follow the chain through its own segment until it knows where
 * the chain comes in. So each segment first works out, for every possible entry, where the chain
 * would leave it. These exit tables compose, and a tree of them gives every segment its entry.
 */
#include "gpu/scan.clh"
#include "steps.clh"
#include "tally.clh"

/* The bytes that the occurrence at an offset takes. By characters, that may be more than its
 * pattern, so a length that does not fit in the step is in `lengths`. Otherwise that is NULL. */
FUNCTION u32 length_of(u32 step, u32 offset, GLOBAL const u32x4 *findings,
                       GLOBAL const u32 *lengths)
{
    if (STEP_LENGTH(step) < STEP_LONG)
        return STEP_LENGTH(step);
    return lengths ? lengths[offset] : findings[STEP_STATE(step)].y;
}

/* Stores the step at every offset, or 0 where no match may begin. */
KERNEL(PIECE_GROUP)
run_automaton(replace_piece p, SPAN(const u32x4, text), GLOBAL const u16 *classes, u32 class_count,
              u32 dense_count, GLOBAL const u32 *RESTRICT rows,
              GLOBAL const automaton_state *RESTRICT states, GLOBAL u32x4 *RESTRICT steps)
{
    GROUP_SHARED u16 class_of[256];
    OPEN_SPAN(text);
    for (u32 byte = local_id(); byte < 256; byte += PIECE_GROUP)
        class_of[byte] = classes[byte];
    group_barrier();
    const u32 segment = group_id() * PIECE_GROUP + local_id();
    if (segment >= p.segments)
        return;

    const u32 begin = segment * p.segment;
    const u32 end = begin + p.segment;
    u32 step = 0;
    for (u32 base = walk_start(p, end); base > begin;) {
        base -= VECTOR_BYTES;
        const u32x4 vector = base < p.end ? text[base / VECTOR_BYTES] : make_u32x4(0, 0, 0, 0);
        const u32 words[4] = {vector.x, vector.y, vector.z, vector.w};
        const u32 is_text = bits_from(base, p.begin) & ~bits_from(base, p.end);
        const u32 may_match = bits_from(base, p.first) & ~bits_from(base, p.stop);
        u32 found[VECTOR_BYTES];
#pragma unroll
        for (i32 i = VECTOR_BYTES - 1; i >= 0; i--) {
            if (is_text >> i & 1)
                step = take_step(STEP_STATE(step), class_of[words[i / 4] >> 8 * (i % 4) & 0xff],
                                 class_count, dense_count, rows, states);
            found[i] = may_match >> i & 1 ? step : 0;
        }
        if (base < end)
            store_steps(p, base, found, steps);
    }
}

/* Working backwards, an offset has the exit of the offset that it leads to. The table is a ring of
 * the latest, and so ends up holding the segment's first. */
KERNEL(PIECE_GROUP)
find_exits(replace_piece p, GLOBAL const u32 *RESTRICT steps, GLOBAL const u32x4 *RESTRICT findings,
           GLOBAL const u32 *lengths, GLOBAL u32 *exits)
{
    lengths = p.is_by_characters ? lengths : 0;
    const u32 segment = group_id() * PIECE_GROUP + local_id();
    if (segment >= p.segments)
        return;
    GLOBAL u32 *const ring = exits + segment * p.exit_width;
    const u32 mask = p.exit_width - 1;
    u32 exit = 0;
    u32 alike = 0;
    for (u32 at = p.segment; at-- > 0 && alike < p.longest_pattern;) {
        const u32 offset = segment * p.segment + at;
        const u32 step = steps[step_index(p, offset)];
        const u32 next = at + max(length_of(step, offset, findings, lengths), 1u);
        const u32 found = next >= p.segment ? next - p.segment
                          : next == at + 1  ? exit
                                            : ring[next & mask];
        alike = found == exit ? alike + 1 : 1;
        exit = found;
        ring[at & mask] = exit;
    }
    /* No chain can jump a pattern's length of offsets that agree, which in real text comes soon. */
    if (alike == p.longest_pattern)
        for (u32 entry = 0; entry < p.exit_width; entry++)
            ring[entry] = exit;
}

/* A thread for each entry of each joined table. */
KERNEL(PIECE_GROUP)
join_exits(replace_piece p, u32 count, SPAN(const u32, exits), SPAN(u32, joined))
{
    OPEN_SPAN(exits);
    OPEN_SPAN(joined);
    const u32 thread = group_id() * PIECE_GROUP + local_id();
    const u32 first = thread / p.exit_width * EXIT_FAN;
    u32 offset = thread % p.exit_width;
    if (first >= count || offset >= p.longest_pattern)
        return;
    for (u32 table = first; table < min(first + EXIT_FAN, count); table++)
        offset = exits[table * p.exit_width + offset];
    joined[thread] = offset;
}

/* A thread for each joined table. A table's entry takes the place of its first word. */
KERNEL(PIECE_GROUP)
find_entries(replace_piece p, u32 count, SPAN(u32, exits), SPAN(const u32, joined))
{
    OPEN_SPAN(exits);
    OPEN_SPAN(joined);
    const u32 thread = group_id() * PIECE_GROUP + local_id();
    const u32 first = thread * EXIT_FAN;
    if (first >= count)
        return;
    u32 offset = thread == 0 ? 0 : joined[thread * p.exit_width];
    for (u32 table = first; table < min(first + EXIT_FAN, count); table++) {
        const u32 entry = offset;
        offset = exits[table * p.exit_width + entry];
        exits[table * p.exit_width] = entry;
    }
}

typedef struct automaton_cursor {
    match_tally taken;
    u32 covered;
    u64 gain;
    GLOBAL u32 *counts; /* by rule, or NULL */
} automaton_cursor;

/* Returns the matches among the 32 offsets from `base`, whose first steps are at `steps`. */
FUNCTION u32 follow_word(automaton_cursor *w, u32 base, GLOBAL const u32x4 *steps,
                         GLOBAL const u32x4 *findings, GLOBAL const u32 *lengths)
{
    u32 word = 0;
#pragma unroll
    for (u32 bit = 0; bit < WORD_BITS; bit += 4) {
        const u32x4 vector = steps[bit / 4 * INTERLEAVED_SEGMENTS];
        const u32 four[4] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
        for (u32 i = 0; i < 4; i++) {
            if (base + bit + i >= w->covered && STEP_LENGTH(four[i]) != 0) {
                const u32x4 finding = findings[STEP_STATE(four[i])];
                const u32 length = length_of(four[i], base + bit + i, findings, lengths);
                word |= 1u << (bit + i);
                tally_match(&w->taken, base + bit + i, length);
                w->covered = w->taken.last_end;
                w->gain += (u64)finding.w - length;
                if (w->counts)
                    atomic_add(&w->counts[finding.x], 1u);
            }
        }
    }
    return word;
}

/* `counts` has `copies` arrays of rule_count, so that groups seldom meet at one counter. */
KERNEL(PIECE_GROUP)
follow_chain(replace_piece p, GLOBAL const u32x4 *RESTRICT steps,
             GLOBAL const u32x4 *RESTRICT findings, GLOBAL const u32 *lengths,
             GLOBAL const u32 *exits, GLOBAL u32 *RESTRICT matches, SPAN(u64, sums),
             SPAN(u32, notes), GLOBAL u32 *counts, u32 rule_count, u32 copies)
{
    GROUP_SHARED u32 ours[NOTE_LAST_END + 1];
    OPEN_SPAN(sums);
    OPEN_SPAN(notes);
    lengths = p.is_by_characters ? lengths : 0;
    const u32 segment = group_id() * PIECE_GROUP + local_id();
    automaton_cursor w = {
        {0, 0, 0}, 0, 0, copies > 0 ? counts + group_id() % copies * rule_count : 0};
    if (segment < p.segments) {
        const u32 first = segment * (p.segment / BLOCK_BYTES);
        w.covered = segment * p.segment + exits[segment * p.exit_width];
        for (u32 block = first; block < min(first + p.segment / BLOCK_BYTES, p.blocks); block++) {
            w.gain = 0;
            for (u32 word = block * BLOCK_WORDS; word < (block + 1) * BLOCK_WORDS; word++)
                matches[word] =
                    follow_word(&w, word * WORD_BITS, steps + step_index(p, word * WORD_BITS) / 4,
                                findings, lengths);
            sums[block] = w.gain;
            note_overhang(&w.taken, block, p, notes);
        }
    }
    note_tally(&w.taken, ours, notes);
}

KERNEL(PIECE_GROUP)
add_counts(GLOBAL const u32 *counts, u32 rule_count, u32 copies, GLOBAL u64 *totals)
{
    const u32 rule = group_id() * PIECE_GROUP + local_id();
    if (rule >= rule_count)
        return;
    u32 sum = 0;
    for (u32 copy = 0; copy < copies; copy++)
        sum += counts[copy * rule_count + rule];
    totals[rule] += sum;
}

typedef struct match_list {
    LOCAL const u16 *offsets;
    LOCAL const u32 *places;
    LOCAL const u32 *states;
    GLOBAL const u32x4 *findings;
} match_list;

#include "write.clh"

FUNCTION u32 match_place(const match_list *list, const output_tile *t, u32 index)
{
    return list->places[index];
}

FUNCTION u32 match_replacement(const match_list *list, const output_tile *t, u32 index, u32 *length)
{
    const u32x4 finding = list->findings[list->states[index]];
    *length = finding.w;
    return finding.z;
}

KERNEL(PIECE_GROUP)
write_set(replace_piece p, u32 consumed, u32 output_begin, SPAN(const u32, text),
          SPAN(const u32, table), GLOBAL const u32 *matches, SPAN(const u64, sums),
          SPAN(const u32, notes), SPAN(u8, output), GLOBAL const u32 *RESTRICT steps,
          GLOBAL const u32x4 *RESTRICT findings, GLOBAL const u32 *lengths)
{
    GROUP_SHARED u16 offsets[TILE_BYTES];
    GROUP_SHARED u32 places[TILE_BYTES];
    GROUP_SHARED u32 states[TILE_BYTES];
    GROUP_SHARED u32 space[SCAN_SPACE(PIECE_GROUP)];
    OPEN_SPAN(text);
    OPEN_SPAN(table);
    OPEN_SPAN(sums);
    OPEN_SPAN(notes);
    OPEN_SPAN(output);
    lengths = p.is_by_characters ? lengths : 0;
    const u32 word = matches[group_id() * PIECE_GROUP + local_id()];
    output_tile t = open_tile(p, consumed, output_begin, sums, notes);
    const match_list list = {offsets, places, states, findings};
    const u32 first = group_scan_u32(count_ones(word), space, PIECE_GROUP, &t.matches);
    const u32 end = first + count_ones(word);
    list_matches(word, first, offsets);
    group_barrier();

    /* `places` holds each match's gain until those are summed. */
    for (u32 index = local_id(); index < t.matches; index += PIECE_GROUP) {
        const u32 offset = t.base + offsets[index];
        const u32 step = steps[step_index(p, offset)];
        states[index] = STEP_STATE(step);
        places[index] = findings[STEP_STATE(step)].w - length_of(step, offset, findings, lengths);
    }
    group_barrier();
    u32 gain = 0;
    for (u32 index = first; index < end; index++)
        gain += places[index];
    u32 total;
    gain = group_scan_u32(gain, space, PIECE_GROUP, &total);
    for (u32 index = first; index < end; index++) {
        const u32 own = places[index];
        places[index] = t.base + offsets[index] - t.text_begin + gain;
        gain += own;
    }
    group_barrier();
    write_tile(&list, &t, text, table, output);
}
