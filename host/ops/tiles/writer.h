/* Writing a container: what compress.c does for all of them, and what each does for itself. */
#ifndef FALLWAY_OPS_TILES_WRITER_H
#define FALLWAY_OPS_TILES_WRITER_H

#include "ops/tiles/containers.h"
#include "ops/tiles/encoder.h"
#include "ops/tiles/spool.h"

/* Room for a tile with its header, trailer and padding. */
#define PACKED_TILE_ROOM ENCODER_ROOM

/* A tile as it goes into the file. */
typedef struct packed_tile {
    size_t size;
    size_t plain_size;
    uint8_t data[PACKED_TILE_ROOM];
} packed_tile;

typedef struct container_writer {
    const struct container_class *class;
    fwy_compress_options options;

    /* So far. */
    uint64_t tile_count;
    uint64_t plain_size;
    uint64_t tiles_size;
    size_t latest_size;

    spool tiles; /* those that wait for the totals */
    spool table; /* the container's table or index, or the .gzi */
} container_writer;

typedef struct container_class {
    const char *name;
    size_t tile_size;
    uint64_t most_tiles;

    /* Fills a slot, but for its plain size, which is given. Any thread. */
    void (*pack)(tile_encoder *coder, const uint8_t *plain, packed_tile *tile);

    /* Takes the next tile. The writer's totals do not yet count it. */
    fwy_status (*add)(container_writer *self, call *call, packed_tile *tile, bool is_last,
                      fwy_buffer *output);
    fwy_status (*finish)(container_writer *self, call *call, fwy_buffer *output);
} container_class;

/* NULL for an unknown one. */
const container_class *container_class_of(fwy_container container);

#endif
