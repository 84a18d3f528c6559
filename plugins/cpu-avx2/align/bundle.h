/* One query against a bundle of targets, a target to each lane of a vector. */
#ifndef FALLWAY_AVX2_ALIGN_BUNDLE_H
#define FALLWAY_AVX2_ALIGN_BUNDLE_H

#include "cpu-avx2/align/crew.h"
#include "cpu-avx2/align/vector.h"

#define BUNDLE_SIZE 32
#define BUNDLE_MAX_LENGTH 65536 /* of a query or a target */

/* Stands for a score that was too large for the lanes. */
#define SCORE_OVERFLOWED INT32_MIN

/* Targets that follow each other in their list. None is empty. */
typedef struct bundle {
    const item_list *targets;
    uint32_t first;
    uint32_t count;
} bundle;

/* Sets a score, or SCORE_OVERFLOWED, for each target. The query is not empty. */
void bundle_score(hand *self, sequence query, const bundle *group, int32_t *scores);

#endif
