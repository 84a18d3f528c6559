/* The bytes of a file, a pipe, memory or a decoder, a piece at a time. */
#ifndef FALLWAY_IO_SOURCE_H
#define FALLWAY_IO_SOURCE_H

#include "base/bytes.h"

/* Lends up to `most` bytes until it is next called. None is the end. */
typedef fwy_status byte_supplier(void *context, size_t most, const fwy_call *call,
                                 fwy_input *piece);

typedef struct byte_source {
    /* Set before opening. */
    const char *name; /* for messages */
    bool may_map;
    size_t piece_size; /* 0 for the default */

    int fd; /* -1 for memory or a supplier */
    byte_supplier *supplier;
    void *supplier_context;
    const uint8_t *memory;
    uint64_t size;  /* 0 if it is not known */
    uint64_t start; /* where the descriptor stood */
    uint64_t position;
    bool at_end;

    bool serves_decoder;
    fwy_input lent;
    bool is_mapped;
    bytes buffer;
} byte_source;

/* Close it whatever the outcome. */
fwy_status byte_source_open(byte_source *self, const char *path);
void byte_source_close(byte_source *self);

/* Lends the last `kept` bytes of the piece before, which must be fewer than a piece may have, and
 * those that come next. There are none of those only at the end. */
fwy_status byte_source_next(byte_source *self, size_t kept, const fwy_call *call, fwy_input *piece);

/* Whether the next piece would come without waiting. */
bool byte_source_is_ready(const byte_source *self);

/* From now on pieces are as large as a decoder may need, and wait a moment for a fast writer. */
void byte_source_serve_decoder(byte_source *self);

/* Whether a decoder that has this much left would work better with more, and can have it at once.
 */
bool byte_source_runs_low(const byte_source *self, size_t left);

#endif
