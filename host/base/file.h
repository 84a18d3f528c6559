/* Reading the files that users name: gzipped or not, and "-" for standard input. */
#ifndef FALLWAY_BASE_FILE_H
#define FALLWAY_BASE_FILE_H

#include "base/bytes.h"

typedef struct file_reader file_reader;

/* The name to use in messages. */
const char *file_display_name(const char *path);

/* `path` must outlive the reader. */
fwy_status file_open(const char *path, file_reader **reader);

/* Appends up to `limit` more bytes to `contents`; fewer only at the end of the file. */
fwy_status file_read(file_reader *reader, size_t limit, bytes *contents);

void file_close(file_reader *reader);

/* Appends the whole file to `contents`, which the caller frees either way. More than `limit` bytes
 * is bad input. */
fwy_status file_read_all(const char *path, size_t limit, bytes *contents);

#endif
