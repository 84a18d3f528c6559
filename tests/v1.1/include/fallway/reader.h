/* Reading files, whatever their compression. */
#ifndef FALLWAY_READER_H
#define FALLWAY_READER_H

#include <fallway/decompress.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Gives the contents of a file, pipe or device in order, a piece at a time and in bounded memory.
 * One thread at a time. After a failure, a reader can only be closed.
 *
 * Compression is told by content, never by name. Every fwy_container is decoded as fwy_decompress
 * decodes it, ahead of the caller and in parallel where the format allows; so is what that holds,
 * up to four layers deep. Any other compression is bad input that names the format. So is text in
 * UTF-16 or UTF-32, which no operation understands.
 *
 * A forked child can only close a reader that had begun to decompress.
 */
typedef struct fwy_reader fwy_reader;

enum {
    /* Give the bytes as they are stored: decode nothing and refuse nothing. */
    FWY_READER_RAW = 1,
    /* The contents are not text, so undo one layer at most, whatever they then look like. */
    FWY_READER_BINARY = 2,
    /* Refuse every compression, as a caller must that writes the contents back. */
    FWY_READER_REFUSE_COMPRESSED = 4,
    /* As FWY_DECOMPRESS_ALLOW_NO_END_MARKER. */
    FWY_READER_ALLOW_NO_END_MARKER = 8,
    /* Map a large file, which is faster than copying it. If the file then shrinks or its disk
     * fails, reading a piece raises SIGBUS. */
    FWY_READER_MAP = 16,
    /* Refuse compression inside compression, as a caller must that compresses the contents again.
     */
    FWY_READER_ONE_LAYER = 32,
    /* Give just what fwy_decompress would: undo exactly one layer, so plain input is bad. */
    FWY_READER_DECOMPRESS = 64
};

typedef struct fwy_reader_options {
    size_t struct_size;
    uint64_t flags; /* FWY_READER_* */
    /* The most bytes in a piece, from 4096 up. By default, enough to keep a backend busy. */
    size_t piece_size;
    /* Optional: decode on its backends and threads. The reader keeps it open. Without one, it uses
     * a thread for each processor, and refuses GDeflate and CGPU. */
    fwy_engine *engine;
    /* If not 0, compressed data that holds more bytes than this is bad input. */
    uint64_t max_size;
    /* Where the pieces go on to many threads, and so a GPU may pay for decoding them: the stored
     * bytes of all the job's files. Backends are then chosen for the whole. */
    uint64_t job_size;
} fwy_reader_options;

/* "-" is standard input, from where it now stands. Nothing is read yet. */
FWY_API fwy_status fwy_reader_open(const char *path, const fwy_reader_options *options,
                                   fwy_reader **reader);

/* The memory is not copied, so it must outlive the reader. */
FWY_API fwy_status fwy_reader_open_memory(const void *data, size_t size,
                                          const fwy_reader_options *options, fwy_reader **reader);

FWY_API void fwy_reader_close(fwy_reader *reader);

/* Lends the next piece, as memory, until the reader is next read or closed. From a pipe it is what
 * has arrived, so a slow writer's lines come through at once. An empty piece is the end, and only
 * then is the whole known to be sound. `call` can cancel it, and its report gets the decoding. */
FWY_API fwy_status fwy_reader_next(fwy_reader *reader, fwy_input *piece, const fwy_call *call);

/* Whether the file is compressed, which is known from the first piece on, even an empty one. If so,
 * the optional *container gets the format of its first stream and outermost layer. */
FWY_API bool fwy_reader_container(const fwy_reader *reader, fwy_container *container);

/* In bytes as they are stored: how many there are, or 0 if that is not known, as of a pipe; and how
 * many went into the pieces so far. */
FWY_API uint64_t fwy_reader_stored_size(const fwy_reader *reader);
FWY_API uint64_t fwy_reader_stored_position(const fwy_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
