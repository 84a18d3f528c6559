#include "io/decoders/gzip_header.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "base/error.h"
#include "support/util.h"

#define SIGNATURE "\x1f\x8b\x08"
#define FLAGS_AT 3
#define FIXED_SIZE 10
#define EXTRA_AT 12
#define MOST_HEADER_SIZE MIB

enum {
    FLAG_TEXT = 1,
    FLAG_HEADER_CRC = 2,
    FLAG_EXTRA = 4,
    FLAG_NAME = 8,
    FLAG_COMMENT = 16,
    FLAGS_RESERVED = 0xe0,
};

/* A subfield is two letters, the size of its data, and the data. */
#define SUBFIELD_SIZE_AT 2
#define SUBFIELD_DATA_AT 4

const char *gzip_read_header(const uint8_t *data, size_t size, size_t *header_size)
{
    *header_size = 0;
    if (memcmp(data, SIGNATURE, min_u64(size, FLAGS_AT)) != 0)
        return "its method is not DEFLATE";
    if (size < EXTRA_AT)
        return NULL;
    const uint8_t flags = data[FLAGS_AT];
    if (flags & FLAGS_RESERVED)
        return "its header has unknown flags";
    size_t at = flags & FLAG_EXTRA ? EXTRA_AT + (size_t)load_u16(data + FIXED_SIZE) : FIXED_SIZE;
    const size_t searched = min_u64(size, MOST_HEADER_SIZE);
    for (unsigned text = FLAG_NAME; text <= FLAG_COMMENT; text *= 2) {
        if (!(flags & text))
            continue;
        const uint8_t *const end = at < searched ? memchr(data + at, 0, searched - at) : NULL;
        if (!end)
            return size < MOST_HEADER_SIZE ? NULL : "its header is past the limit of 1 MiB";
        at = (size_t)(end - data) + 1;
    }
    const size_t crc_size = flags & FLAG_HEADER_CRC ? sizeof(uint16_t) : 0;
    if (at + crc_size > size)
        return NULL;
    if (crc_size && load_u16(data + at) != (uint16_t)libdeflate_crc32(0, data, at))
        return "the CRC of its header is wrong";
    *header_size = at + crc_size;
    return NULL;
}

size_t bgzf_member_size(const uint8_t *data, size_t size, bool *wants_more)
{
    *wants_more = false;
    if (memcmp(data, SIGNATURE, min_u64(size, FLAGS_AT)) != 0 ||
        (size > FLAGS_AT && (data[FLAGS_AT] & ~FLAG_TEXT) != FLAG_EXTRA))
        return 0;
    const size_t end = EXTRA_AT + (size < EXTRA_AT ? 0 : (size_t)load_u16(data + FIXED_SIZE));
    *wants_more = end > size;
    for (size_t at = EXTRA_AT; !*wants_more && at + SUBFIELD_DATA_AT + sizeof(uint16_t) <= end;
         at += SUBFIELD_DATA_AT + load_u16(data + at + SUBFIELD_SIZE_AT)) {
        if (memcmp(data + at, "BC\2\0", SUBFIELD_DATA_AT) == 0)
            return (size_t)load_u16(data + at + SUBFIELD_DATA_AT) + 1;
    }
    return 0;
}

fwy_status bgzf_member_tile(const uint8_t *data, size_t size, fwy_tile *tile)
{
    const size_t header_size = EXTRA_AT + (size_t)load_u16(data + FIXED_SIZE);
    if (size < header_size + GZIP_TRAILER_SIZE)
        return fail(FWY_BAD_INPUT, "its stated size of %zu is less than its header and trailer",
                    size);
    const uint8_t *const trailer = data + size - GZIP_TRAILER_SIZE;
    *tile = (fwy_tile){.offset = header_size,
                       .size = (uint32_t)(size - header_size - GZIP_TRAILER_SIZE),
                       .plain_size = load_u32(trailer + sizeof tile->crc),
                       .crc = load_u32(trailer),
                       .has_crc = true};
    if (tile->plain_size > BGZF_MAX_SIZE)
        return fail(FWY_BAD_INPUT, "its plain size of %" PRIu32 " is past BGZF's limit of %d",
                    tile->plain_size, BGZF_MAX_SIZE);
    return FWY_OK;
}
