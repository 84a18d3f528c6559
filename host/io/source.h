/* The stored bytes of a file, a pipe or memory, a piece at a time. */
#ifndef FALLWAY_IO_SOURCE_H
#define FALLWAY_IO_SOURCE_H

#include "base/bytes.h"

typedef struct byte_source {
    /* Set before opening. */
    const char *name; /* for messages */
    bool may_map;
    size_t piece_size; /* 0 for the default */

    int fd; /* -1 for memory */
    const uint8_t *memory;
    uint64_t size;  /* 0 if it is not known */
    uint64_t start; /* where the descriptor stood */
    uint64_t position;
    bool at_end;

    const void *mapping;
    size_t mapping_size;
    bytes buffer;
} byte_source;

/* Close it whatever the outcome. */
fwy_status byte_source_open(byte_source *self, const char *path);
void byte_source_close(byte_source *self);

/* Lends the next piece, which is empty at the end. With `extends` it lends the last piece, which
 * must have been shorter than a piece may be, and more after it if there is any. */
fwy_status byte_source_next(byte_source *self, bool extends, const fwy_call *call,
                            fwy_input *piece);

/* Whether the next piece would come without waiting. */
bool byte_source_is_ready(const byte_source *self);

/* Makes room in a buffer for pieces, and says how much: 0 once the piece in it is full. */
fwy_status byte_source_make_room(const byte_source *self, bytes *buffer, size_t *room);

#endif
