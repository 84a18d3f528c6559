/* Where operations take their input and put their results. */
#ifndef FALLWAY_BUFFERS_H
#define FALLWAY_BUFFERS_H

#include <fallway/engine.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Buffers -------------------------------------------------------------------------------- */

/*
 * Where an operation puts its result. The four kinds below work with every operation. A call
 * replaces the buffer's contents and reuses its memory. After a failure the buffer is empty.
 *
 * A library or resident buffer may be both input and output of a call, and a failure then leaves it
 * as it was. Any other overlap is refused, as is any in a stream.
 *
 * Many threads may read a buffer at once. One that is being written belongs to one thread.
 */
typedef struct fwy_buffer fwy_buffer;

/* What an operation reads. Make one with fwy_from_memory or fwy_from_buffer. */
typedef struct fwy_input {
    const void *data;
    size_t size;
    fwy_buffer *buffer;
} fwy_input;

static inline fwy_input fwy_from_memory(const void *data, size_t size)
{
    const fwy_input input = {data, size, NULL};
    return input;
}

/* A NULL buffer is not an empty input: the call refuses it. */
static inline fwy_input fwy_from_buffer(fwy_buffer *buffer)
{
    const fwy_input input = {NULL, buffer ? 0U : 1U, buffer};
    return input;
}

/* A library buffer grows as needed, and reaches isolated backends and their GPUs with no copy. */
FWY_API fwy_status fwy_buffer_open(fwy_buffer **buffer);

/* The caller's own memory, which must outlive the buffer. A call may write to any of it. A result
 * that does not fit is FWY_OUTPUT_FULL, which ends a stream as any failure does. */
FWY_API fwy_status fwy_buffer_open_memory(void *data, size_t capacity, fwy_buffer **buffer);

/* A resident buffer stays on the device that last worked on it, so that a chain of operations
 * crosses the bus once each way. If that device is lost, the engine rebuilds the contents on the
 * next backend. Use it with this engine only. */
FWY_API fwy_status fwy_buffer_open_resident(fwy_engine *engine, fwy_buffer **buffer);

/* Takes the next piece of a result, on the thread that runs the call. To fail the call with
 * FWY_IO_ERROR, set errno and return false. */
typedef bool fwy_sink_fn(void *context, const void *data, size_t size);

/* A sink hands the result over in order as it is made, so memory stays bounded. It keeps nothing:
 * its size is what the latest call handed over. */
FWY_API fwy_status fwy_buffer_open_sink(fwy_sink_fn *sink, void *context, fwy_buffer **buffer);

FWY_API void fwy_buffer_close(fwy_buffer *buffer);

/* In bytes. It moves no data. */
FWY_API size_t fwy_buffer_size(const fwy_buffer *buffer);

/* Borrows the contents until the buffer is next written or closed. A resident buffer is fetched
 * first, and stays on its device as well; nothing else is copied. */
FWY_API fwy_status fwy_buffer_view(fwy_buffer *buffer, const void **data, const fwy_call *call);

/* Sets the size, keeps the contents that still fit, and lends the memory for the caller to fill
 * until the buffer is next given to the library, or the process forks. */
FWY_API fwy_status fwy_buffer_resize(fwy_buffer *buffer, size_t size, void **data);

/* While it is held, that loan outlasts forks, and each process sees only its own writes. Meanwhile
 * the buffer may only be viewed or closed. */
FWY_API void fwy_buffer_hold_loan(fwy_buffer *buffer, bool is_held);

/* Replaces the contents with a copy of `input`. */
FWY_API fwy_status fwy_buffer_assign(fwy_buffer *buffer, fwy_input input, const fwy_call *call);

/* Text as another language stores it. */
typedef struct fwy_piece {
    const void *data;
    uint64_t length; /* in characters, or with width 0 in bytes */
    /* The bytes of each character's code point: 1, 2 or 4. With 0, bytes are copied as they are. */
    uint64_t width;
} fwy_piece;

/* Joins pieces in `text` as UTF-8, on all the engine's threads. No piece may lie in `text`. Unless
 * it is NULL, `offsets` gets the start of each and then the end, as a batch call wants them. */
FWY_API fwy_status fwy_gather(fwy_engine *engine, const fwy_piece *pieces, size_t count,
                              fwy_buffer *text, uint64_t *offsets, const fwy_call *call);

/* ---- Streams -------------------------------------------------------------------------------- */

/* An operation on data that arrives in chunks. Each operation has a function that opens one. The
 * outputs, joined, are the result for the chunks joined, wherever those were cut. One thread at a
 * time. After a failure, a stream can only be closed. */
typedef struct fwy_stream fwy_stream;

/* Says how much input will come in all, so that a backend is chosen for the whole of it. */
FWY_API void fwy_stream_expect(fwy_stream *stream, uint64_t size);

/* Takes all of `chunk`, and puts in `output` what is now certain. */
FWY_API fwy_status fwy_stream_write(fwy_stream *stream, fwy_input chunk, fwy_buffer *output,
                                    const fwy_call *call);

/* Ends the input, and puts the rest of the result in `output`. */
FWY_API fwy_status fwy_stream_finish(fwy_stream *stream, fwy_buffer *output, const fwy_call *call);

FWY_API void fwy_stream_close(fwy_stream *stream);

#ifdef __cplusplus
}
#endif

#endif
