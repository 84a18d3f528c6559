/* An archive of zstd, LZ4, Snappy, xz, bzip2 or zlib. Only seekable zstd has a table of its tiles;
 * a range of any other is decoded from the file's start. */
#ifndef FALLWAY_OPS_TILES_STREAM_ARCHIVE_H
#define FALLWAY_OPS_TILES_STREAM_ARCHIVE_H

#include "dispatch/call.h"
#include "ops/tiles/archive.h"

static inline bool is_stream_container(fwy_container container)
{
    return container >= FWY_CONTAINER_ZSTD && container != FWY_CONTAINER_GZIP;
}

/* Sets the container and the checkpoints, if the archive is one of these. */
fwy_status stream_archive_load(fwy_archive *self);

fwy_tile stream_archive_tile(const fwy_archive *self, size_t index);

/* Appends the range to `output`. It begins within the tile of that index, if there are tiles. */
fwy_status stream_archive_read(const fwy_archive *self, call *call, size_t index, uint64_t offset,
                               uint64_t length, fwy_buffer *output);

#endif
