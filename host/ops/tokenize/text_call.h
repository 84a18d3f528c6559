/* Tokenizes whole documents: their stages, a backend, and any pass over the ids on the host. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_CALL_H
#define FALLWAY_OPS_TOKENIZE_TEXT_CALL_H

#include "ops/tokenize/host_pass.h"
#include "ops/tokenize/prepare.h"

/* Memory that can serve one call after another. Zeroed, it is empty. */
typedef struct text_call_space {
    prepare_space stages[STAGE_COUNT];
    bytes ends;
} text_call_space;

void text_call_space_free(text_call_space *self);

typedef struct text_call {
    call *call;
    const fwy_vocab *vocab;
    uint32_t flags;
    fwy_input text;
    text_range range;
    text_call_space *space; /* NULL if the text has been through its stages */
} text_call;

/* Checks the offsets of a batch, and makes them a range whose id_ends are not set. */
fwy_status read_text_offsets(fwy_input text, const uint64_t *text_offsets, size_t count,
                             text_range *range);

/* `ids` may be NULL, to count them. */
fwy_status run_text_call(text_call *self, fwy_buffer *ids, uint64_t *count);

void note_host_stage(call *call, const stage_run *stage);

#endif
