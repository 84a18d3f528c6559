/* Runs every pass of a rule list over text that comes in pieces, in bounded memory. */
#ifndef FALLWAY_OPS_REPLACE_CHAIN_H
#define FALLWAY_OPS_REPLACE_CHAIN_H

#include "ops/replace/pass.h"

typedef struct chain chain;

/* It adds to the results named in `options`, which the caller clears. */
fwy_status chain_open(const fwy_rules *rules, const fwy_replace_options *options, chain **opened);
void chain_close(chain *self);

/* Appends to `output` what is certain from the text between *position and `end`, and moves
 * *position past what that took. After a text that `is_last`, a chain of plain rules is ready for
 * another. */
fwy_status chain_push(chain *self, call *call, fwy_input text, uint64_t *position, uint64_t end,
                      bool is_last, fwy_buffer *output);

/* How many of the bytes that it took last must lie before *position in the next push. */
uint64_t chain_context(const chain *self);

/* Adds the matches of a finished pass to the caller's total. The task's input began `base` bytes
 * into the whole text. */
void matches_add(fwy_matches *total, const pass_task *done, uint64_t base);

#endif
