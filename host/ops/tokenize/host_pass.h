/* Running a text_task for a vocabulary whose ids may need a pass on the host. */
#ifndef FALLWAY_OPS_TOKENIZE_HOST_PASS_H
#define FALLWAY_OPS_TOKENIZE_HOST_PASS_H

#include "ops/tokenize/close_calls.h"
#include "ops/tokenize/text_task.h"

/* Reads the caller's choice into flags of fwy_tokenize_params. */
fwy_status read_special_choice(const fwy_vocab *vocab, fwy_special_tokens choice, uint32_t *flags);

/* Runs a task that was made for `vocab`, and does what its ids still need on the host. It appends
 * to `ids`, which may be NULL to count them. `score` carries a document from one task to the next,
 * and `offset` is the number of bytes before the task's, for messages. */
fwy_status run_text_task(call *call, const fwy_vocab *vocab, text_task *task, running_score *score,
                         uint64_t offset, fwy_buffer *ids);

/* Whether run_text_task does more than dispatch. It then needs the ids even to count them. */
bool ids_pass_through_host(const fwy_vocab *vocab);

#endif
