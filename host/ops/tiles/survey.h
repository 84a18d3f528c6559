/* Listing the tiles of a container that lies on a device, from its headers alone. */
#ifndef FALLWAY_OPS_TILES_SURVEY_H
#define FALLWAY_OPS_TILES_SURVEY_H

#include "base/bytes.h"
#include "dispatch/call.h"

/* An input of up to this size is as quickly fetched. */
#define SURVEY_WINDOW (64 * KIB)

/*
 * Appends the tiles of a resident input, larger than that, which is one whole container: BGZF,
 * GDeflate, CGPU or a series of small zstd frames. They are only a guess until they have been
 * decoded.
 *
 * Anything else, damaged or merely unusual, is FWY_BAD_INPUT. Its message is not for the caller,
 * since only reading the whole input can tell which.
 */
fwy_status survey_tiles(call *call, fwy_input input, fwy_tile_format *format, bytes *tiles);

#endif
