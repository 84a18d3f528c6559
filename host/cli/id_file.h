/* Files of token ids, in the formats that tokenize writes and detokenize reads. */
#ifndef FALLWAY_CLI_ID_FILE_H
#define FALLWAY_CLI_ID_FILE_H

#include "cli/cli.h"

typedef enum id_format {
    ID_FORMAT_DECIMAL,
    ID_FORMAT_ROWS,
    ID_FORMAT_U16,
    ID_FORMAT_U32,
    ID_FORMAT_NPY
} id_format;

extern const char *const id_format_names[];

typedef struct id_writer {
    cli_output *output;
    id_format format;
    FILE *spool; /* holds a .npy's ids until their number is known, if the output cannot seek */
    uint64_t count;
    bool is_mid_row;
} id_writer;

/* Call id_writer_close whatever the outcome. */
fwy_status id_writer_open(id_writer *self, cli_output *output, id_format format);

/* A fwy_sink_fn for whole uint32_t ids, with an id_writer as context. It prints its failure. */
bool id_writer_write(void *writer, const void *ids, size_t size);

bool id_writer_end_document(id_writer *self);

/* Completes the file if `status` is FWY_OK. Returns the final status. */
fwy_status id_writer_close(id_writer *self, fwy_status status);

/* Feeds the ids of the file at `path` to `stream` as uint32_t, and finishes the stream. A .npy is
 * recognised in place of decimal. */
fwy_status id_file_feed(const cli *frame, const char *path, id_format format, fwy_stream *stream,
                        fwy_buffer *output);

#endif
