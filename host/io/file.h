/* Loading the files that users name, through a fwy_reader. `flags` are FWY_READER_*. */
#ifndef FALLWAY_IO_FILE_H
#define FALLWAY_IO_FILE_H

#include "base/bytes.h"

DEFINE_SCOPED_HANDLE(fwy_reader)

/* The name to use in messages. */
const char *file_display_name(const char *path);

/* Opens a reader whose pieces suit file_append_piece. */
fwy_status file_open(const char *path, uint64_t flags, fwy_reader **reader);

/* Appends the reader's next piece to `contents`. At the end of the file it appends nothing. */
fwy_status file_append_piece(fwy_reader *reader, bytes *contents);

/* Reads the whole file into `contents`, which starts empty and which the caller frees either way.
 * More than `limit` bytes is bad input. */
fwy_status file_read_all(const char *path, uint64_t flags, size_t limit, bytes *contents);

#endif
