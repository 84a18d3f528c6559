/* The pieces of the split variants, one at a time. A splitter looks at nothing before the place
 * where it stands, so all that there is to remember is where each splitter's latest piece ends. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_SPLITTERS_H
#define FALLWAY_ALGORITHMS_TOKENIZE_SPLITTERS_H

#include "algorithms/tokenize/model.h"

typedef struct splitter {
    u32 first_row;
    u32 flags;
} splitter;

/* Its description is its column. */
FUNCTION character column_at(const model *m, splitter rule, GLOBAL const u8 *text, u32 at, u32 end)
{
    const character byte = {text[at], 1};
    return byte.description < 0x80 || rule.flags & SPLITTER_READS_BYTES ? byte
                                                                        : char_at(m, text, at, end);
}

/* The end of the match that starts at `at`; or `at`, if none does. */
FUNCTION u32 match_end(const model *m, splitter rule, GLOBAL const u8 *text, u32 at, u32 end)
{
    GLOBAL const u16 *const transitions = TABLE(m, u16, transitions);
    u32 matched = at;
    u32 row = rule.first_row;
    while (at < end) {
        const character c = column_at(m, rule, text, at, end);
        const u32 entry = transitions[row * COLUMNS + c.description];
        matched = entry & 1 ? at : matched;
        row = entry / 2;
        if (row == 0)
            return matched;
        at += c.size;
    }
    return transitions[row * COLUMNS + COLUMN_END] & 1 ? end : matched;
}

FUNCTION u32 gap_end(const model *m, splitter rule, GLOBAL const u8 *text, u32 at, u32 end)
{
    GLOBAL const u16 *const openings = TABLE(m, u16, transitions) + rule.first_row * COLUMNS;
    while (at < end) {
        const character c = column_at(m, rule, text, at, end);
        if (openings[c.description] != 0 && match_end(m, rule, text, at, end) > at)
            break;
        at += c.size;
    }
    return at;
}

/* The end of the piece that starts at `at`. */
FUNCTION u32 splitter_step(const model *m, splitter rule, GLOBAL const u8 *text, u32 at, u32 end,
                           bool *is_dropped)
{
    u32 stop = match_end(m, rule, text, at, end);
    const bool is_match = stop > at;
    *is_dropped = (rule.flags & (is_match ? SPLITTER_DROPS_MATCHES : SPLITTER_DROPS_GAPS)) != 0;
    if (!is_match || rule.flags & SPLITTER_JOINS_GAP_AFTER)
        stop = gap_end(m, rule, text, stop, end);
    if (rule.flags & (is_match ? SPLITTER_JOINS_MATCHES : SPLITTER_JOINS_GAP_BEFORE)) {
        do {
            at = stop;
            stop = match_end(m, rule, text, at, end);
        } while (is_match && stop > at);
    }
    return stop;
}

/* ends[0] is the end of the text, which holds no marker. */
typedef struct piece_walk {
    u32 ends[MAX_SPLITTERS + 1];
    u32 depth;
} piece_walk;

FUNCTION void piece_walk_begin(piece_walk *self, u32 end)
{
    self->ends[0] = end;
    self->depth = 0;
}

/* Moves *at past any dropped text, and returns the end of the piece that starts there. With no more
 * pieces, both are the end of the text. */
FUNCTION u32 next_piece(const model *m, piece_walk *self, GLOBAL const u8 *text, u32 *at)
{
    for (u32 depth = self->depth;;) {
        while (depth > 0 && self->ends[depth] == *at)
            depth--;
        if (depth == m->layout.splitter_count || self->ends[depth] == *at) {
            self->depth = depth;
            return self->ends[depth];
        }
        bool is_dropped;
        const u32 stop = splitter_step(m, TABLE(m, splitter, splitters)[depth], text, *at,
                                       self->ends[depth], &is_dropped);
        self->ends[++depth] = stop;
        *at = is_dropped ? stop : *at;
    }
}

/* Returns MARKER_NO_ID for one that is cut short. */
FUNCTION u32 marker_id(GLOBAL const u8 *text, u32 at, u32 end)
{
    if (end - at < MARKER_SIZE)
        return MARKER_NO_ID;
    u32 id = 0;
    for (u32 i = 1; i < MARKER_SIZE; i++)
        id = id << 6 | (text[at + i] & 0x3f);
    return id;
}

#endif
