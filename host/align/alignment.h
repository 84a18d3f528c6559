/* From a backend's path to the caller's alignment. */
#ifndef FALLWAY_ALIGN_ALIGNMENT_H
#define FALLWAY_ALIGN_ALIGNMENT_H

#include <fallway.h>
#include <fallway/plugin/align.h>

/* Not counting the path's own runs: the record and a clip at each end. */
#define ALIGNMENT_OVERHEAD (sizeof(fwy_alignment) + 2 * sizeof(uint32_t))

/* Whether the runs are well formed, and use exactly the path's ranges of such sequences. */
bool path_is_possible(const fwy_align_path *path, const uint32_t *runs, uint64_t query_length,
                      uint64_t target_length);

/* Returns the size written. */
size_t alignment_write(fwy_alignment *alignment, fwy_hit hit, const fwy_align_path *path,
                       const uint32_t *runs, uint32_t query_length);

#endif
