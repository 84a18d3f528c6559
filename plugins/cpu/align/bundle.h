/* Scores one query against a bundle of targets, with one target in each lane of a vector. */
#ifndef FALLWAY_CPU_ALIGN_BUNDLE_H
#define FALLWAY_CPU_ALIGN_BUNDLE_H

#include "cpu/align/driver.h"

/* This stands for a score that was too large for the lanes. */
#define SCORE_OVERFLOWED INT32_MIN

/* Sets a score, or SCORE_OVERFLOWED, for each target. The query is not empty. */
void bundle_score(align_thread *self, sequence query, const target_bundle *bundle, int32_t *scores);

/* Does the same for local scores in 8 bits only, and also finds the region in which each path
 * ends. Returns false if the scoring does not suit 8 bits, too many lanes overflow, or the job
 * has ended. */
bool bundle_locate(align_thread *self, sequence query, const target_bundle *bundle,
                   end_region *regions);

#endif
