/* The task that tokenizes a range of its input. */
#ifndef FALLWAY_OPS_TOKENIZE_TEXT_TASK_H
#define FALLWAY_OPS_TOKENIZE_TEXT_TASK_H

#include <fallway/plugin/tokenize.h>

#include "dispatch/task.h"

typedef struct text_range {
    uint64_t start;
    uint64_t end;
    bool is_last; /* if not, the task may leave a tail that has no cut */

    const uint64_t *document_ends; /* places in the input, from `start` to `end` */
    size_t document_count;
    uint64_t *id_ends; /* receives the number of ids up to each of them; may be NULL */
} text_range;

typedef struct text_task {
    task base;
    blob *vocab;
    uint32_t flags;
    fwy_input input; /* empty in the copy that task_class.keep makes */
    text_range range;

    /* These record the progress so far. */
    uint64_t id_count;
    size_t documents_done;
    uint64_t stalled_length; /* the length of the latest slice, if it consumed nothing */
    bool needs_full_room;
} text_task;

/* `flags` are those of fwy_tokenize_params. */
text_task text_task_for(blob *vocab, uint32_t flags, fwy_input input, text_range range);

#endif
