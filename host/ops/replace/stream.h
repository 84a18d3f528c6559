#ifndef FALLWAY_OPS_REPLACE_STREAM_H
#define FALLWAY_OPS_REPLACE_STREAM_H

#include "dispatch/stream.h"
#include "support/util.h"

extern const stream_class replace_stream_class;

/* Makes its state, which adds to the results named in `options`. */
fwy_status replace_stream_open(const fwy_rules *rules, const fwy_replace_options *options,
                               void **state);

#endif
