/* Reading files, whatever their compression. */
#ifndef FALLWAY_READER_H
#define FALLWAY_READER_H

#include <fallway/buffers.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Gives the contents of a file, pipe or device in order, a piece at a time and in bounded memory.
 * One thread at a time. After a failure, a reader can only be closed.
 *
 * Compression is told by content, never by name. gzip is decoded, BGZF included. It may have any
 * number of members, with zeros between and after them; anything else there is bad input, as is
 * BGZF without its end marker. Any other compression is bad input that names the format, though
 * later releases may decode it. So is text in UTF-16 or UTF-32, which no operation understands.
 */
typedef struct fwy_reader fwy_reader;

enum {
    /* Give the bytes as they are stored: decode nothing and refuse nothing. */
    FWY_READER_RAW = 1,
    /* The contents are not text, so do not refuse them for what they look like once decoded. */
    FWY_READER_BINARY = 2,
    /* Refuse every compression, as a caller must that writes the contents back. */
    FWY_READER_REFUSE_COMPRESSED = 4,
    /* As FWY_DECOMPRESS_ALLOW_NO_END_MARKER. */
    FWY_READER_ALLOW_NO_END_MARKER = 8,
    /* Map a large file, which is faster than copying it. If the file then shrinks or its disk
     * fails, reading a piece raises SIGBUS. */
    FWY_READER_MAP = 16
};

typedef struct fwy_reader_options {
    size_t struct_size;
    uint64_t flags; /* FWY_READER_* */
    /* The most bytes in a piece, from 4096 up. By default, enough to keep a backend busy. */
    size_t piece_size;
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
 * then is the whole known to be sound. Cancelling `call` ends a wait for a pipe. */
FWY_API fwy_status fwy_reader_next(fwy_reader *reader, fwy_input *piece, const fwy_call *call);

/* In bytes as they are stored: how many there are, or 0 if that is not known, as of a pipe; and how
 * many went into the pieces so far. */
FWY_API uint64_t fwy_reader_stored_size(const fwy_reader *reader);
FWY_API uint64_t fwy_reader_stored_position(const fwy_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
