/* Decoding a list of tiles: the task that every way of decompressing ends in. */
#ifndef FALLWAY_OPS_TILES_BATCH_H
#define FALLWAY_OPS_TILES_BATCH_H

#include "dispatch/call.h"

typedef struct tile_batch {
    fwy_tile_format format;
    const fwy_tile *tiles; /* each has passed check_tile_sizes, and lies within the input */
    size_t count;
    fwy_tile_status *statuses; /* as in fwy_tiles_options */
    bool is_unconfirmed;       /* takes the backend's word for what is damaged */

    /* For messages: the first tile's number, and the input's offset in its file. */
    uint64_t first_number;
    uint64_t file_offset;
} tile_batch;

/* Checks a tile's sizes against the limits. The message does not name the tile. */
fwy_status check_tile_sizes(fwy_tile_format format, const fwy_tile *tile);

/* Says that the current failure is that of the tile with this number and offset in its file. */
fwy_status blame_tile(fwy_status status, uint64_t number, uint64_t offset);

fwy_status batch_decode(call *call, const tile_batch *tiles, fwy_input input, fwy_buffer *output);
fwy_status batch_append(call *call, const tile_batch *tiles, fwy_input input, fwy_buffer *output);

/* A tile_decoder, for a caller that has the format's library to fall back on. That is much faster
 * than a worker that has stopped answering, and than the reference, which therefore gets the tiles
 * only if it is listed first. */
fwy_status batch_offer(call *call, fwy_tile_format format, fwy_input input, const fwy_tile *tiles,
                       size_t count, fwy_buffer *output);

/* Decodes for the statuses or the failure alone. */
fwy_status batch_verify(call *call, const tile_batch *tiles, fwy_input input);

#endif
