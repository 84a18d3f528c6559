/* Writing a container: what compress.c does for all of them, and what each does for itself. */
#ifndef FALLWAY_OPS_TILES_WRITER_H
#define FALLWAY_OPS_TILES_WRITER_H

#include "base/progress.h"
#include "ops/tiles/containers.h"
#include "ops/tiles/encoder.h"
#include "ops/tiles/spool.h"

/* A tile as it goes into the file. */
typedef struct packed_tile {
    const uint8_t *plain;
    size_t plain_size;
    uint8_t *data;
    size_t room; /* enough for any tile, with its header, trailer and padding */

    /* Set by packing. */
    size_t size;    /* 0 if the container cannot hold it */
    uint32_t check; /* whatever else the container must know of it */
} packed_tile;

/* What one thread packs with. */
typedef struct tile_packer {
    int level;     /* 0 stores */
    void *library; /* NULL until the container's class makes something */

    /* While it packs. Only the calling thread has `caller`, and tells the others. */
    progress *caller;
    atomic_bool *is_cancelled;
} tile_packer;

/* For between the steps of a slow tile. */
static inline bool packer_is_cancelled(const tile_packer *self)
{
    if (self->caller && progress_poll(self->caller, 0))
        *self->is_cancelled = true;
    return *self->is_cancelled;
}

typedef struct container_writer {
    const struct container_class *class;
    fwy_compress_options options;
    size_t tile_size;

    /* So far. */
    uint64_t tile_count;
    uint64_t plain_size;
    uint64_t tiles_size;
    size_t latest_size;
    uint32_t crc;
    void *library; /* the class's own */

    spool tiles; /* those that wait for the totals */
    spool table; /* the container's table or index, or the .gzi */
} container_writer;

typedef struct container_class {
    size_t tile_size;
    uint64_t most_tiles;
    int usual_level;

    /* Any thread. False if memory runs out, or it stopped for packer_is_cancelled. */
    bool (*pack)(tile_packer *packer, packed_tile *tile);

    /* Takes the next tile. The writer's totals do not yet count it. */
    fwy_status (*add)(container_writer *self, call *call, packed_tile *tile, bool is_last,
                      fwy_buffer *output);

    /* These are optional. */
    fwy_status (*finish)(container_writer *self, call *call, fwy_buffer *output);
    fwy_status (*begin)(container_writer *self, call *call, fwy_buffer *output);
    void (*clear)(container_writer *self);
    void (*free_library)(void *library); /* a packer's */

    bool takes_tile_size; /* the caller may choose a smaller one */
} container_class;

extern const container_class gzip_writer;
extern const container_class zstd_writer;
extern const container_class lz4_writer;
extern const container_class snappy_writer;
extern const container_class xz_writer;
extern const container_class bzip2_writer;

/* NULL for an unknown one. */
const container_class *container_class_of(fwy_container container);

#endif
