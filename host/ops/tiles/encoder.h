/*
 * Compresses single tiles. libdeflate chooses the blocks, matches and codes of DEFLATE; for
 * GDeflate and crush v2 its stream is then read back and laid out again in lanes. zstd, LZ4 and
 * Snappy are left to their libraries, at their usual levels.
 */
#ifndef FALLWAY_OPS_TILES_ENCODER_H
#define FALLWAY_OPS_TILES_ENCODER_H

#include <fallway.h>

#define ENCODER_MAX_PLAIN_SIZE 65536
/* Enough for any tile in DEFLATE or GDeflate. */
#define ENCODER_ROOM (ENCODER_MAX_PLAIN_SIZE + 4096)

/* One thread at a time. */
typedef struct tile_encoder tile_encoder;

/* `level` is libdeflate's. NULL if memory runs out. */
tile_encoder *encoder_open(int level);
void encoder_close(tile_encoder *self);

/* Returns the tile's size, or 0 if it would exceed `room`. Crush v1 is not written. */
size_t encode_tile(tile_encoder *self, fwy_tile_format format, const uint8_t *plain, size_t size,
                   uint8_t *packed, size_t room);

#endif
