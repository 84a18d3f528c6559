#ifndef FALLWAY_BENCH_ALIGN_WORKLOADS_H
#define FALLWAY_BENCH_ALIGN_WORKLOADS_H

#include "support/bench.h"

#define GAP_OPEN 11
#define GAP_EXTEND 1

/* Sequences, and the FASTA text that they came from. */
typedef struct collection {
    fwy_sequences *set;
    size_t count;
    uint64_t letters;
    char *text;
    size_t text_size;
} collection;

/* Each of the sample's sequences `copies` times over, with a tenth of its letters changed and up to
 * a twentieth trimmed from each end. */
collection make_database(const fwy_sequences *sample, size_t copies);

/* Every `stride`-th sequence of the sample from `first`, as it is. */
collection select_from(const fwy_sequences *sample, size_t first, size_t stride);

void collection_free(collection *self);

typedef struct pair_set {
    fwy_buffer *buffer;
    char *letters; /* the buffer's */
    uint64_t *starts;
    size_t count;
} pair_set;

/* Random DNA against a copy with 2% substitutions, 0.5% insertions and 0.5% deletions. */
pair_set make_dna_pairs(size_t count, size_t length);

/* Every query with every target. */
pair_set make_all_pairs(const collection *queries, const collection *targets);

void pair_set_free(pair_set *self);

#endif
