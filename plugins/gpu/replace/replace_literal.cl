/*
 * Searches for one rule directly, with no automaton.
 *
 * mark_occurrences compares the pattern's first bytes with 32 offsets at a time, and the rest only
 * where those agree. select_matches drops the occurrences that overlap a match: one that overlaps
 * no earlier occurrence is certainly a match, so each thread goes back to such an anchor and
 * decides from there. On ordinary text each byte is therefore read once, in aligned vectors.
 *
 * Both steps have an allowance of work. If a text exhausts it (endless near misses, long runs of
 * overlaps), they give up, and the driver measures the text with the automaton instead.
 */
#include "gpu/scan.clh"
#include "tally.clh"

#define PROBE_BYTES 4U
#define MOST_STEPS_BACK 128
#define NO_OFFSET 0xffffffffu

/* A bit for each byte of `word` that is zero. */
FUNCTION u32 zero_bytes(u32 word)
{
    const u32 tops = ~(((word & 0x7f7f7f7fu) + 0x7f7f7f7fu) | word) & 0x80808080u;
    return tops * 0x00204081u >> 28;
}

/* Which of the 32 offsets from `text` start with the pattern's first bytes. */
FUNCTION u32 probe(GLOBAL const u32x4 *text, GLOBAL const u8 *pattern, u32 length)
{
    const u32x4 low = text[0];
    const u32x4 high = text[1];
    const u32 words[9] = {low.x,  low.y,  low.z,
                          low.w,  high.x, high.y,
                          high.z, high.w, *(GLOBAL const u32 *)(text + 2)};
    u32 differences[8] = {0, 0, 0, 0, 0, 0, 0, 0};
#pragma unroll
    for (u32 k = 0; k < PROBE_BYTES; k++) {
        if (k < length) {
            const u32 wanted = pattern[k] * 0x01010101u;
#pragma unroll
            for (u32 i = 0; i < 8; i++)
                differences[i] |= funnel_right(words[i], words[i + 1], 8 * k) ^ wanted;
        }
    }
    u32 found = 0;
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        found |= zero_bytes(differences[i]) << 4 * i;
    return found;
}

/* Returns the candidates at which the rest of the pattern agrees too. */
FUNCTION u32 confirm(u32 candidates, GLOBAL const u8 *text, GLOBAL const u8 *pattern,
                     replace_piece p, GLOBAL u32 *notes)
{
    const u32 length = p.longest_pattern;
    u32 effort = 0;
    for (u32 left = candidates; left != 0; left &= left - 1) {
        const u32 bit = trailing_zeros(left);
        u32 k = PROBE_BYTES;
        for (; k < length && text[bit + k] == pattern[k]; k++) {
            if (++effort % EFFORT_UNIT == 0 &&
                atomic_add(&notes[NOTE_EFFORT], 1u) > p.end / EFFORT_UNIT) {
                atomic_or(&notes[NOTE_GAVE_UP], 1u);
                return 0;
            }
        }
        if (k < length)
            candidates &= ~(1u << bit);
    }
    return candidates;
}

KERNEL(PIECE_GROUP)
mark_occurrences(replace_piece p, SPAN(const u8, text), SPAN(const u8, table),
                 GLOBAL u32 *occurrences, SPAN(u32, notes))
{
    OPEN_SPAN(text);
    OPEN_SPAN(table);
    OPEN_SPAN(notes);
    const u32 word = group_id() * PIECE_GROUP + local_id();
    const u32 base = word * WORD_BITS;
    const u32 stop = min(p.stop, p.end + 1 - min(p.longest_pattern, p.end + 1));
    u32 found = 0;
    if (base < stop) {
        GLOBAL const u8 *const pattern = table + p.pattern_offset;
        found = probe((GLOBAL const u32x4 *)(text + base), pattern, p.longest_pattern) &
                bits_from(base, p.first) & ~bits_from(base, stop);
        if (p.longest_pattern > PROBE_BYTES)
            found = confirm(found, text + base, pattern, p, notes);
    }
    occurrences[word] = found;
}

/* The first occurrence from `begin` and before `end`, or NO_OFFSET. */
FUNCTION u32 next_occurrence(GLOBAL const u32 *occurrences, u32 begin, u32 end)
{
    for (u32 base = begin / WORD_BITS * WORD_BITS; base < end; base += WORD_BITS) {
        const u32 word = occurrences[base / WORD_BITS] & bits_from(base, begin);
        if (word != 0)
            return base + trailing_zeros(word) < end ? base + trailing_zeros(word) : NO_OFFSET;
    }
    return NO_OFFSET;
}

/* Where the last match before the occurrence at `offset` ends, if that matters to it. NO_OFFSET if
 * the overlaps go back too far to tell. */
