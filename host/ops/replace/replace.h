/* fwy_replace and fwy_replace_batch, within a call. */
#ifndef FALLWAY_OPS_REPLACE_REPLACE_H
#define FALLWAY_OPS_REPLACE_REPLACE_H

#include "dispatch/call.h"

/* Reads the options, and clears the results that they name. */
fwy_status replace_begin(const fwy_rules *rules, const fwy_replace_options *options,
                         fwy_replace_options *chosen);

/* `options` come from replace_begin, and `output` is empty unless it holds the input. */
fwy_status replace_text(call *call, const fwy_rules *rules, fwy_input input,
                        const fwy_replace_options *options, fwy_buffer *output);

/* The same, but it adds to `output` and to the results. */
fwy_status replace_appending(call *call, const fwy_rules *rules, fwy_input input,
                             const fwy_replace_options *options, fwy_buffer *output);

/* Documents that lie end to end in host memory. */
typedef struct replace_documents {
    const uint8_t *text;
    const uint64_t *offsets; /* count + 1 of them */
    size_t count;
} replace_documents;

/* As replace_text, into an empty library buffer. */
fwy_status replace_batch(call *call, const fwy_rules *rules, replace_documents documents,
                         const fwy_replace_options *options, fwy_buffer *output,
                         uint64_t *output_offsets);

#endif
