/* From the candidates of a whole database to the caller's hits. */
#ifndef FALLWAY_PIPELINES_SEARCH_REPORT_H
#define FALLWAY_PIPELINES_SEARCH_REPORT_H

#include "pipelines/search/candidates.h"

/* Traces the batch's candidates, which it leaves in another order, and appends their hits to
 * `output`. `log_space` is from plan_log_space. It adds to *hit_count. */
fwy_status report_hits(call *call, const query_batch *batch, double log_space, fwy_buffer *output,
                       uint64_t *hit_count);

#endif
