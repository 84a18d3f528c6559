/* Takes resident text through a stage on its device, as plugin/tokenize_islands.h describes. */
#ifndef FALLWAY_OPS_TOKENIZE_ISLANDS_H
#define FALLWAY_OPS_TOKENIZE_ISLANDS_H

#include "ops/tokenize/stage.h"
#include "ops/tokenize/text_task.h"

typedef enum island_outcome {
    ISLANDS_UNSUITED, /* the host must do it */
    ISLANDS_UNCHANGED,
    ISLANDS_EDITED
} island_outcome;

/* `range` lists its documents. If they are edited, `result` gets the text and range.id_ends their
 * new ends. */
fwy_status islands_apply(call *call, const stage_run *stage, fwy_input text, text_range range,
                         fwy_buffer *result, island_outcome *outcome);

#endif
