/* Looking for the start of a block in the middle of a DEFLATE stream. */
#ifndef FALLWAY_CPU_TILES_INFLATE_SEARCH_H
#define FALLWAY_CPU_TILES_INFLATE_SEARCH_H

#include "algorithms/tiles/inflate_codes.h"

/* The first bit from `bit` and below `end` at which a dynamic block's header may start, as far as
 * its counts and its precode show; or `end`. About one bit in a thousand passes by chance. */
uint64_t find_likely_header(packed_bits packed, uint64_t bit, uint64_t end);

#endif
