/* The CRC that the entry of a tile may give. It needs libdeflate and ISA-L. */
#ifndef FALLWAY_SUPPORT_TILE_CRC_H
#define FALLWAY_SUPPORT_TILE_CRC_H

#include <fallway/plugin/tiles.h>
#include <isa-l/crc.h>
#include <libdeflate.h>

static inline uint32_t tile_crc(uint32_t variant, const uint8_t *plain, size_t size)
{
    return variant == FWY_TILES_SNAPPY ? ~crc32_iscsi((uint8_t *)plain, (int)size, UINT32_MAX)
                                       : libdeflate_crc32(0, plain, size);
}

#endif
