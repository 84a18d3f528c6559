/* The working memory for a sequential list of rules, and its limits. A barrier is a byte that
 * occurs in no pattern, and a stretch is the text between two barriers. */
#ifndef FALLWAY_CPU_REPLACE_SEQUENCE_H
#define FALLWAY_CPU_REPLACE_SEQUENCE_H

#include "cpu/replace/chunk.h"

/* Past any of these limits the job ends early, and the host makes a pass over the stretch for
 * each rule. */
#define LONGEST_STRETCH (32 * KIB)
#define MOST_OUTPUT (8 * CHUNK_SIZE)
#define MOST_MATCHES (4 * CHUNK_SIZE)
/* Each match costs about two scans of its stretch, so a pass for each rule is faster if there
 * are very many. */
#define MOST_STRETCH_MATCHES(rule_count) min_u64((rule_count) / 2 + 64, 8 * KIB)

/* A chunk begins and ends at barriers, so it can be nearly twice the usual size. */
#define LIST_SIZE (2 * CHUNK_SIZE + LIST_SLACK)

typedef struct labelled_stretch {
    uint32_t size;
    uint32_t steps[LONGEST_STRETCH + 1];
    uint32_t labels[LONGEST_STRETCH + LIST_SLACK];
    uint8_t text[LONGEST_STRETCH];
} labelled_stretch;

typedef struct sequence_scratch {
    uint32_t offsets[LIST_SIZE];
    uint32_t steps[LIST_SIZE];
    labelled_stretch current;
    uint32_t match_count;
    uint32_t matches[MOST_MATCHES]; /* The rule of each match. */
    uint32_t output_size;
    uint8_t output[MOST_OUTPUT];
} sequence_scratch;

static inline bool is_barrier(const automaton *tables, uint8_t byte)
{
    return tables->classes[byte] == 0;
}

#endif
