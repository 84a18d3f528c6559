/*
 * One large zstd frame on several threads.
 *
 * Only the copying of matches must be done in order, and it is about a third of the work. So blocks
 * go in batches through three stages, which run side by side: one batch is listed, by as many
 * threads as it has blocks; the one before it is copied into the window; and the one before that is
 * hashed and delivered.
 */
#ifndef FALLWAY_IO_DECODERS_ZSTD_PIPELINE_H
#define FALLWAY_IO_DECODERS_ZSTD_PIPELINE_H

#include "io/decoder.h"
#include "support/zstd_headers.h"

typedef struct zstd_pipeline zstd_pipeline;

/* Whether it would beat libzstd on the frame that is at hand, to judge by the first blocks. */
bool pipeline_is_worthwhile(const decoding *file, zstd_header header);

/* Consumes that frame's header. *pipeline is NULL at first, and serves frame after frame. */
fwy_status pipeline_begin(zstd_pipeline **pipeline, decoding *file, zstd_header header);

/* As the step of a decoder_class. */
fwy_status pipeline_step(zstd_pipeline *self, decoding *file);

void pipeline_close(zstd_pipeline *self);

#endif
