/* Narrows local pairs that share a query to the part of each matrix that holds its path. */
#ifndef FALLWAY_CPU_ALIGN_BOX_H
#define FALLWAY_CPU_ALIGN_BOX_H

#include "cpu/align/bundle.h"

/* Returns a box for each pair of the job, which the caller frees. A pair that was not narrowed
 * has an empty box, and if none was, the result may be NULL. */
matrix_box *find_boxes(align_context *context);

#endif
