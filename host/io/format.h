/* Telling from a file's first bytes that it is not plain text. */
#ifndef FALLWAY_IO_FORMAT_H
#define FALLWAY_IO_FORMAT_H

#include <fallway.h>

typedef enum file_format_kind {
    FILE_FORMAT_GZIP,
    FILE_FORMAT_OTHER_COMPRESSION,
    FILE_FORMAT_WIDE_TEXT
} file_format_kind;

typedef struct file_format {
    file_format_kind kind;
    const char *name;
    const char *decoder; /* a command that makes it plain */
} file_format;

/* NULL for plain bytes. Sets *wants_more if the answer could change with the bytes that follow. It
 * never does for a line of ordinary text, whose writer may be waiting for the result. */
const file_format *file_format_of(fwy_input head, bool *wants_more);

#endif
