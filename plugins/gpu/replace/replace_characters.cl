/*
 * Whole words, any case and starts of lines. These two kernels stand in for run_automaton of
 * replace_set.cl, whose other kernels then choose and write the matches.
 * algorithms/replace/characters.h has the idea.
 *
 * Decoding branches on the script, and a walk is one long chain of loads. So the symbols are made
 * first, a vector for each thread: a warp then has 512 neighbouring bytes, mostly of one script.
 */
#include "algorithms/replace/character_entry.h"
#include "steps.clh"
#include "tally.clh"

/* What is stored for each byte: its symbol's class, and two flags. */
#define CLASS_MASK 0x3ffu
#define IS_PADDING 0x4000u
#define MAY_BEGIN 0x8000u

#define CONTEXT 4
#define BYTE_ORDER_MARK 0xfeffu

typedef struct character {
    u32 code; /* a stray byte is given as NUL, which is no word character and does not fold */
    u32 size;
} character;

/* `bytes` has the next four, of which the first is not ASCII. */
FUNCTION character decode_wide(u32 bytes)
{
    const u32 size = leading_zeros(~(bytes << 24));
    const u32 tail = (bytes >> 8 & 0x3f) << 12 | (bytes >> 16 & 0x3f) << 6 | (bytes >> 24 & 0x3f);
    const u32 unused = 4 - min(size, 4u);
    const u32 code = ((bytes & 0x7fu >> size) << 18 | tail) >> 6 * unused;
    const u32 least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
    const bool is_whole =
        size >= 2 && size <= 4 && ((bytes ^ 0x80808000u) & 0xc0c0c000u) << 8 * unused == 0;
    const bool is_valid =
        is_whole && code >= least && code <= 0x10ffff && code >> 11 != 0xd800 >> 11;
    const character read = {is_valid ? code : 0, is_valid ? size : 1};
    return read;
}

/* The UTF-8 of a code, first byte lowest, placed at the end of `size` bytes. */
FUNCTION u32 encode_folded(u32 code, u32 size, u32 *padding)
{
    const u32 own = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    const u32 spread =
        code >> 18 | (code >> 12 & 0x3f) << 8 | (code >> 6 & 0x3f) << 16 | (code & 0x3f) << 24;
    const u32 marks = own == 2 ? 0x80c00000u : own == 3 ? 0x8080e000u : 0x808080f0u;
    *padding = size - own;
    return (own == 1 ? code << 24 : spread | marks) >> 8 * (4 - size);
}

/* The word at an offset, with zeros outside the text. */
FUNCTION u32 keep_text(replace_piece p, u32 offset, u32 word)
{
    const u32 before = min(p.context - min(p.context, offset), 4u);
    const u32 within = min(p.end - min(p.end, offset), 4u);
    return word & (u32)(~(u64)0 << 8 * before) & ~(u32)(~(u64)0 << 8 * within);
}

/* A thread for each vector. It reads from a character before that to a character after. */
KERNEL(PIECE_GROUP)
make_symbols(replace_piece p, SPAN(const u32x4, text), GLOBAL const u16 *RESTRICT page_of,
             GLOBAL const u32 *RESTRICT entries, GLOBAL const u16 *RESTRICT classes,
             GLOBAL u32x4 *RESTRICT symbols)
{
    GROUP_SHARED u16 class_of[SYMBOL_COUNT];
    GROUP_SHARED u32 ascii_entries[128];
    OPEN_SPAN(text);
    for (u32 symbol = local_id(); symbol < SYMBOL_COUNT; symbol += PIECE_GROUP)
        class_of[symbol] = classes[symbol];
    for (u32 code = local_id(); code < 128; code += PIECE_GROUP)
        ascii_entries[code] = entries[page_of[code >> PAGE_BITS] << PAGE_BITS | code % PAGE_CODES];
    group_barrier();
    const u32 index = group_id() * PIECE_GROUP + local_id();
    const u32 base = index * VECTOR_BYTES;
    if (base >= p.end)
        return;

    const u32x4 own = text[index];
    const u32 before = index > 0 ? keep_text(p, base - 4, text[index - 1].w) : 0;
    const u32 after = base + VECTOR_BYTES < p.end ? text[index + 1].x : 0;
    const u32 words[7] = {before,
                          keep_text(p, base, own.x),
                          keep_text(p, base + 4, own.y),
                          keep_text(p, base + 8, own.z),
                          keep_text(p, base + 12, own.w),
                          keep_text(p, base + 16, after),
                          0};

    u32 made[VECTOR_BYTES];
    u32 pending = 0;  /* the folded bytes of the character in hand that are still to come */
    u32 left = 0;     /* how many those are */
    u32 padding = 0;  /* and how many of them are padding */
    u32 previous = 0; /* the byte before, with its flags */
    bool is_barred = false;
#pragma unroll
    for (u32 i = 0; i <= CONTEXT + VECTOR_BYTES; i++) {
        u32 flags = 0;
        u32 may_end = 0;
        if (left == 0) {
            pending = funnel_right(words[i / 4], words[i / 4 + 1], 8 * (i % 4));
            character read = {pending & 0x7f, 1};
            u32 entry = ascii_entries[read.code];
            if (pending & 0x80) {
                read = decode_wide(pending);
                entry =
                    entries[page_of[read.code >> PAGE_BITS] << PAGE_BITS | read.code % PAGE_CODES];
                if (ENTRY_FOLD(entry) != 0)
                    pending = encode_folded(ENTRY_FOLD(entry), read.size, &padding);
            } else if (ENTRY_FOLD(entry) != 0) {
                pending = ENTRY_FOLD(entry);
            }
            left = read.size;
            flags = !is_barred || base + i == p.context + CONTEXT ? MAY_BEGIN : 0;
            may_end = entry & ENTRY_IS_WORD ? 0 : SYMBOL_MAY_END;
            is_barred = may_end == 0 ||
                        (p.starts_lines && read.code != '\n' && read.code != BYTE_ORDER_MARK);
        }
        if (i > CONTEXT)
            made[i - CONTEXT - 1] = class_of[(previous & 0xff) | may_end] | (previous & ~0xffu);
        previous = (pending & 0xff) | flags | (padding > 0 ? IS_PADDING : 0);
        padding -= padding > 0;
        pending >>= 8;
        left--;
    }
#pragma unroll
    for (u32 i = 0; i < VECTOR_BYTES; i += 8)
        symbols[2 * index + i / 8] =
            make_u32x4(made[i] | made[i + 1] << 16, made[i + 2] | made[i + 3] << 16,
                       made[i + 4] | made[i + 5] << 16, made[i + 6] | made[i + 7] << 16);
}

