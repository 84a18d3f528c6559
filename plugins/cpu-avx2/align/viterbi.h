#ifndef FALLWAY_AVX2_ALIGN_VITERBI_H
#define FALLWAY_AVX2_ALIGN_VITERBI_H

#include "cpu-avx2/align/crew.h"

/* Runs a FWY_ALIGN_VITERBI job. */
void viterbi_search(crew *all);

#endif
