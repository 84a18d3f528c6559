/* The tile formats that their own libraries decode: DEFLATE, zstd, LZ4 and Snappy. */
#ifndef FALLWAY_CPU_TILES_LIBRARIES_H
#define FALLWAY_CPU_TILES_LIBRARIES_H

#include <fallway/plugin/tiles.h>

#include "cpu/tiles/driver.h"

/* One thread's. It starts zeroed. */
typedef struct tile_libraries {
    struct libdeflate_decompressor *inflater;
    struct ZSTD_DCtx_s *zstd;
} tile_libraries;

/* False if memory runs out. */
bool libraries_prepare(tile_libraries *self, fwy_tiles_variant variant);
void libraries_clear(tile_libraries *self);

/* As a decoder of tiles_kernels. */
bool libraries_decode(const tile_libraries *self, fwy_tiles_variant variant, cpu_tile *tile);

#endif
