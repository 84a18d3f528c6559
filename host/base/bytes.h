/* A growing array of bytes, or of any plain type. Zeroed, it is empty. */
#ifndef FALLWAY_BASE_BYTES_H
#define FALLWAY_BASE_BYTES_H

#include <fallway.h>

#include "support/scoped.h"

typedef struct bytes {
    uint8_t *data;
    size_t size;
    size_t capacity;
} bytes;

/* Makes room for `extra` more bytes. Afterwards `data` is not NULL. */
fwy_status bytes_reserve(bytes *array, size_t extra);

fwy_status bytes_append(bytes *array, const void *data, size_t size);

/* Removes the first `size` bytes. */
void bytes_drop_front(bytes *array, size_t size);

void bytes_free(bytes *array);

#endif
