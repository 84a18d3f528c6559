/* One job of FWY_TILES_STREAM, which takes a gzip_stream some way on. */
#ifndef FALLWAY_OPS_TILES_GZIP_TASK_H
#define FALLWAY_OPS_TILES_GZIP_TASK_H

#include "ops/tiles/gzip_stream.h"

/* The stream is within a member, and the piece has bytes left. Moves the stream's place and window,
 * but not the piece's offset. It gets nowhere only if the piece is short and not the last. */
fwy_status gzip_task_run(gzip_stream *stream, call *call, const gzip_piece *piece,
                         uint64_t most_plain, fwy_buffer *output);

/* Whether a backend may be given it. */
bool gzip_place_is_possible(const fwy_inflate_place *place);

/* The operation's known-answer test for this variant. */
fwy_status gzip_self_test(call *call, bool *is_right);

#endif
