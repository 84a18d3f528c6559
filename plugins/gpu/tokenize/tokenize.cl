/*
 * Tokenizes a text with a thread for every few words.
 *
 * Text is full of cuts, places where it can be split with no change to the ids, and the bytes round
 * a cut show that it is one. So each thread looks for a cut in its own cell of the text, and
 * tokenizes from there to the next thread's cut, as a CPU would. No thread waits for another, and
 * so many run at once that the delay of each table look-up is hidden.
 *
 * Most pieces are one token, and take one look-up. The others take far longer, and would keep the
 * rest of a warp waiting, so they are put off for kernels that suit their size. So is a long
 * stretch with no cut, which the host splits.
 *
 * Text has no more ids than bytes, so its ids go to `slots` from the text's own place on, with a
 * bit in `marks` for each. Counting marks then says where each id, and each document's end,
 * belongs.
 *
 * The driver defines VARIANT, and CELL_GROUP: how many cells a group takes.
 */
#include "algorithms/tokenize/bpe.h"
#include "gpu/scan.clh"
#include "gpu/tokenize/bitmaps.clh"
#include "gpu/tokenize/round.h"

#define IS_BPE (VARIANT == VARIANT_BPE || VARIANT == VARIANT_SPLIT_BPE)

#define thread_id(group_size) (group_id() * (group_size) + local_id())

/* The parameters that open each kernel that reads the text. */
#define TEXT_PARAMETERS                                                                \
    GLOBAL const u8 *RESTRICT tables, const model_layout layout, SPAN(const u8, text), \
        SPAN(const u64, ends), const round_text round

#define OPEN_TEXT()  \
    OPEN_SPAN(text); \
    OPEN_SPAN(ends); \
    const model m = {tables, layout}

FUNCTION u32 document_end(GLOBAL const u64 *ends, round_text round, u32 document)
{
    return document < round.end_count ? (u32)(ends[document] - round.origin) : round.length;
}

