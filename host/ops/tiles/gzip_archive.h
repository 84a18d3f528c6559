/* An archive of plain gzip. It has no tiles, and perhaps an index. */
#ifndef FALLWAY_OPS_TILES_GZIP_ARCHIVE_H
#define FALLWAY_OPS_TILES_GZIP_ARCHIVE_H

#include "dispatch/call.h"
#include "ops/tiles/archive.h"

/* Whether the archive's bytes begin with a gzip member that is not one of BGZF. */
fwy_status archive_is_plain_gzip(const fwy_archive *self, bool *is_plain_gzip);

/* Opens `index_file`, if there is one, and checks that it is this file's. */
fwy_status gzip_archive_load(fwy_archive *self);

/* Appends the range to `output`. */
fwy_status gzip_archive_read(const fwy_archive *self, call *call, uint64_t offset, uint64_t length,
                             fwy_buffer *output);

#endif
