/* Scanning and decoding together: a container's bytes in, its plain bytes out. */
#ifndef FALLWAY_OPS_TILES_READER_H
#define FALLWAY_OPS_TILES_READER_H

#include "dispatch/call.h"
#include "ops/tiles/scanner.h"

typedef struct reader {
    scanner scanner;
    bool allows_no_end_marker;
    bytes tiles; /* of the piece in hand */
} reader;

/* Where `input`, from `offset` on, lies in the container: it starts at the scanner's position. */
typedef struct piece {
    fwy_input input;
    uint64_t offset;
    bool is_last;  /* no more bytes will come, so the last part must be whole */
    bool is_whole; /* it is the whole container, and its result replaces the output's contents */
} piece;

fwy_status reader_start(reader *self, const fwy_decompress_options *theirs);

/* Decodes the piece's whole tiles, and moves the scanner past all its whole parts. Of several
 * faults the first in the file is reported, so the message does not depend on where pieces are cut.
 */
fwy_status reader_decode(reader *self, call *call, piece next, fwy_buffer *output);

void reader_clear(reader *self);

/* BGZF that ended without its marker is bad input, or a warning if the options allow it. */
fwy_status reader_check_end(const reader *self, const call *call, const scanner *ended);

#endif
