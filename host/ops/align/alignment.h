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

typedef struct relabelled_paths {
    bytes paths;
    bytes runs;
} relabelled_paths;

/* A backend calls a column a match only if its letters are equal. This makes it one whenever it has
 * the score of A against A. The list, which must be possible, then points into `memory`. */
fwy_status paths_relabel(path_list *list, const fwy_align_scoring *scoring, const uint8_t *letters,
                         relabelled_paths *memory);

/* Replaces the contents of `alignments`. The paths must be possible. */
fwy_status paths_to_alignments(const call *call, const path_list *list, bytes *alignments);

/* fwy_alignment_rows, given each sequence from its first letter that aligns. */
void alignment_spell(const fwy_alignment *alignment, const char *query, const char *target,
                     char *query_row, char *target_row);

#endif
