/* Runs every pass of a rule list over text that comes in pieces, in bounded memory. */
#ifndef FALLWAY_REPLACE_CHAIN_H
#define FALLWAY_REPLACE_CHAIN_H

#include "dispatch/stream.h"
#include "replace/pass.h"

/* The state for chain_class. It adds to the results named in `options`, which the caller clears. */
fwy_status chain_open(const fwy_rules *rules, const fwy_replace_options *options, void **state);

extern const stream_class chain_class;

/* Adds the matches of a finished pass to the caller's total. The task's input began `base` bytes
 * into the whole text. */
void matches_add(fwy_matches *total, const pass_task *done, uint64_t base);

#endif
