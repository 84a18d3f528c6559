/* `fallway decompress --index`. */
#ifndef FALLWAY_PROGRAMS_CLI_GZIP_INDEX_H
#define FALLWAY_PROGRAMS_CLI_GZIP_INDEX_H

#include "programs/cli/cli.h"

/* Gives the sink `output` what the gzip file at `path` holds, and writes its index to `index_path`,
 * or beside the file if that is NULL. */
fwy_status cli_decompress_with_index(const cli *self, const char *path, const char *index_path,
                                     fwy_buffer *output);

#endif
