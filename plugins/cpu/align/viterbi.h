/* The search of targets with profile HMMs, and a profile in the layout that kernels read. */
#ifndef FALLWAY_CPU_ALIGN_VITERBI_H
#define FALLWAY_CPU_ALIGN_VITERBI_H

#include "cpu/align/context.h"

typedef struct viterbi_transitions {
    float entry, mm, im, dm, md, dd, mi, ii;
} viterbi_transitions;

/* The length is padded to a multiple of the table's viterbi_node_step, with nodes that no path
 * reaches. */
typedef struct viterbi_model {
    size_t length;
    const viterbi_transitions *transitions;
    const float *emissions; /* A row of `length` scores for each code. */
} viterbi_model;

/* Runs a FWY_ALIGN_VITERBI job. */
void viterbi_search(align_context *context);

#endif
