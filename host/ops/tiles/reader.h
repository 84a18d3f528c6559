/* Scanning and decoding together: a container's bytes in, its plain bytes out. */
#ifndef FALLWAY_OPS_TILES_READER_H
#define FALLWAY_OPS_TILES_READER_H

#include "dispatch/call.h"
#include "ops/tiles/scanner.h"

typedef struct container_reader {
    scanner scanner;
    bool allows_no_end_marker;
    bool is_in_stream; /* the container may go on after the latest piece */
    bytes tiles;       /* of the piece in hand */
} container_reader;

/* Where `input`, from `offset` on, lies in the container: it starts at the scanner's position. */
typedef struct container_piece {
    fwy_input input;
    uint64_t offset;
    bool is_last;  /* no more bytes will come, so the last part must be whole */
    bool is_whole; /* it is the whole container, and its result replaces the output's contents */
    uint64_t room; /* if not 0, no more tiles are taken once they hold this much */
} container_piece;

fwy_status reader_start(container_reader *self, const fwy_decompress_options *theirs);

/* Decodes the piece's whole tiles, and moves the scanner past all its whole parts, up to the
 * container's end. Of several faults the first in the file is reported, so the message does not
 * depend on where pieces are cut.
 */
fwy_status reader_decode(container_reader *self, call *call, container_piece next,
                         fwy_buffer *output);

void reader_clear(container_reader *self);

/* BGZF that ended without its marker is bad input, or a warning if the options allow it. */
fwy_status reader_check_end(const container_reader *self, const call *call, const scanner *ended);

#endif
