/* The stand-in libcuda's streams. They are as lazy as CUDA's rules allow: work is done only when
 * something waits for it, so a missing wait gives a wrong result every time. */
#ifndef FALLWAY_TESTS_STAND_IN_STREAMS_H
#define FALLWAY_TESTS_STAND_IN_STREAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define STREAM_DEPTH 1024

/* A place in a stream: the number of commands before it. */
struct CUevent_st {
    struct CUstream_st *stream;
    uint64_t position;
    unsigned queries;
};

typedef struct stream_command {
    enum {
        COMMAND_COPY,
        COMMAND_ZERO,
        COMMAND_INVERT,
        COMMAND_WAIT
    } kind;
    uint8_t *target;
    const uint8_t *source;
    size_t size;
    struct CUevent_st event;
} stream_command;

struct CUstream_st {
    stream_command commands[STREAM_DEPTH];
    uint64_t added;
    uint64_t done;
    bool takes_any_memory; /* the backend's transfers, at high priority, must use pinned memory */
};

/* NOLINTNEXTLINE(misc-no-recursion): a stream waits only for earlier work */
static inline void stream_run(struct CUstream_st *stream, uint64_t position)
{
    while (stream->done < position) {
        const stream_command next = stream->commands[stream->done++ % STREAM_DEPTH];
        if (next.kind == COMMAND_WAIT)
            stream_run(next.event.stream, next.event.position);
        if (next.kind == COMMAND_COPY)
            memcpy(next.target, next.source, next.size);
        if (next.kind == COMMAND_ZERO)
            memset(next.target, 0, next.size);
        for (size_t index = 0; next.kind == COMMAND_INVERT && index < next.size; index++)
            next.target[index] = (uint8_t)~next.source[index];
    }
}

static inline void stream_add(struct CUstream_st *stream, stream_command added)
{
    if (stream->added - stream->done == STREAM_DEPTH)
        stream_run(stream, stream->done + 1);
    stream->commands[stream->added++ % STREAM_DEPTH] = added;
}

#endif
