/* The decoders of files that send their work to backends. */
#ifndef FALLWAY_OPS_TILES_DECODERS_H
#define FALLWAY_OPS_TILES_DECODERS_H

#include "io/unpacker.h"

extern const backend_decoders tiles_decoders;

#endif
