/*
 * Targets cut into windows that overlap, and translated if need be.
 *
 * Kernels are fast on many targets of modest length, and slow on one chromosome. A local or infix
 * alignment that scores enough can span only so many target letters, its *reach*, because each
 * letter beyond the query's own length costs a gap. If windows overlap by the reach, every such
 * alignment lies wholly within one of them, so searching them is still exact.
 */
#ifndef FALLWAY_OPS_ALIGN_WINDOWS_H
#define FALLWAY_OPS_ALIGN_WINDOWS_H

#include "dispatch/call.h"
#include "ops/align/sequences.h"
#include "ops/align/translation.h"

#define UNBOUNDED_REACH MAX_SEQUENCE_LENGTH

typedef struct target_window {
    uint32_t target; /* its place in the file */
    uint32_t frame;  /* 0 unless it is translated */
    uint32_t begin;  /* within that frame */
} target_window;

typedef struct window_set {
    const fwy_sequences *targets;
    const codon_table *codons; /* NULL: the targets are taken as they are */

    /* One sequence for each window, in the order of target, frame and beginning. If nothing had to
     * be cut or translated, these are the targets themselves. */
    const fwy_sequences *sequences;
    fwy_sequences *made;
    bytes windows;
} window_set;

int64_t best_possible_score(const fwy_align_scoring *scoring, text query);

/* The most target letters in an alignment that scores `least`, of a query that can score `most`. */
uint32_t alignment_reach(const fwy_align_scoring *scoring, size_t query_length, int64_t most,
                         int32_t least);

/* An alignment then touches two windows at most. */
uint32_t window_length(uint32_t reach);

/* `self` has its targets and codons, and is otherwise zero. Close it whatever the outcome. */
fwy_status windows_cut(window_set *self, const call *call, uint32_t reach);
void windows_close(window_set *self);

static inline target_window window_at(const window_set *self, uint32_t place)
{
    return self->made ? ((const target_window *)self->windows.data)[place] : (target_window){place};
}

/* The length of the window's whole frame, or target. */
uint32_t windows_frame_length(const window_set *self, target_window window);

/* Writes `count` letters of a frame, from the window's beginning. */
void windows_read(const window_set *self, target_window window, uint32_t count, char *letters);

#endif