/* Gives each occurrence in a segment its length in the text. Walking back, `ends` is a ring of
 * where the latest symbols end, so a pattern of n symbols ends with the nth latest. */
FUNCTION void measure_occurrences(replace_piece p, u32 begin, GLOBAL const u16 *symbols,
                                  GLOBAL const u32x4 *findings, GLOBAL u32 *steps,
                                  GLOBAL u32 *lengths, GLOBAL u32 *ends)
{
    const u32 mask = p.exit_width - 1;
    u32 count = 0;
    for (u32 at = min(begin + p.segment + p.longest_pattern - 1, p.end); at-- > begin;) {
        if (!(symbols[at] & IS_PADDING))
            ends[count++ & mask] = at + 1;
        const u32 step = at < begin + p.segment ? steps[step_index(p, at)] : 0;
        if (STEP_LENGTH(step) != 0) {
            const u32 length = ends[(count - findings[STEP_STATE(step)].y) & mask] - at;
            steps[step_index(p, at)] = STEP_TO(STEP_STATE(step), min(length, STEP_LONG));
            lengths[at] = length;
        }
    }
}

/* Stores the step at every offset, or 0 where no match may begin. `rings` is scratch memory with
 * exit_width words for each segment. */
KERNEL(PIECE_GROUP)
walk_symbols(replace_piece p, GLOBAL const u32x4 *RESTRICT symbols, u32 class_count,
             u32 dense_count, GLOBAL const u32 *RESTRICT rows,
             GLOBAL const automaton_state *RESTRICT states, GLOBAL const u32x4 *RESTRICT findings,
             GLOBAL u32x4 *steps, GLOBAL u32 *lengths, GLOBAL u32 *rings)
{
    const u32 segment = group_id() * PIECE_GROUP + local_id();
    if (segment >= p.segments)
        return;
    const u32 begin = segment * p.segment;
    const u32 end = begin + p.segment;
    u32 step = 0;
    bool needs_lengths = false;
    for (u32 base = walk_start(p, end); base > begin;) {
        base -= VECTOR_BYTES;
        const u32x4 none = make_u32x4(0, 0, 0, 0);
        const u32x4 low = base < p.end ? symbols[base / 8] : none;
        const u32x4 high = base < p.end ? symbols[base / 8 + 1] : none;
        const u32 pairs[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
        const u32 is_text = ~bits_from(base, p.end);
        const u32 may_match = bits_from(base, p.first) & ~bits_from(base, p.stop);
        u32 found[VECTOR_BYTES];
#pragma unroll
        for (i32 i = VECTOR_BYTES - 1; i >= 0; i--) {
            const u32 symbol = pairs[i / 2] >> 16 * (i % 2);
            if (is_text >> i & 1 && !(symbol & IS_PADDING))
                step = take_step(STEP_STATE(step), symbol & CLASS_MASK, class_count, dense_count,
                                 rows, states);
            found[i] = may_match >> i & 1 && symbol & MAY_BEGIN ? step : 0;
            needs_lengths |= symbol & IS_PADDING || STEP_LENGTH(found[i]) == STEP_LONG;
        }
        if (base < end)
            store_steps(p, base, found, steps);
    }
    if (needs_lengths)
        measure_occurrences(p, begin, (GLOBAL const u16 *)symbols, findings, (GLOBAL u32 *)steps,
                            lengths, rings + segment * p.exit_width);
}
