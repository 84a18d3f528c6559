#ifndef FALLWAY_BENCH_TILES_WORKLOAD_H
#define FALLWAY_BENCH_TILES_WORKLOAD_H

#include "support/bench.h"

/* Text, and its tiles in one format. */
typedef struct workload {
    const uint8_t *plain;
    size_t plain_size;
    fwy_buffer *container; /* a library buffer; of a bare format, only the tiles */
    const uint8_t *packed;
    size_t packed_size;
    fwy_tile_format format;
    const fwy_tile *list;
    size_t count;
} workload;

static inline bool is_bare(fwy_tile_format format)
{
    return format == FWY_TILE_FORMAT_CRUSH_V1 || format >= FWY_TILE_FORMAT_ZSTD;
}

/* The first `size` bytes of the text that every row uses. */
const uint8_t *workload_text(size_t size);

/* Kept until one of another format or size is asked for. */
const workload *workload_for(fwy_tile_format format, size_t size);

void workload_release(void);

#endif
