/* LZ4's frame format, for reading and writing: a header, blocks that each begin with their size, a
 * size of 0, and perhaps a checksum of the contents. */
#ifndef FALLWAY_IO_DECODERS_LZ4_FRAME_H
#define FALLWAY_IO_DECODERS_LZ4_FRAME_H

#include <stddef.h>
#include <stdint.h>
#include <xxhash.h>

#define LZ4_FRAME_MAGIC UINT32_C(0x184d2204)
#define LZ4_LEGACY_MAGIC UINT32_C(0x184c2102)
#define LZ4_BLOCK_IS_STORED UINT32_C(0x80000000)

enum {
    LZ4_FLAGS_AT = 4,
    LZ4_BLOCK_CODE_AT = 5, /* in its high four bits */
    LZ4_LEAST_HEADER_SIZE = 7,
    LZ4_FIELD_SIZE = 4, /* a magic number, a block's size, or a checksum */

    LZ4_HAS_DICTIONARY = 0x01,
    LZ4_HAS_CONTENT_CHECKSUM = 0x04,
    LZ4_HAS_CONTENT_SIZE = 0x08,
    LZ4_HAS_BLOCK_CHECKSUMS = 0x10,
    LZ4_IS_INDEPENDENT = 0x20,
    LZ4_FORMAT_VERSION = 0x40,
    LZ4_FORMAT_VERSION_MASK = 0xc2, /* with a bit that is reserved */

    LZ4_LEAST_BLOCK_CODE = 4,
    LZ4_MOST_BLOCK_CODE = 7,
    LZ4_LEGACY_BLOCK_SIZE = 8 << 20,
    LZ4_WINDOW_SIZE = 65536,
};

static inline size_t lz4_block_size(unsigned code)
{
    return (size_t)256 << 2 * code;
}

/* The last byte of a header of this size. */
static inline uint8_t lz4_header_checksum(const uint8_t *header, size_t size)
{
    return (uint8_t)(XXH32(header + LZ4_FLAGS_AT, size - LZ4_FLAGS_AT - 1, 0) >> 8);
}

#endif
