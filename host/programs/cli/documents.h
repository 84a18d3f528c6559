/* Reads a file with a document on each line, as plain text or JSON Lines, a batch at a time. */
#ifndef FALLWAY_PROGRAMS_CLI_DOCUMENTS_H
#define FALLWAY_PROGRAMS_CLI_DOCUMENTS_H

#include "programs/cli/cli.h"

/* Document i is `text` from offsets[i] up to offsets[i + 1], and came from line lines[i]. */
typedef struct document_batch {
    const char *file_name;
    fwy_input text;
    const uint64_t *offsets;
    const uint64_t *lines;
    size_t count;
} document_batch;

typedef fwy_status documents_fn(void *context, document_batch batch);

/* With `field` NULL, a document is a line less its LF or CRLF. Otherwise it is that string field of
 * each line that is not blank. No message quotes a document, since it may be private. */
fwy_status documents_read(const char *path, const char *field, documents_fn *take, void *context);

#endif
