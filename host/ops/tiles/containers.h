/* The layouts of the containers, for reading and for writing. Offsets are within each part. */
#ifndef FALLWAY_OPS_TILES_CONTAINERS_H
#define FALLWAY_OPS_TILES_CONTAINERS_H

#include <fallway.h>

#include "io/decoders/gzip_header.h"
#include "support/util.h"

/* Compares with a string literal, which may hold NULs. */
#define BEGINS_WITH(data, literal) (memcmp(data, literal, sizeof(literal) - 1) == 0)

/* ---- BGZF: gzip members, each with its own size in a "BC" subfield -------------------------- */

#define GZIP_SIGNATURE "\x1f\x8b"
#define BGZF_SIGNATURE GZIP_SIGNATURE "\x08\x04"
#define BGZF_SIZE_SUBFIELD "BC\x02\x00"
/* All of the usual header but the member's size, less 1. */
#define BGZF_HEADER BGZF_SIGNATURE "\0\0\0\0\0\xff\x06\0" BGZF_SIZE_SUBFIELD
#define BGZF_END_MARKER BGZF_HEADER "\x1b\0\x03\0\0\0\0\0\0\0\0\0"

enum {
    BGZF_USUAL_HEADER_SIZE = 18,
    BGZF_TRAILER_PLAIN_SIZE_AT = 4, /* after the CRC */
    BGZF_TRAILER_SIZE = GZIP_TRAILER_SIZE,
};

/* A .gzi file is a 64-bit count, then one of these for each member but the first. */
typedef struct tile_checkpoint {
    uint64_t offset;
    uint64_t plain_offset;
} tile_checkpoint;

/* ---- Seekable zstd: frames, then a skippable one with their sizes and a footer --------------- */

#define SEEK_TABLE_MAGIC UINT32_C(0x184d2a5e)
#define SEEK_FOOTER_MAGIC UINT32_C(0x8f92eab1)

enum {
    SEEK_HEADER_SIZE = 8,
    SEEK_ENTRY_SIZE = 8,      /* the frame's size and its plain size; then perhaps a checksum */
    SEEK_FOOTER_FLAGS_AT = 4, /* after the count of frames */
    SEEK_FOOTER_MAGIC_AT = 5,
    SEEK_FOOTER_SIZE = 9,
    SEEK_HAS_CHECKSUMS = 0x80,
    SEEK_RESERVED_FLAGS = 0x7c,
    SEEK_MAX_FRAMES = 1 << 27,
};

static inline size_t seek_entry_size(const uint8_t *footer)
{
    const bool has_checksums = footer[SEEK_FOOTER_FLAGS_AT] & SEEK_HAS_CHECKSUMS;
    return SEEK_ENTRY_SIZE + (has_checksums ? sizeof(uint32_t) : 0);
}

/* The size of the table's frame, if a file that ends with these bytes ends with one; or else 0. */
static inline uint64_t seek_table_size(const uint8_t *footer, uint64_t file_size)
{
    const uint64_t count = load_u32(footer);
    const uint64_t size = SEEK_HEADER_SIZE + count * seek_entry_size(footer) + SEEK_FOOTER_SIZE;
    const bool is_footer = load_u32(footer + SEEK_FOOTER_MAGIC_AT) == SEEK_FOOTER_MAGIC &&
                           !(footer[SEEK_FOOTER_FLAGS_AT] & SEEK_RESERVED_FLAGS);
    return is_footer && count <= SEEK_MAX_FRAMES && size <= file_size ? size : 0;
}

/* ---- GDeflate: a header, a table of 32-bit starts, then the tiles --------------------------- */

#define GDEFLATE_SIGNATURE "\x04\xfb"
/* Microsoft's demo puts this and a 64-bit size first. */
#define GDEFLATE_DEMO_SIGNATURE "GDEFLATE"

enum {
    GDEFLATE_DEMO_PREFIX_SIZE = 16,
    GDEFLATE_COUNT_AT = 2,
    GDEFLATE_SIZES_AT = 4, /* the code for the tile size, below the last tile's plain size */
    GDEFLATE_TILE_SIZE_BITS = 2,
    GDEFLATE_TILE_SIZE_CODE = 1,
    GDEFLATE_HEADER_SIZE = 8,
    GDEFLATE_TILE_SIZE = 65536,
    GDEFLATE_MAX_TILES = 65535,
};

/* ---- CGPU: a header, tiles with headers of their own, an index and a footer ----------------- */

#define CRUSH_SIGNATURE "CR\x01"
#define CGPU_SIGNATURE "CGPU"

enum {
    CRUSH_PLUGIN_AT = 3,
    CRUSH_PLUGIN_CGPU = 3,
    CRUSH_PLAIN_SIZE_AT = 4,
    CRUSH_FLAGS_AT = 12,
    CRUSH_HEADER_SIZE = 16,
    CRUSH_HAS_CRC = 1,
    CRUSH_HAS_METADATA = 2,

    CGPU_VERSION = 2,
    CGPU_ALIGNMENT = 128,
    CGPU_TILE_SIZE = 65536,
    CGPU_USUAL_FLAGS = 5, /* checksums, and entropy checked */
    CGPU_TILE_STORED = 1,
    CGPU_TILE_LAST = 2,
};

/* These have no padding, so they are the bytes of the file. */
typedef struct cgpu_header {
    char signature[4];
    uint32_t version;
    uint8_t writer[8];
    uint32_t tile_size;
    uint8_t sub_streams;
    uint8_t flags;
    uint16_t reserved;
    uint64_t plain_size;
    uint64_t tile_count;
    uint8_t spare[24];
} cgpu_header;

typedef struct cgpu_tile_header {
    uint8_t version;
    uint8_t flags;
    uint8_t sub_streams;
    uint8_t reserved;
    uint32_t size;
    uint32_t plain_size;
    uint32_t crc; /* 0: none */
    uint8_t spare[16];
} cgpu_tile_header;

typedef struct cgpu_index_header {
    uint32_t tile_count;
    uint32_t reserved;
} cgpu_index_header;

typedef struct cgpu_index_entry {
    uint64_t offset; /* of the tile's header, from the container's */
    uint32_t size;
    uint32_t plain_size;
    uint32_t crc;
    uint32_t flags;
} cgpu_index_entry;

typedef struct cgpu_footer {
    uint64_t index_offset;
    uint32_t index_size;
    uint32_t crc; /* of the two members before it */
    uint32_t version;
    char signature[4];
} cgpu_footer;

/* The footer gives the index's size in 32 bits. */
#define CGPU_MAX_TILES ((UINT32_MAX - sizeof(cgpu_index_header)) / sizeof(cgpu_index_entry))

/* The header's size with its padding, which an empty container lacks. */
static inline uint64_t cgpu_head_size(uint64_t tile_count)
{
    return tile_count == 0 ? sizeof(cgpu_header) : CGPU_ALIGNMENT;
}

static inline uint64_t cgpu_padded_size(uint64_t tile_size)
{
    return round_up(sizeof(cgpu_tile_header) + tile_size, CGPU_ALIGNMENT);
}

static inline uint64_t cgpu_index_size(uint64_t tile_count)
{
    return sizeof(cgpu_index_header) + tile_count * sizeof(cgpu_index_entry);
}

static inline cgpu_index_entry cgpu_entry_for(const cgpu_tile_header *tile, uint64_t offset)
{
    return (cgpu_index_entry){offset, tile->size, tile->plain_size, tile->crc, tile->flags};
}

cgpu_footer cgpu_footer_for(uint64_t index_offset, uint64_t tile_count);

#endif
