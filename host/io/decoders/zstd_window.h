/* The serial stage of a zstd frame: copying each block's literals and matches into a ring that
 * holds the latest plain bytes. */
#ifndef FALLWAY_IO_DECODERS_ZSTD_WINDOW_H
#define FALLWAY_IO_DECODERS_ZSTD_WINDOW_H

#include "io/decoders/zstd_listing.h"

typedef struct zstd_window {
    uint8_t *ring;
    size_t capacity;
    size_t position;
    size_t lap_size; /* where the lap before ended: no block is split */
    uint64_t window_size;
    uint64_t plain_size; /* so far */
    uint32_t recent[ZSTD_RECENT_OFFSETS];
} zstd_window;

/* Begins a frame, in a window that is zeroed or has been used. Besides the frame's window, the
 * latest `kept_size` bytes stay where they were written. False if memory runs out. */
bool window_begin(zstd_window *self, uint64_t window_size, size_t kept_size);
void window_clear(zstd_window *self);

/* Returns the block's plain bytes, or NULL if a match reaches too far. */
const uint8_t *window_append(zstd_window *self, const listed_block *block);

#endif
