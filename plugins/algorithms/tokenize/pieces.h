/* Encodes a text piece by piece, in any variant but greedy. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_PIECES_H
#define FALLWAY_ALGORITHMS_TOKENIZE_PIECES_H

#include "algorithms/tokenize/bpe.h"
#include "algorithms/tokenize/split.h"
#include "algorithms/tokenize/splitters.h"
#include "algorithms/tokenize/wordpiece.h"

/* Walks through a text that has no added token or marker, a run at a time. A run is a piece, or in
 * BPE a part of one that no token crosses. One loop over both keeps the threads of a GPU together.
 */
typedef struct run_walk {
    u32 start; /* of the latest run */
    u32 end;
    u32 piece_start;
    u32 piece_end;
    u32 text_end;
} run_walk;

FUNCTION run_walk run_walk_begin(piece_walk *pieces, u32 start, u32 end)
{
    const run_walk self = {start, start, start, start, end};
    piece_walk_begin(pieces, end);
    return self;
}

FUNCTION bool run_is_whole(const run_walk *self)
{
    return self->start == self->piece_start && self->end == self->piece_end;
}

/* Takes all the rest of a piece as the next run. Returns false at the end of the text. `split` is
 * for VARIANT_BPE, and `pieces` for the others. */
FUNCTION bool next_rest(const model *m, u32 variant, u32 split, run_walk *self, piece_walk *pieces,
                        GLOBAL const u8 *text)
{
    u32 at = self->end;
    if (at == self->text_end)
        return false;
    if (at == self->piece_end) {
        self->piece_end = variant == VARIANT_BPE ? piece_end(m, split, text, at, self->text_end)
                                                 : next_piece(m, pieces, text, &at);
        self->piece_start = at;
    }
    self->start = at;
    self->end = self->piece_end;
    return at < self->end;
}

FUNCTION bool next_run(const model *m, u32 variant, u32 split, run_walk *self, piece_walk *pieces,
                       GLOBAL const u8 *text)
{
    if (!next_rest(m, variant, split, self, pieces, text))
        return false;
    if (variant == VARIANT_BPE || variant == VARIANT_SPLIT_BPE)
        self->end = run_end(m, text, self->start, self->end);
    return true;
}

/* The same, for a backend that has not divided the text into words at its cuts. */
FUNCTION bool next_cut_run(const model *m, u32 variant, run_walk *self, piece_walk *pieces,
                           GLOBAL const u8 *text)
{
    const bool has_inner_cuts = variant == VARIANT_SPLIT_BPE
                                    ? !(m->layout.flags & FLAG_BYTE_UNITS)
                                    : (m->layout.flags & FLAG_MARKS_CLOSE_CALLS) != 0;
    if (!next_rest(m, variant, m->layout.split, self, pieces, text))
        return false;
    if (has_inner_cuts)
        self->end = cut_run_end(m, text, self->start, self->end);
    else if (variant == VARIANT_BPE || variant == VARIANT_SPLIT_BPE)
        self->end = run_end(m, text, self->start, self->end);
    return true;
}

#endif
