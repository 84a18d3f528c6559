/* Decoding gzip in order, on one thread. */
#ifndef FALLWAY_IO_GZIP_H
#define FALLWAY_IO_GZIP_H

#include "io/source.h"

#define BGZF_LACKS_END_MARKER                                                                \
    "the BGZF end-of-file marker is missing, so the file is truncated; `fallway decompress " \
    "--no-strict` reads what is left"

typedef struct gzip_decoder gzip_decoder;

/* `first` is the piece that `source` has just lent. Close it whatever the outcome. */
fwy_status gzip_open(byte_source *source, fwy_input first, bool allows_no_end_marker,
                     gzip_decoder **decoder);
void gzip_close(gzip_decoder *self);

/* As byte_source_next, for the plain bytes. */
fwy_status gzip_next(gzip_decoder *self, bool extends, const fwy_call *call, fwy_input *piece);

/* How much of what the source has lent is still to be decoded. */
size_t gzip_backlog(const gzip_decoder *self);

/* A member's size, from the "BC" subfield of its extra field; 0 if it has none, so is not BGZF. */
size_t gzip_bgzf_member_size(const uint8_t *extra, size_t extra_size);

#endif
