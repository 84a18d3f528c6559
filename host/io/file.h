/* Loading the files that users name, through a fwy_reader. `flags` are FWY_READER_*. */
#ifndef FALLWAY_IO_FILE_H
#define FALLWAY_IO_FILE_H

#include "base/bytes.h"

typedef struct file_reader file_reader;

/* The name to use in messages. */
const char *file_display_name(const char *path);

fwy_status file_open_with(const char *path, uint64_t flags, file_reader **reader);
#define file_open(path, reader) file_open_with(path, 0, reader)

/* Appends up to `limit` more bytes to `contents`; fewer only at the end of the file. */
fwy_status file_read(file_reader *reader, size_t limit, bytes *contents);

void file_close(file_reader *reader);

/* Appends the whole file to `contents`, which the caller frees either way. More than `limit` bytes
 * is bad input. */
fwy_status file_read_all_with(const char *path, uint64_t flags, size_t limit, bytes *contents);
#define file_read_all(path, limit, contents) file_read_all_with(path, 0, limit, contents)

#endif
