/* Reads a file with a document on each line, as plain text or JSON Lines, a batch at a time. */
#ifndef FALLWAY_CLI_DOCUMENTS_H
#define FALLWAY_CLI_DOCUMENTS_H

#include "cli/cli.h"

/* Document i is `text` from offsets[i] up to offsets[i + 1]. */
typedef fwy_status documents_fn(void *context, fwy_input text, const uint64_t *offsets,
                                size_t count);

/* With `field` NULL, a document is a line less its LF or CRLF. Otherwise it is that string field of
 * each line that is not blank. Bad input from `take` is blamed on the file. */
fwy_status documents_read(const char *path, const char *field, documents_fn *take, void *context);

#endif
