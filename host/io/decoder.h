/*
 * What the decoder of a compressed format is.
 *
 * It is called again and again with the stored bytes that are at hand. Each time it takes some from
 * the front and appends a bounded amount to the output, so the same decoder serves a reader that
 * asks for pieces and a stream that is given them. One that does neither needs more input, and if
 * there is none the file is truncated. None may need more than MOST_NEEDED_AT_ONCE to go on.
 */
#ifndef FALLWAY_IO_DECODER_H
#define FALLWAY_IO_DECODER_H

#include "base/error.h"
#include "base/pool.h"
#include "dispatch/call.h"
#include "support/util.h"

#define MOST_NEEDED_AT_ONCE (16 * MIB)

/* A whole file of less than this is not worth starting a thread for. */
#define SMALL_FILE_SIZE (64 * KIB)

/* How far back a format may refer, which is memory that its decoder must have. */
#define MOST_WINDOW (2 * GIB)

/* Appends tiles to `output` on the engine's backends. */
typedef fwy_status tile_decoder(call *call, fwy_tile_format format, fwy_input input,
                                const fwy_tile *tiles, size_t count, fwy_buffer *output);

/* The decoding of one file, which may hold many streams. */
typedef struct decoding {
    call *call; /* it may have no engine */
    pool *pool;
    tile_decoder *decode_tiles; /* NULL: the host decodes them */

    /* The stored bytes at hand: they are `input` from `offset` on, and the file from `position`. */
    const uint8_t *data;
    size_t size;
    fwy_input input;
    uint64_t offset;
    uint64_t position;
    bool is_last;  /* the file ends with them */
    bool is_whole; /* they are the whole file, so the result may stay on a device */

    fwy_buffer *output;
    uint64_t enough;      /* the caller would be content with this much more */
    uint64_t serial_room; /* how much one thread should make before it returns */
    uint64_t batch_room;  /* and about how much many threads, or a backend, should */

    /* Set by decoders. */
    bool has_ended;         /* the stream has, and whatever follows is told by its signature */
    uint64_t to_skip;       /* bytes from `position` on that mean nothing */
    bool awaits_end_marker; /* the latest BGZF member was not empty */
} decoding;

typedef struct decoder_class {
    size_t state_size; /* it starts zeroed, and goes on to the next stream of the same format */
    fwy_status (*step)(void *state, decoding *file);
    void (*clear)(void *state); /* optional */
    bool may_be_padded;         /* zeros may follow a stream */
    bool takes_any_output;      /* otherwise the output is a library buffer */
} decoder_class;

void decoding_consume(decoding *self, size_t size);

/* Adds `size` bytes to the output for the caller to fill, and later takes back those not filled. */
fwy_status decoding_extend(decoding *self, size_t size, uint8_t **plain);
void decoding_retract(decoding *self, size_t size);

/* About how much the host's threads should decode at once. */
uint64_t decoding_host_room(const decoding *self);

/* Bad input: "the FORMAT data is damaged PLACE byte POSITION: CAUSE". */
fwy_status fail_damaged(const char *format, const char *place, uint64_t position,
                        const char *cause);

#endif
