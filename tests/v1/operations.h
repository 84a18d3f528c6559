#ifndef FALLWAY_TESTS_V1_OPERATIONS_H
#define FALLWAY_TESTS_V1_OPERATIONS_H

#include <fallway/plugin.h>

typedef struct v1_backend {
    ComputeBackend table;
    const fwy_host *host;
} v1_backend;

/* The "device" is the heap: a resident buffer's handle is its address. */
static inline uint8_t *bytes_of(const fwy_span *span)
{
    const fwy_memory *const buffer = span->buffer;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (buffer->resident ? (uint8_t *)(uintptr_t)buffer->resident : buffer->data) +
           span->offset;
}

fwy_operation_fn v1_replace;
fwy_operation_fn v1_tokenize;
fwy_operation_fn v1_decompress_tiles;
fwy_operation_fn v1_align;

#endif
