#ifndef FALLWAY_OPS_ALIGN_SEARCH_H
#define FALLWAY_OPS_ALIGN_SEARCH_H

#include "dispatch/call.h"

/* fwy_align and fwy_align_profiles within a call, appending to `output`. */
fwy_status search_sequences(call *call, const fwy_sequences *queries, const fwy_sequences *targets,
                            const fwy_align_options *options, fwy_buffer *output);
fwy_status search_profiles(call *call, const fwy_profiles *profiles, const fwy_sequences *targets,
                           const fwy_align_options *options, fwy_buffer *output);

#endif
