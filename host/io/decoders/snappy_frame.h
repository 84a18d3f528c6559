/* Snappy's framing format, for reading and writing. A chunk is a type, a 24-bit size and data. */
#ifndef FALLWAY_IO_DECODERS_SNAPPY_FRAME_H
#define FALLWAY_IO_DECODERS_SNAPPY_FRAME_H

#include "support/tile_crc.h"

#define SNAPPY_SIGNATURE "\xff\6\0\0sNaPpY"
#define SNAPPY_CRC_OFFSET UINT32_C(0xa282ead8)

enum {
    SNAPPY_CHUNK_COMPRESSED = 0,
    SNAPPY_CHUNK_STORED = 1,
    SNAPPY_CHUNK_FIRST_SKIPPABLE = 0x80,
    SNAPPY_CHUNK_SIGNATURE = 0xff,

    SNAPPY_HEADER_SIZE = 4,
    SNAPPY_DATA_AT = 8, /* after the masked CRC-32C of the plain bytes */
    SNAPPY_MAX_PLAIN_SIZE = 65536,
    SNAPPY_MAX_CHUNK_SIZE = 8 * SNAPPY_MAX_PLAIN_SIZE, /* more than the wordiest coding of that */
};

static inline uint32_t snappy_mask(uint32_t crc)
{
    return (crc >> 15 | crc << 17) + SNAPPY_CRC_OFFSET;
}

static inline uint32_t snappy_unmask(uint32_t masked)
{
    const uint32_t rotated = masked - SNAPPY_CRC_OFFSET;
    return rotated << 15 | rotated >> 17;
}

#endif
