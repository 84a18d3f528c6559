/* The headers of a zstd frame and of its blocks (RFC 8878, 3.1.1). */
#ifndef FALLWAY_IO_DECODERS_ZSTD_FRAME_H
#define FALLWAY_IO_DECODERS_ZSTD_FRAME_H

#include <fallway.h>

#define ZSTD_BLOCK_HEADER_SIZE 3
#define ZSTD_CHECKSUM_SIZE 4

typedef struct zstd_header {
    size_t size; /* 0 if it is not all there */
    uint64_t window_size;
    bool has_content_size;
    uint64_t content_size;
    bool has_checksum;
} zstd_header;

typedef enum zstd_block_type {
    ZSTD_BLOCK_STORED,
    ZSTD_BLOCK_RUN,
    ZSTD_BLOCK_COMPRESSED,
    ZSTD_BLOCK_RESERVED
} zstd_block_type;

typedef struct zstd_block_header {
    bool is_last;
    zstd_block_type type;
    uint32_t size;        /* plain, but for a compressed block */
    uint32_t stored_size; /* what follows the header */
} zstd_block_header;

/* `data` begins with the magic number, at `position` in its file. A frame that needs a dictionary
 * or too large a window is bad input. */
fwy_status zstd_read_header(const uint8_t *data, size_t size, uint64_t position,
                            zstd_header *header);

zstd_block_header zstd_read_block_header(const uint8_t *data);

#endif
