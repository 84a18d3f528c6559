/* One pair of any size. */
#ifndef FALLWAY_CPU_ALIGN_PAIR_H
#define FALLWAY_CPU_ALIGN_PAIR_H

#include "cpu/align/context.h"

/* Whether the pair is so much of the job that all threads should work on it. Such a pair must be
 * given from outside parallel_for, and any other from inside or outside. */
bool pair_is_shared(const align_context *context, uint64_t m, uint64_t n);

int32_t pair_score(align_thread *self, sequence query, sequence target, bool is_shared);

/* The runs end at `runs_end`, before which there is room for a run per letter. */
fwy_align_path pair_path(align_thread *self, sequence query, sequence target, bool is_shared,
                         uint32_t *runs_end);

#endif
