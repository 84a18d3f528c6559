/* Scanning and decoding together: a container's bytes in, its plain bytes out. */
#ifndef FALLWAY_TILES_READER_H
#define FALLWAY_TILES_READER_H

#include "dispatch/call.h"
#include "tiles/scanner.h"

typedef struct reader {
    scanner scanner;
    bool requires_end_marker;
    bytes tiles; /* of the piece in hand */
} reader;

/* Where `input`, from `offset` on, lies in the container: it starts at the scanner's position. */
typedef struct piece {
    fwy_input input;
    uint64_t offset;
    bool is_last;  /* no more bytes will come, so the last part must be whole */
    bool is_whole; /* it is the whole container, and its result replaces the output's contents */
} piece;

/* Decodes the piece's whole tiles, and moves the scanner past all its whole parts. Of several
 * faults the first in the file is reported, so the message does not depend on where pieces are cut.
 */
fwy_status reader_decode(reader *self, call *call, piece next, fwy_buffer *output);

void reader_clear(reader *self);

/* BGZF that ended without its marker is bad input if one is required, and otherwise a warning. */
fwy_status check_end_marker(const call *call, const scanner *ended, bool is_required);

#endif
