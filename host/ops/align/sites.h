/* Tracing the alignments that lie in windows of a target: the best of each, or every site. */
#ifndef FALLWAY_OPS_ALIGN_SITES_H
#define FALLWAY_OPS_ALIGN_SITES_H

#include "dispatch/call.h"

#include "ops/align/text.h"

typedef struct site_window {
    text query;
    text letters;   /* of the window */
    uint32_t begin; /* of those in their target */
    uint32_t group; /* is the same for the windows of one query in one target */
    int32_t least;  /* score of a site; the window is known to reach it */
} site_window;

/* Each appends a series of fwy_alignment, whose ranges count from the target's beginning, and whose
 * `query` and `target` are the index of the window that holds it. */

/* One for each window, in their order. */
fwy_status sites_trace_best(call *call, const fwy_matrix *rules, const site_window *windows,
                            uint32_t count, bytes *alignments);

/* In each group the best alignment, then the best in what that leaves of the target, and so on. The
 * result is in no order. Windows come in the order of group and beginning, and are those of a
 * window_set. */
fwy_status sites_trace_all(call *call, const fwy_matrix *rules, const site_window *windows,
                           uint32_t count, bytes *alignments);

/* Fills `order` with the size_t offset of each alignment, sorted as by qsort_r. */
fwy_status sites_sort(const bytes *alignments, int (*compare)(const void *, const void *, void *),
                      void *context, bytes *order);

static inline size_t alignment_size(const fwy_alignment *alignment)
{
    return sizeof *alignment + alignment->cigar_runs * sizeof(uint32_t);
}

/* `offset` counts bytes. */
static inline fwy_alignment *alignment_at(const bytes *series, size_t offset)
{
    return (fwy_alignment *)(series->data + offset);
}

#endif
