/* One query against a bundle of targets, a target to each lane of a vector. */
#ifndef FALLWAY_CPU_ALIGN_BUNDLE_H
#define FALLWAY_CPU_ALIGN_BUNDLE_H

#include "cpu-avx2/align/letters.h"
#include "cpu/align/context.h"

#define BUNDLE_SIZE 32
#define BUNDLE_MAX_LENGTH 65536 /* of a query or a target */

/* A bundle costs as much as about this many of its longest target, done singly. */
#define BUNDLE_COST 9

/* Stands for a score that was too large for the lanes. */
#define SCORE_OVERFLOWED INT32_MIN

/* Targets that follow each other in their list, or in `places`, longest first. */
typedef struct target_bundle {
    const item_list *targets;
    const uint32_t *places; /* in the list, or NULL */
    uint32_t first;
    uint32_t count; /* above BUNDLE_SIZE, a relay: a lane takes a new target when its own ends */
} target_bundle;

/* Part of a matrix. Ranges count from 0 and leave out their ends. */
typedef struct matrix_box {
    uint32_t query_begin;
    uint32_t query_end;
    uint32_t target_begin;
    uint32_t target_end;
} matrix_box;

/* A local score, and if that is above 0, a few cells among which is its end cell. */
typedef struct end_region {
    int32_t score;
    matrix_box ends; /* may pass the end of the target */
} end_region;

/* The next bundle from `first`, short of `end`. It has a single target, which is better done as a
 * pair, or else at least BUNDLE_COST, none of them empty. */
target_bundle bundle_from(const item_list *targets, const uint32_t *places, uint32_t first,
                          uint32_t end);

/* A relay in place of `plain`, if that leaves lanes idle and a relay of up to `most_letters` would
 * not. Only bundle_score takes one. */
target_bundle bundle_with_refill(target_bundle plain, const fwy_align_scoring *scoring,
                                 uint64_t most_letters);

/* Sets a score, or SCORE_OVERFLOWED, for each target. The query is not empty. */
void bundle_score(align_thread *self, sequence query, const target_bundle *bundle, int32_t *scores);

/* The same for summits, in 8 bits only. Returns false if it gave up. */
bool bundle_locate(align_thread *self, sequence query, const target_bundle *bundle,
                   end_region regions[BUNDLE_SIZE]);

#endif
