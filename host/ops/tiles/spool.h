/* Bytes that must wait for what goes before them: in memory while they are few, then in a file. */
#ifndef FALLWAY_OPS_TILES_SPOOL_H
#define FALLWAY_OPS_TILES_SPOOL_H

#include <stdio.h>

#include "base/bytes.h"
#include "dispatch/call.h"

/* Zeroed, it is empty, and never leaves memory. */
typedef struct spool {
    bool may_use_file;
    bytes latest;
    FILE *earlier;
} spool;

fwy_status spool_append(spool *self, const void *data, size_t size);

/* Appends everything to `output`. The spool can then only be cleared. */
fwy_status spool_drain(spool *self, call *call, fwy_buffer *output);

void spool_clear(spool *self);

#endif
