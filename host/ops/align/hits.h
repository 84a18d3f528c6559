/* Choosing the hits of a batch of queries, as their scores arrive. */
#ifndef FALLWAY_OPS_ALIGN_HITS_H
#define FALLWAY_OPS_ALIGN_HITS_H

#include "base/bytes.h"
#include "ops/align/scan.h"

typedef struct hit_table {
    const fwy_sequences *targets;
    bool has_bits;    /* rather than whole scores */
    uint32_t strands; /* rows of scores for each query */
    int32_t least;    /* the lowest score key that is kept */
    uint32_t top;     /* 0 keeps every target in its own place */
    uint32_t width;   /* places for each query */

    uint32_t query_count;
    bytes places; /* the caller frees it */
} hit_table;

/* Needs at least one target. */
hit_table hits_table(const fwy_sequences *targets, const fwy_align_options *options, bool has_bits);

/* Makes room for another batch. */
fwy_status hits_begin(hit_table *self, uint32_t query_count);

scan_sink hits_take;

/* Appends the fwy_hit of the batch's query `row`, whose place in its file is `query`. Once only. */
fwy_status hits_list(hit_table *self, uint32_t row, uint32_t query, bytes *hits);

#endif
