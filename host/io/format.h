/* Telling from a file's first bytes that it is not plain text. */
#ifndef FALLWAY_IO_FORMAT_H
#define FALLWAY_IO_FORMAT_H

#include <fallway.h>

#define CONTAINER_COUNT (FWY_CONTAINER_RAW_DEFLATE + 1)

typedef enum file_format_kind {
    FILE_FORMAT_CONTAINER,
    FILE_FORMAT_SKIPPABLE, /* a frame of zstd or LZ4 that holds no data */
    FILE_FORMAT_OTHER_COMPRESSION,
    FILE_FORMAT_WIDE_TEXT,
    FILE_FORMAT_TABLE
} file_format_kind;

typedef struct file_format {
    file_format_kind kind;
    const char *name;
    const char *decoder;     /* a command that makes it plain */
    fwy_container container; /* BGZF counts as gzip */
} file_format;

static inline bool file_format_is_decoded(const file_format *format)
{
    return format->kind == FILE_FORMAT_CONTAINER || format->kind == FILE_FORMAT_SKIPPABLE;
}

static inline bool file_format_is_compression(const file_format *format)
{
    return file_format_is_decoded(format) || format->kind == FILE_FORMAT_OTHER_COMPRESSION;
}

/* NULL for plain bytes. Sets *wants_more if the answer could change with the bytes that follow. It
 * never does for a line of ordinary text, whose writer may be waiting for the result. */
const file_format *file_format_of(fwy_input head, bool *wants_more);

/* The same for bytes that should be compressed, where less of a signature is enough. */
const file_format *compression_of(fwy_input head, bool *wants_more);

extern const file_format raw_deflate_format;

/* The whole size of the skippable frame that starts here; 0 if none does, or its header is cut. */
uint64_t skippable_frame_size(const uint8_t *data, size_t size);

#endif
