/* From a backend's paths to the caller's alignments. */
#ifndef FALLWAY_OPS_ALIGN_ALIGNMENT_H
#define FALLWAY_OPS_ALIGN_ALIGNMENT_H

#include <fallway/plugin/align.h>

#include "base/bytes.h"
#include "dispatch/call.h"

typedef struct path_list {
    const fwy_align_path *paths;
    uint64_t count;
    const uint32_t *runs;
    uint64_t run_count;

    uint64_t first_pair; /* index of the first path's pair in `starts` and `hits` */
    const uint64_t *starts;
    const fwy_hit *hits;
} path_list;

/* Whether the runs are well formed, and use exactly their paths' ranges of the sequences. */
bool paths_are_possible(const call *call, const path_list *list);

/* Replaces the contents of `alignments`. The paths must be possible. */
fwy_status paths_to_alignments(const call *call, const path_list *list, bytes *alignments);

#endif
