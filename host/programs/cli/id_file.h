/* Files of token ids, in the formats that tokenize writes and detokenize reads. */
#ifndef FALLWAY_PROGRAMS_CLI_ID_FILE_H
#define FALLWAY_PROGRAMS_CLI_ID_FILE_H

#include "programs/cli/cli.h"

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

/* Writes the text for the ids of the file at `path`. A .npy is recognised in place of decimal. Each
 * of its rows, if it has them, is a document of its own, and ends with a newline. */
fwy_status id_file_decode(const cli *frame, const char *path, id_format format,
                          const fwy_vocab *vocab, const fwy_detokenize_options *options,
                          cli_output *output);

#endif
