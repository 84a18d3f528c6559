#ifndef FALLWAY_OPS_TILES_ARCHIVE_H
#define FALLWAY_OPS_TILES_ARCHIVE_H

#include "ops/tiles/scanner.h"

/* How much of a file is read at a time: more than any part of a container. */
#define ARCHIVE_WINDOW_SIZE (32 * MIB)

struct fwy_archive {
    char *path; /* NULL if it is in memory */
    int fd;
    const uint8_t *memory;
    uint64_t size;

    scanner head;      /* as it stood at the first tile */
    char *index_file;  /* the index that was read, or NULL */
    bytes checkpoints; /* where each tile starts, and where the last ends */
    bytes tile_hashes; /* 32 bits for each, if a zstd seek table has them */
    struct gzip_index *gzip_index;
};

static inline const tile_checkpoint *archive_checkpoints(const fwy_archive *self)
{
    return (const tile_checkpoint *)self->checkpoints.data;
}

/* Lends `size` bytes from `offset`, which lie within the container. They may be in `scratch`. */
fwy_status archive_read(const fwy_archive *self, uint64_t offset, uint64_t size, bytes *scratch,
                        const uint8_t **data);

/* A scanner that stands at a checkpoint. It needs no clearing. */
scanner archive_seek(const fwy_archive *self, size_t index);

/* Checks that such a scanner has passed as many plain bytes as a later checkpoint says. */
fwy_status archive_check_end(const scanner *ended, tile_checkpoint end);

/* Refuses a range that starts past the end. */
fwy_status archive_check_offset(uint64_t offset, uint64_t plain_size);

/* Puts the file's name before the message of bad input. */
fwy_status archive_blame(const fwy_archive *self, fwy_status status);

/* Fills `checkpoints` from the container's own table or index, or a .gzi, or by scanning. */
fwy_status archive_find_tiles(fwy_archive *self);

#endif