/* The first document that ends after `position`. */
FUNCTION u32 document_at(GLOBAL const u64 *ends, round_text round, u32 position)
{
    u32 low = 0;
    for (u32 high = round.end_count; low < high;) {
        const u32 middle = (low + high) / 2;
        if (document_end(ends, round, middle) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

FUNCTION u32 cell_size(round_text round)
{
    return VARIANT == VARIANT_GREEDY ? CELL_SIZE : 1u << round.cell_bits;
}

/* The end of the text may be a cut too, so there is a cell for it. */
FUNCTION u32 cell_count(round_text round)
{
    return (round.length >> round.cell_bits) + 1;
}

KERNEL(CELL_GROUP) find_cuts(TEXT_PARAMETERS, GLOBAL u8 *RESTRICT cuts)
{
    OPEN_TEXT();
    const u32 cell = thread_id(CELL_GROUP);
    if (cell >= cell_count(round))
        return;
    const u32 first = cell * cell_size(round);
    u32 at = first;
    if (cell > 0) {
        const u32 document = document_at(ends, round, first - 1);
        const u32 start = document > 0 ? document_end(ends, round, document - 1) : 0;
        const u32 end = document_end(ends, round, document);
        while (at < end && at < first + cell_size(round) &&
               !is_cut(&m, VARIANT, text, start, at, end))
            at++;
        if (at == end && document == round.end_count && !round.is_last)
            at = first + cell_size(round);
    }
    cuts[cell] = at - first < cell_size(round) ? at - first : NO_CUT;
}

/* ---- Ids ------------------------------------------------------------------------------------ */

typedef struct sink {
    GLOBAL u32 *cursor;
    u32 first; /* the slot from which the ids so far have no marks */
    GLOBAL u32 *slots;
    GLOBAL u32 *marks;
    GLOBAL u32 *short_pieces; /* a bit for each, whose size is in its slot */
    GLOBAL long_piece *long_pieces;
    GLOBAL huge_piece *huge_pieces;
    GLOBAL round_summary *summary;
} sink;

#define SINK_PARAMETERS                                                                        \
    GLOBAL u32 *RESTRICT slots, GLOBAL u32 *RESTRICT marks, GLOBAL u32 *RESTRICT short_pieces, \
        GLOBAL long_piece *RESTRICT long_pieces, GLOBAL huge_piece *RESTRICT huge_pieces,      \
        GLOBAL round_summary *RESTRICT summary

#define SINK_AT(at)                                                                     \
    {                                                                                   \
        slots + (at), at, slots, marks, short_pieces, long_pieces, huge_pieces, summary \
    }

FUNCTION void mark_slots(GLOBAL u32 *marks, u32 at, u32 end)
{
    while (at < end) {
        const u32 count = min(end - at, MARK_BITS - at % MARK_BITS);
        atomic_or(marks + at / MARK_BITS, ~0u >> (MARK_BITS - count) << at % MARK_BITS);
        at += count;
    }
}

/* Marks the ids so far, and puts the next at the place of their text. */
FUNCTION void sink_skip_to(sink *out, u32 position)
{
    mark_slots(out->marks, out->first, (u32)(out->cursor - out->slots));
    out->cursor = out->slots + position;
    out->first = position;
}

#if VARIANT == VARIANT_GREEDY

#include "gpu/tokenize/bridge.clh"

/* One trie step a turn, whether or not it ends a token, keeps a warp together. What goes to the
 * sink is the token's slot in the trie: looking up its id here would stall the warp. */
FUNCTION void encode_document(const model *m, GLOBAL const u8 *text, u32 start, u32 end, sink *out)
{
    u32 at = start;
    u32 base = m->layout.token_root;
    match best = {start, 0};
    while (start < end) {
        const u32 byte = text[at++];
        base = trie_step(m, base, byte, at, &best);
        if (base == 0 || at == end) {
            *out->cursor++ = best.slot;
            start = at = best.end;
            base = m->layout.token_root;
        }
    }
}

#else

#include "algorithms/tokenize/pieces.h"

FUNCTION void put_off_piece(sink *out, u32 start, u32 size)
{
    GLOBAL round_summary *const summary = out->summary;
    if (size <= SHORT_PIECE) {
        out->slots[start] = size;
        atomic_or(out->short_pieces + start / MARK_BITS, 1u << start % MARK_BITS);
    } else if (size < HUGE_PIECE || !IS_BPE) {
        const long_piece piece = {
            start, size, IS_BPE ? atomic_add(&summary->long_blocks, merge_blocks(size)) : 0};
        out->long_pieces[atomic_add(&summary->long_pieces, 1u)] = piece;
    } else {
        const huge_piece piece = {start, size};
        out->huge_pieces[atomic_add(&summary->huge_pieces, 1u)] = piece;
    }
    sink_skip_to(out, start + size);
}

FUNCTION void take_run(const model *m, GLOBAL const u8 *text, u32 start, u32 size, bool is_whole,
                       sink *out)
{
    const u32 id = find_run(m, text + start, size, is_whole);
    if (id == NO_TOKEN)
        put_off_piece(out, start, size);
    else
        *out->cursor++ = id | (m->layout.flags & FLAG_MARKS_CLOSE_CALLS ? ID_STARTS_SPAN : 0);
}

FUNCTION void encode_stretch(const model *m, GLOBAL const u8 *text, u32 start, u32 end, sink *out)
{
#if VARIANT == VARIANT_WORDPIECE
    encode_wordpiece(m, text, start, end, out);
#elif VARIANT == VARIANT_BPE
    /* Most pieces are one token, so a piece is divided into runs only once it has proved not to be.
     */
    for (u32 piece_stop = start; start < end;) {
        const bool is_new = start == piece_stop;
        if (is_new)
            piece_stop = piece_end(m, m->layout.split, text, start, end);
        u32 stop = is_new ? piece_stop : run_end(m, text, start, piece_stop);
        u32 id = find_run(m, text + start, stop - start, is_new);
        if (id == NO_TOKEN && is_new) {
            stop = run_end(m, text, start, stop);
            id = stop < piece_stop ? find_run(m, text + start, stop - start, false) : NO_TOKEN;
        }
        if (id != NO_TOKEN)
            *out->cursor++ = id;
        else
            put_off_piece(out, start, stop - start);
        start = stop;
    }
#else
    piece_walk pieces;
    run_walk run = run_walk_begin(&pieces, start, end);
    while (next_cut_run(m, VARIANT, &run, &pieces, text)) {
        if (VARIANT == VARIANT_SPLIT_WORDPIECE)
            out->cursor += encode_word(m, text + run.start, run.end - run.start, out->cursor);
        else
            take_run(m, text, run.start, run.end - run.start, run_is_whole(&run), out);
    }
#endif
}

#if VARIANT >= VARIANT_SPLIT_WORDPIECE

#include "algorithms/tokenize/markers.h"

#define encode_document encode_between_markers

#else

#include "algorithms/tokenize/added.h"

FUNCTION u32 skip_plain_text(sink *out, u32 root, GLOBAL const u8 *text, u32 at, u32 end)
{
    return at;
}

#define encode_document encode_with_added

#endif

#endif

/* The first cell from `cell` on that has a cut, or `count`. */
FUNCTION u32 next_cut_cell(GLOBAL const u8 *cuts, u32 cell, u32 count)
{
    while (cell < count && cuts[cell] == NO_CUT) {
        const bool skips = cell % sizeof(u64) == 0 && *(GLOBAL const u64 *)(cuts + cell) == ~(u64)0;
        cell += skips ? sizeof(u64) : 1;
    }
    return min(cell, count);
}

KERNEL(CELL_GROUP)
encode(TEXT_PARAMETERS, SINK_PARAMETERS, GLOBAL const u8 *RESTRICT cuts,
       GLOBAL host_stretch *RESTRICT stretches)
{
    OPEN_TEXT();
    const u32 cell = thread_id(CELL_GROUP);
    if (cell >= cell_count(round) || cuts[cell] == NO_CUT)
        return;
    u32 at = cell * cell_size(round) + cuts[cell];
    const u32 next = next_cut_cell(cuts, cell + 1, cell_count(round));

    /* The last thread with a cut goes on to the last document end, which may lie in its cell. */
    u32 stop = next < cell_count(round) ? next * cell_size(round) + cuts[next] : round.length;
    if (next == cell_count(round)) {
        if (!round.is_last)
            stop =
                max(at, round.end_count > 0 ? document_end(ends, round, round.end_count - 1) : 0);
        summary->consumed = stop;
    }

    sink out = SINK_AT(at);
    for (u32 document = document_at(ends, round, at); at < stop;) {
        const u32 end = min(stop, document_end(ends, round, document++));
        const host_stretch stretch = {at, end - at};
        if (VARIANT != VARIANT_GREEDY && stretch.size > round.longest_stretch)
            stretches[atomic_add(&summary->stretches, 1u)] = stretch;
        else
            encode_document(&m, text, at, end, &out);
        sink_skip_to(&out, end);
        if (end == at)
            document = document_at(ends, round, at);
        at = end;
    }
}

/* A group for each stretch to which the host has given ids. Its slots may have marks already, from
 * windows that came to nothing. */
KERNEL(PLACING_GROUP)
mark_stretches(GLOBAL const host_stretch *RESTRICT stretches, GLOBAL u32 *RESTRICT marks)
{
    const host_stretch mine = stretches[group_id()];
    const u32 end = mine.start + mine.size;
    for (u32 word = mine.start / MARK_BITS + local_id(); word * MARK_BITS < end;
         word += PLACING_GROUP) {
        const u32 wanted = bits_before(word, mine.start + mine.id_count);
        atomic_xor(marks + word, (marks[word] ^ wanted) & bits_before(word, end) &
                                     ~bits_before(word, mine.start));
    }
}

#if IS_BPE

#include "gpu/tokenize/medium.clh"
#include "gpu/tokenize/windows.clh"

#define encode_short merge_short

KERNEL(PLACING_GROUP)
take_items(TEXT_PARAMETERS, SINK_PARAMETERS, GLOBAL const stretch_item *RESTRICT items,
           const u32 count)
{
    OPEN_TEXT();
    if (thread_id(PLACING_GROUP) >= count)
        return;
    const stretch_item item = items[thread_id(PLACING_GROUP)];
    sink out = SINK_AT(item.start);
    if (item.value & ITEM_IS_ID)
        *out.cursor++ = item.value & ID_MASK;
    else
        take_run(&m, text, item.start, item.value % ITEM_IS_WHOLE + 1,
                 (item.value & ITEM_IS_WHOLE) != 0, &out);
    sink_skip_to(&out, 0);
}

/* A thread for each long piece that merge_medium has left. */
KERNEL(LONG_GROUP)
merge_long(TEXT_PARAMETERS, SINK_PARAMETERS, GLOBAL merge_workspace *workspace)
{
    OPEN_TEXT();
    const u32 index = thread_id(LONG_GROUP);
    if (index >= summary->long_pieces || long_pieces[index].size == 0)
        return;
    const long_piece piece = long_pieces[index];
    const long_merge merge =
        long_merge_in(workspace + piece.first_block, slots + piece.start, piece.size);
    long_merge_begin(&m, &merge, text + piece.start);
    long_merge_run(&m, &merge, piece.size);
    mark_slots(marks, piece.start, piece.start + long_merge_end(&m, &merge));
}

#elif VARIANT == VARIANT_UNIGRAM
#include "gpu/tokenize/viterbi.clh"
#endif

#if IS_BPE || VARIANT == VARIANT_UNIGRAM
#include "gpu/tokenize/short_pieces.clh"
#endif

/* ---- Packing -------------------------------------------------------------------------------- */

/* Gives each word of marks the number of ids before it in its tile. */
KERNEL(TILE_GROUP)
count_marks(GLOBAL const u32 *RESTRICT marks, GLOBAL u16 *RESTRICT word_firsts,
            GLOBAL u64 *RESTRICT tile_counts)
{
    GROUP_SHARED u32 space[SCAN_SPACE(TILE_GROUP)];
    const u32 word = thread_id(TILE_GROUP);
    u32 total;
    word_firsts[word] = group_scan_u32(count_ones(marks[word]), space, TILE_GROUP, &total);
    if (local_id() == 0)
        tile_counts[group_id()] = total;
}

FUNCTION u32 marks_below(u32 word, u32 position)
{
    return count_ones(word & ((1u << position % MARK_BITS) - 1));
}

/* Each thread lists its word's places, so that the copying loop has no idle threads. */
KERNEL(TILE_GROUP)
pack_ids(GLOBAL const u8 *RESTRICT tables, const model_layout layout,
         GLOBAL const u32 *RESTRICT slots, GLOBAL const u32 *RESTRICT marks,
         GLOBAL const u16 *RESTRICT word_firsts, GLOBAL const u64 *RESTRICT tile_firsts,
         SPAN(u32, ids))
{
    GROUP_SHARED u16 places[TILE_SIZE];
    OPEN_SPAN(ids);
    u32 next = word_firsts[thread_id(TILE_GROUP)];
    for (u32 bits = marks[thread_id(TILE_GROUP)]; bits != 0; bits &= bits - 1)
        places[next++] = local_id() * MARK_BITS + trailing_zeros(bits);
    group_barrier();

    const u32 first = (u32)tile_firsts[group_id()];
    const u32 count = (u32)tile_firsts[group_id() + 1] - first;
    GLOBAL const u32 *const values = (GLOBAL const u32 *)(tables + layout.values);
#pragma unroll 4
    for (u32 i = local_id(); i < count; i += TILE_GROUP) {
        const u32 slot = slots[group_id() * TILE_SIZE + places[i]];
        ids[first + i] = VARIANT == VARIANT_GREEDY ? values[slot] : slot;
    }
}

KERNEL(TILE_GROUP)
place_ends(SPAN(const u64, ends), const round_text round, GLOBAL const u32 *RESTRICT marks,
           GLOBAL const u16 *RESTRICT word_firsts, GLOBAL const u64 *RESTRICT tile_firsts,
           const u64 ids_before, SPAN(u64, id_ends))
{
    OPEN_SPAN(ends);
    OPEN_SPAN(id_ends);
    const u32 document = thread_id(TILE_GROUP);
    if (document >= round.end_count)
        return;
    const u32 end = document_end(ends, round, document);
    id_ends[document] = ids_before + tile_firsts[end / TILE_SIZE] + word_firsts[end / MARK_BITS] +
                        marks_below(marks[end / MARK_BITS], end);
}
