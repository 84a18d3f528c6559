#include "cpu/tiles/libraries.h"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

bool libraries_prepare(tile_libraries *self, fwy_tiles_variant variant)
{
    if (variant == FWY_TILES_DEFLATE)
        return self->inflater || (self->inflater = libdeflate_alloc_decompressor());
    return variant != FWY_TILES_ZSTD || self->zstd || (self->zstd = ZSTD_createDCtx());
}

void libraries_clear(tile_libraries *self)
{
    libdeflate_free_decompressor(self->inflater);
    ZSTD_freeDCtx(self->zstd);
}

/* libzstd would also take several frames, skippable ones, or those of its first releases. */
static bool is_one_frame(const cpu_tile *tile)
{
    return tile->packed_size >= sizeof(uint32_t) && load_u32(tile->packed) == ZSTD_MAGICNUMBER &&
           ZSTD_findFrameCompressedSize(tile->packed, tile->packed_size) == tile->packed_size;
}

bool libraries_decode(const tile_libraries *self, fwy_tiles_variant variant, cpu_tile *tile)
{
    const char *const packed = (const char *)tile->packed;
    char *const plain = (char *)tile->plain;
    size_t size = tile->produced = tile->plain_size;
    switch (variant) {
    case FWY_TILES_ZSTD:
        return is_one_frame(tile) &&
               ZSTD_decompressDCtx(self->zstd, plain, size, packed, tile->packed_size) == size;
    case FWY_TILES_LZ4:
        return LZ4_decompress_safe(packed, plain, (int)tile->packed_size, (int)size) == (int)size;
    case FWY_TILES_SNAPPY:
        return snappy_uncompress(packed, tile->packed_size, plain, &size) == SNAPPY_OK &&
               size == tile->plain_size;
    default:
        return libdeflate_deflate_decompress_ex(self->inflater, packed, tile->packed_size, plain,
                                                tile->plain_size, &size,
                                                NULL) == LIBDEFLATE_SUCCESS &&
               size == tile->packed_size;
    }
}
