/* The task of a search: a batch of queries or profiles against a whole database. */
#ifndef FALLWAY_OPS_ALIGN_SCAN_H
#define FALLWAY_OPS_ALIGN_SCAN_H

#include <fallway/plugin/align.h>

#include "dispatch/call.h"

/* Gets the scores, int32_t or float, against `count` targets from rank `first`: a row a query.
 * A scan that is redone begins again at rank 0, and what came before no longer counts. */
typedef fwy_status scan_sink(void *context, const void *scores, uint32_t first, uint32_t count);

typedef struct scan {
    const fwy_align_scoring *scoring; /* NULL for profiles */
    const uint8_t *queries;           /* their letters or nodes */
    const uint64_t *starts;           /* within `queries` */
    uint32_t query_count;
    const fwy_sequences *targets; /* at least one */
    scan_sink *sink;
    void *context;
} scan;

/* A batch is bounded, and so is the memory for its scores. */
#define SCAN_MOST_QUERY_BYTES (UINT64_C(4) << 20)
uint32_t scan_most_queries(const fwy_sequences *targets);

/* Whether a batch of `count` queries, of this many letters, takes another. An empty one does. */
static inline bool scan_has_room(const fwy_sequences *targets, uint32_t count, uint64_t letters)
{
    return count < scan_most_queries(targets) && letters < SCAN_MOST_QUERY_BYTES;
}

fwy_status scan_run(call *call, const scan *plan);

#endif
