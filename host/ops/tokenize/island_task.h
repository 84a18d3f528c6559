/* The tasks that survey and edit the islands of a text; see plugin/tokenize_islands.h. */
#ifndef FALLWAY_OPS_TOKENIZE_ISLAND_TASK_H
#define FALLWAY_OPS_TOKENIZE_ISLAND_TASK_H

#include <fallway/plugin/tokenize_islands.h>

#include "ops/tokenize/text_task.h"

/* What both tasks read. */
typedef struct island_source {
    blob *vocab;
    blob *rules;
    fwy_vocab_root root;
    text_range range; /* it lists its documents, the last of which ends with it */
} island_source;

/* Input 4 of an edit. */
typedef struct island_edits {
    bytes table;
    uint32_t slot_count;
    uint32_t growth; /* no island becomes more than this many times as long */
} island_edits;

typedef struct island_task {
    task base;
    island_source source;
    bytes *keys;        /* a survey's, in which those of different slices may repeat */
    island_edits edits; /* an edit's, borrowed */

    /* These record the progress so far. */
    uint64_t output_size;
    size_t documents_done;
    uint64_t stalled_length; /* the length of the latest slice, if it consumed nothing */
    bool needs_full_room;
} island_task;

/* It ends with less than its work done if the islands are too long or too varied to list. */
island_task survey_task_for(island_source source, bytes *keys);

/* range.id_ends, which must not be the document ends, receives their places in the output. */
island_task edit_task_for(island_source source, island_edits edits);

#endif
