/*
 * Decoding gzip, zlib or bare DEFLATE from any compressor, on the engine's backends.
 *
 * The caller owns the compressed bytes, and offers again those that were not consumed:
 *
 *     gzip_stream_start(&stream, FWY_INFLATE_GZIP, 0);
 *     while (!stream.has_ended) {
 *         top the input up to gzip_stream_appetite(), or to what a pipe has ready
 *         TRY(gzip_stream_decode_some(&stream, call, &piece, most_plain, output));
 *         use and clear the output; if it is empty, wait for more input
 *     }
 *
 * When it needs more input, less than 1 MiB is left over.
 * Input and output in library buffers reach a GPU with no copy. Messages say where the damage is,
 * but do not name the file.
 */
#ifndef FALLWAY_OPS_TILES_GZIP_STREAM_H
#define FALLWAY_OPS_TILES_GZIP_STREAM_H

#include <fallway/plugin/gzip.h>

#include "dispatch/call.h"

static inline size_t gzip_window_size(const fwy_inflate_place *place)
{
    return place->member_size < FWY_INFLATE_WINDOW_SIZE ? place->member_size
                                                        : FWY_INFLATE_WINDOW_SIZE;
}

/* Plain data, which needs no clean-up. After a failure it cannot go on. */
typedef struct gzip_stream {
    fwy_inflate_wrapper wrapper;
    /* May be set after starting. The stream then ends before anything but padding and another
     * member, and leaves that unconsumed. Otherwise it is bad input. */
    bool may_be_followed;
    bool has_ended; /* the last input is consumed, and the whole is sound */
    /* The last member was one of BGZF and was not empty. If the stream has ended, it was cut. */
    bool lacks_end_marker;

    /* The rest is the decoder's own. */
    bool is_in_bgzf;
    double ratio;         /* plain bytes for each compressed one, lately */
    uint64_t input_limit; /* for one job; low while jobs end early */
    uint64_t plain_size;  /* in all, so far */
    fwy_inflate_place place;
    uint8_t window[FWY_INFLATE_WINDOW_SIZE];
} gzip_stream;

/* The stream's next bytes: `input` from `offset` on. Decoding moves `offset` past what it used. */
typedef struct gzip_piece {
    fwy_input input;
    uint64_t offset;
    bool is_last; /* no more bytes will come */
} gzip_piece;

/* Messages count bytes from `file_offset`. */
void gzip_stream_start(gzip_stream *self, fwy_inflate_wrapper wrapper, uint64_t file_offset);

/* The least `most_plain` that keeps this call's threads busy. A GPU does best with 256 MiB. */
uint64_t gzip_usual_plain_size(const call *call);

/* How much input is likely to give that much output. Less only costs speed. */
uint64_t gzip_stream_appetite(const gzip_stream *self, uint64_t most_plain);

/* Appends up to `most_plain` bytes, which is at least 258. It appends none only if it needs more
 * input or the stream has ended. Backends are chosen for call->expected_work, in plain bytes. */
fwy_status gzip_stream_decode_some(gzip_stream *self, call *call, gzip_piece *piece,
                                   uint64_t most_plain, fwy_buffer *output);

#endif
