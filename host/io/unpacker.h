/* Decodes a file of compressed streams, of any formats, as `cat` joins them. It tells each by its
 * signature, hands it to its decoder, and accounts for every byte between and after them. */
#ifndef FALLWAY_IO_UNPACKER_H
#define FALLWAY_IO_UNPACKER_H

#include "io/decoder.h"
#include "io/format.h"

/* Decoders that use an engine's backends. They stand in for those of the libraries. */
typedef struct backend_decoders {
    const decoder_class *classes[CONTAINER_COUNT]; /* NULL where there is none */
    tile_decoder *decode_tiles;
} backend_decoders;

/* Zeroed but for the first six members, it is ready. It must not move once it has run. */
typedef struct unpacker {
    const backend_decoders *backends; /* NULL without an engine */
    bool needs_backend;               /* for a format that has such a decoder */
    bool allows_no_end_marker;
    bool is_raw_deflate;
    uint64_t most_plain_size; /* 0: no limit */
    uint64_t job_size;        /* as in fwy_reader_options */

    decoding file;
    uint64_t plain_size;
    uint64_t checked_size; /* of that, how much was in streams that have ended */
    fwy_container first_container;
    bool has_finished;

    /* The rest is private. */
    bool has_begun;
    bool is_in_stream;
    fwy_container container;
    uint64_t stream_start;
    const decoder_class *class;
    void *state;
    fwy_buffer *scratch;
    pool own_pool;
} unpacker;

/* What to decode, and how much of it. */
typedef struct unpacker_turn {
    fwy_input input; /* from `offset` on, it is the file from self->file.position */
    uint64_t offset;
    bool is_last;
    bool is_whole;
    uint64_t enough; /* the turn ends once it has appended this much, or needs more input */
    uint64_t room;   /* about the most that it should append */
} unpacker_turn;

fwy_status unpacker_run(unpacker *self, call *call, unpacker_turn turn, fwy_buffer *output);
void unpacker_clear(unpacker *self);

/* Bad input if that is more than its limit. */
fwy_status unpacker_check_size(const unpacker *self, uint64_t plain_size);

/* The work for which to choose a backend, given the size of a file. It is none if the result goes
 * to one thread, and the engine has enough threads to outrun that one. */
uint64_t unpacker_work_expected(const call *call, uint64_t stored_size, bool feeds_one_thread);

#endif
