/* Takes documents through a stage, on all threads if they are long enough to share. */
#ifndef FALLWAY_OPS_TOKENIZE_PREPARE_H
#define FALLWAY_OPS_TOKENIZE_PREPARE_H

#include "dispatch/call.h"
#include "ops/tokenize/stage.h"

typedef struct text_batch {
    text_view text; /* its flags are for the first document and the last */
    uint64_t *ends; /* of the documents; the last is that of the text */
    size_t count;
} text_batch;

/* Memory that can serve one batch after another. Zeroed, it is empty. */
typedef struct prepare_space {
    text_store result;
    step_scratch scratch;
} prepare_space;

void prepare_space_free(prepare_space *self);

/* Points *text, which is one document or a part of one, at the result. */
fwy_status prepare_text(const stage_run *stage, text_view *text, prepare_space *space);

/* Points the batch at the result, and moves its ends. A text that does not change stays where it
 * is. */
fwy_status prepare_batch(call *call, const stage_run *stage, text_batch *batch,
                         prepare_space *space);

#endif
