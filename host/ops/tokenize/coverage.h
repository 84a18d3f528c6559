/* Refuses text that a greedy vocabulary with no unknown token cannot cover.
 *
 * The plugin ABI has no such error: a backend gives the header's unknown_id and goes on. So that id
 * is set to one that no token has, and the host looks for it among the ids. */
#ifndef FALLWAY_OPS_TOKENIZE_COVERAGE_H
#define FALLWAY_OPS_TOKENIZE_COVERAGE_H

#include "ops/tokenize/text_task.h"
#include "ops/tokenize/vocab.h"

/* Runs `task`, which must not be a count, and appends its ids to `ids`, or drops them if that is
 * NULL. `offset` is the place of the task's first byte in the user's text, for the message. */
fwy_status coverage_dispatch(call *call, text_task *task, uint64_t offset, fwy_buffer *ids);

#endif
