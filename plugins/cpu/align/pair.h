/* Aligns one pair of sequences of any size. */
#ifndef FALLWAY_CPU_ALIGN_PAIR_H
#define FALLWAY_CPU_ALIGN_PAIR_H

#include "cpu/align/context.h"

/* Returns whether an m by n matrix is so large a part of the job that all threads should share
 * it. A shared pair calls parallel_for, so it must not be aligned from inside that loop. */
bool pair_is_shared(const align_context *context, uint64_t m, uint64_t n);

int32_t pair_score(align_thread *self, sequence query, sequence target, bool is_shared);

/* Writes the CIGAR runs so that they end at `runs_end`, before which there must be room for one
 * run for each letter. */
fwy_align_path pair_path(align_thread *self, sequence query, sequence target, bool is_shared,
                         uint32_t *runs_end);

#endif
