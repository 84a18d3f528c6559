/* The wrappers round a DEFLATE stream (RFC 1950 and 1952), for C and for kernels. */
#ifndef FALLWAY_SUPPORT_GZIP_FORMAT_H
#define FALLWAY_SUPPORT_GZIP_FORMAT_H

#include "support/tile_format.h"

/* A kernel defines this as the address space of the stream. */
#ifndef FORMAT_MEMORY
#define FORMAT_MEMORY
#endif

enum {
    MOST_LITLEN_CODES = LAST_LENGTH_SYMBOL + 1,
    MOST_DISTANCE_CODES = LAST_DISTANCE_SYMBOL + 1,
};

enum {
    GZIP_ID_1 = 0x1f,
    GZIP_ID_2 = 0x8b,
    GZIP_METHOD_DEFLATE = 8,
    GZIP_FLAGS_AT = 3,
    GZIP_FIXED_HEADER_SIZE = 10,
    GZIP_LONGEST_HEADER = 1 << 20, /* Fallway's own limit: the format has none */
    GZIP_TRAILER_SIZE = 8,         /* the CRC-32, and the low 32 bits of the size */
    ZLIB_HEADER_SIZE = 2,
    ZLIB_TRAILER_SIZE = 4, /* the Adler-32, highest byte first */
};

enum {
    GZIP_HAS_HEADER_CRC = 0x02,
    GZIP_HAS_EXTRA = 0x04,
    GZIP_HAS_NAME = 0x08,
    GZIP_HAS_COMMENT = 0x10,
    GZIP_RESERVED_FLAGS = 0xe0,
};

/* What gzip_header_size returns in place of a size. */
enum {
    GZIP_HEADER_IS_CUT = 0,
    GZIP_HEADER_IS_NOT_GZIP = -1,
    GZIP_HEADER_HAS_BAD_METHOD = -2,
    GZIP_HEADER_HAS_BAD_FLAGS = -3,
    GZIP_HEADER_HAS_BAD_CRC = -4,
};

FORMAT_FUNCTION int is_zlib_method(unsigned first_byte)
{
    return (first_byte & 0x8f) == GZIP_METHOD_DEFLATE;
}

/* One text in 500 begins with such bytes, so it proves little. */
FORMAT_FUNCTION int is_zlib_header(FORMAT_MEMORY const unsigned char *bytes)
{
    return is_zlib_method(bytes[0]) && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

FORMAT_FUNCTION unsigned gzip_field_16(FORMAT_MEMORY const unsigned char *bytes)
{
    return bytes[0] | (unsigned)bytes[1] << 8;
}

FORMAT_FUNCTION unsigned gzip_header_crc(FORMAT_MEMORY const unsigned char *bytes, unsigned size)
{
    unsigned crc = ~0U;
    for (unsigned at = 0; at < size; at++) {
        crc ^= bytes[at];
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc & 0xffff;
}

/* The place after the zero that ends a string, which is past `size` if there is none. */
FORMAT_FUNCTION unsigned gzip_skip_string(FORMAT_MEMORY const unsigned char *bytes, unsigned at,
                                          unsigned size)
{
    while (at < size && bytes[at] != 0)
        at++;
    return at + 1;
}

/* The size of the member's header that `bytes` begin with. `size` is at most GZIP_LONGEST_HEADER.
 */
FORMAT_FUNCTION int gzip_header_size(FORMAT_MEMORY const unsigned char *bytes, unsigned size)
{
    if ((size > 0 && bytes[0] != GZIP_ID_1) || (size > 1 && bytes[1] != GZIP_ID_2))
        return GZIP_HEADER_IS_NOT_GZIP;
    if (size < GZIP_FIXED_HEADER_SIZE)
        return GZIP_HEADER_IS_CUT;
    const unsigned flags = bytes[GZIP_FLAGS_AT];
    if (bytes[2] != GZIP_METHOD_DEFLATE)
        return GZIP_HEADER_HAS_BAD_METHOD;
    if (flags & GZIP_RESERVED_FLAGS)
        return GZIP_HEADER_HAS_BAD_FLAGS;

    unsigned at = GZIP_FIXED_HEADER_SIZE;
    if (flags & GZIP_HAS_EXTRA)
        at += 2 + (at + 2 <= size ? gzip_field_16(bytes + at) : 0);
    if (flags & GZIP_HAS_NAME)
        at = gzip_skip_string(bytes, at, size);
    if (flags & GZIP_HAS_COMMENT)
        at = gzip_skip_string(bytes, at, size);
    const unsigned end = flags & GZIP_HAS_HEADER_CRC ? at + 2 : at;
    if (end > size)
        return GZIP_HEADER_IS_CUT;
    if (end > at && gzip_field_16(bytes + at) != gzip_header_crc(bytes, at))
        return GZIP_HEADER_HAS_BAD_CRC;
    return (int)end;
}

#endif
