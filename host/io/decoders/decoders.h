/* The decoders that need only a library and the host's threads. */
#ifndef FALLWAY_IO_DECODERS_DECODERS_H
#define FALLWAY_IO_DECODERS_DECODERS_H

#include "io/decoder.h"

extern const decoder_class bgzf_decoder;
extern const decoder_class bzip2_decoder;
extern const decoder_class gzip_decoder;
extern const decoder_class lz4_decoder;
extern const decoder_class snappy_decoder;
extern const decoder_class xz_decoder;
extern const decoder_class zstd_decoder;

#endif
