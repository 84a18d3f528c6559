#ifndef FALLWAY_CPU_ALIGN_VITERBI_H
#define FALLWAY_CPU_ALIGN_VITERBI_H

#include "cpu/align/context.h"

/* Runs a FWY_ALIGN_VITERBI job. */
void viterbi_search(align_context *context);

#endif
