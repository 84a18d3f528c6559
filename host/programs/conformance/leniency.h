/* The damage that fallway/plugin/tiles.h lets a decoder overlook. */
#ifndef FALLWAY_PROGRAMS_CONFORMANCE_LENIENCY_H
#define FALLWAY_PROGRAMS_CONFORMANCE_LENIENCY_H

#include <fallway/plugin/tiles.h>

static inline bool libraries_overlook(fwy_tiles_variant format, fwy_tile_verdict fault)
{
    if (format == FWY_TILES_DEFLATE)
        return fault == FWY_VERDICT_BAD_CODE;
    return (format == FWY_TILES_ZSTD || format == FWY_TILES_LZ4) && fault != FWY_VERDICT_GOOD &&
           fault != FWY_VERDICT_BAD_CRC;
}

#endif
