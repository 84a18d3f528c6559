/* fwy_align by way of windows: for targets as long as a chromosome, and for every site. */
#ifndef FALLWAY_OPS_ALIGN_LONG_TARGETS_H
#define FALLWAY_OPS_ALIGN_LONG_TARGETS_H

#include "dispatch/call.h"

typedef struct align_request {
    const fwy_align_options *options;
    const fwy_matrix *rules;
    const fwy_sequences *queries;
    const fwy_sequences *targets;
} align_request;

bool needs_windows(const align_request *request);

/* Appends to `output`. */
fwy_status search_windows(call *call, const align_request *request, fwy_buffer *output);

#endif
