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

/* How many of the `most` documents from number `first` end at or before `place`. */
size_t text_range_documents_until(const text_range *self, size_t first, size_t most,
                                  uint64_t place);

/* The ABI allows no document end at offset 0 of a job, so the host completes such empty documents
 * itself. This gives `output` to those from number `first` that end at `place`, and returns the
 * number of the next. */
size_t text_range_pass_empty(const text_range *self, size_t first, uint64_t place, uint64_t output);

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