FUNCTION u32 covered_until(GLOBAL const u32 *occurrences, u32 offset, u32 length)
{
    u32 anchor = offset;
    for (u32 steps = 0;; steps++) {
        const u32 earlier = next_occurrence(occurrences, anchor - min(anchor, length - 1), anchor);
        if (earlier == NO_OFFSET)
            break;
        if (steps == MOST_STEPS_BACK)
            return NO_OFFSET;
        anchor = earlier;
    }
    u32 covered = 0;
    for (; anchor < offset; anchor = next_occurrence(occurrences, covered, offset))
        covered = anchor + length;
    return covered;
}

FUNCTION void select_block(match_tally *mine, u32 block, replace_piece p,
                           GLOBAL const u32 *occurrences, GLOBAL u32 *matches, GLOBAL u32 *notes)
{
    GLOBAL const u32x4 *const source = (GLOBAL const u32x4 *)occurrences + 2 * block;
    const u32x4 low = source[0];
    const u32x4 high = source[1];
    u32 words[BLOCK_WORDS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    u32 leading = NO_OFFSET;
#pragma unroll
    for (u32 i = 0; i < BLOCK_WORDS; i++)
        if (words[i] != 0)
            leading = min(leading, block * BLOCK_BYTES + i * WORD_BITS + trailing_zeros(words[i]));
    u32 covered = leading == NO_OFFSET ? 0 : covered_until(occurrences, leading, p.longest_pattern);
    if (covered == NO_OFFSET && notes[NOTE_GAVE_UP] == 0)
        atomic_or(&notes[NOTE_GAVE_UP], 1u);

#pragma unroll
    for (u32 i = 0; i < BLOCK_WORDS; i++) {
        const u32 base = block * BLOCK_BYTES + i * WORD_BITS;
        u32 left = words[i] & bits_from(base, covered);
        for (words[i] = 0; left != 0; left &= bits_from(base, covered)) {
            words[i] |= left & -left;
            tally_match(mine, base + trailing_zeros(left), p.longest_pattern);
            covered = mine->last_end;
        }
    }
    GLOBAL u32x4 *const target = (GLOBAL u32x4 *)matches + 2 * block;
    target[0] = make_u32x4(words[0], words[1], words[2], words[3]);
    target[1] = make_u32x4(words[4], words[5], words[6], words[7]);
}

KERNEL(PIECE_GROUP)
select_matches(replace_piece p, GLOBAL const u32 *occurrences, GLOBAL u32 *matches, SPAN(u64, sums),
               SPAN(u32, notes))
{
    GROUP_SHARED u32 ours[NOTE_LAST_END + 1];
    OPEN_SPAN(sums);
    OPEN_SPAN(notes);
    const u32 block = group_id() * PIECE_GROUP + local_id();
    match_tally mine = {0, 0, 0};
    /* Other threads may be setting this flag. Either reading is right: it only saves work on a
     * piece that will be measured again. */
    if (block < p.blocks && notes[NOTE_GAVE_UP] == 0) {
        select_block(&mine, block, p, occurrences, matches, notes);
        sums[block] = mine.matches * ((u64)p.replacement_length - p.longest_pattern);
        note_overhang(&mine, block, p, notes);
    }
    note_tally(&mine, ours, notes);
}

typedef struct match_list {
    LOCAL const u16 *offsets;
    u32 gain; /* of one match; it wraps round if they shrink */
    u32 replacement_offset;
    u32 replacement_length;
} match_list;

#include "write.clh"

FUNCTION u32 match_place(const match_list *list, const output_tile *t, u32 index)
{
    return t->base + list->offsets[index] - t->text_begin + index * list->gain;
}

FUNCTION u32 match_replacement(const match_list *list, const output_tile *t, u32 index, u32 *length)
{
    *length = list->replacement_length;
    return list->replacement_offset;
}

KERNEL(PIECE_GROUP)
write_literal(replace_piece p, u32 consumed, u32 output_begin, SPAN(const u32, text),
              SPAN(const u32, table), GLOBAL const u32 *matches, SPAN(const u64, sums),
              SPAN(const u32, notes), SPAN(u8, output))
{
    GROUP_SHARED u16 offsets[TILE_BYTES];
    GROUP_SHARED u32 space[SCAN_SPACE(PIECE_GROUP)];
    OPEN_SPAN(text);
    OPEN_SPAN(table);
    OPEN_SPAN(sums);
    OPEN_SPAN(notes);
    OPEN_SPAN(output);
    const u32 word = matches[group_id() * PIECE_GROUP + local_id()];
    output_tile t = open_tile(p, consumed, output_begin, sums, notes);
    list_matches(word, group_scan_u32(count_ones(word), space, PIECE_GROUP, &t.matches), offsets);
    group_barrier();
    const match_list list = {offsets, p.replacement_length - p.longest_pattern,
                             p.replacement_offset, p.replacement_length};
    write_tile(&list, &t, text, table, output);
}
