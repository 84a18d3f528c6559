/* Batches of separate pairs: the caller's own, and the hits of a search that are to be traced. */
#ifndef FALLWAY_OPS_ALIGN_PAIRS_H
#define FALLWAY_OPS_ALIGN_PAIRS_H

#include "dispatch/call.h"

typedef struct pair_batch {
    const fwy_matrix *rules; /* from scoring_prepare */
    fwy_input letters;
    const uint64_t *starts;
    uint64_t count;
    bool traceback;
    const fwy_hit *hits; /* what each pair stands for; NULL if only for itself */
} pair_batch;

/* Appends a score, or an alignment, for each pair. */
fwy_status pairs_run(call *call, const pair_batch *batch, fwy_buffer *output);

fwy_status pairs_check_traceable(uint64_t query_length, uint64_t target_length);

#endif
