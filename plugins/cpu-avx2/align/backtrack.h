/* From where a local path may end to where it may begin. */
#ifndef FALLWAY_AVX2_ALIGN_BACKTRACK_H
#define FALLWAY_AVX2_ALIGN_BACKTRACK_H

#include "cpu/align/bundle.h"

/* A box that holds the path. The summit is from bundle_locate, with a score above 0. */
matrix_box backtrack(align_thread *self, sequence query, sequence target, const end_region *region);

#endif
