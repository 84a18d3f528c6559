/* Opening a fwy_reader from inside the library. The public calls that do so are in
 * pipelines/reader, which adds the decoders that need an operation. */
#ifndef FALLWAY_IO_READER_H
#define FALLWAY_IO_READER_H

#include "io/unpacker.h"

/* Reads `path`, or `memory` if that is NULL. `backends` is used if the options name an engine. */
fwy_status reader_open(const char *path, fwy_input memory, const fwy_reader_options *theirs,
                       const backend_decoders *backends, fwy_reader **reader);

#endif
