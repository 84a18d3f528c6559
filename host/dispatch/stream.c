#include "dispatch/stream.h"

#include <stdlib.h>

#include "dispatch/buffer_state.h"
#include "dispatch/engine.h"
#include "dispatch/frame.h"
#include "support/util.h"

/* This much of a chunk, joined to the tail, nearly always settles it. The rest is not copied. */
#define JOINED_SIZE (64 * KIB)

/* A longer tail is offered again only when it has grown by a quarter, so that many small chunks
 * take linear time. */
#define SHORT_TAIL (4 * KIB)

struct fwy_stream {
    fwy_engine *engine;
    const stream_class *class;
    void *state;
    bytes tail;
    size_t retry_size;
    uint64_t expected_size;
    uint64_t seen_size;
    uint64_t relied_on; /* as in a call, over all of its calls */
    bool has_ended;
};

fwy_status stream_open(fwy_engine *engine, const stream_class *class, void *state,
                       fwy_stream **stream)
{
    *stream = engine ? calloc(1, sizeof **stream) : NULL;
    if (!*stream) {
        class->release(state);
        return engine ? fail_no_memory() : fail(FWY_BAD_ARGUMENT, "the engine is NULL");
    }
    **stream = (fwy_stream){.engine = engine_retain(engine), .class = class, .state = state};
    return FWY_OK;
}

void fwy_stream_expect(fwy_stream *stream, uint64_t size)
{
    if (stream)
        stream->expected_size = size;
}

void fwy_stream_close(fwy_stream *stream)
{
    if (!stream)
        return;
    stream->class->release(stream->state);
    bytes_free(&stream->tail);
    fwy_engine_close(stream->engine);
    free(stream);
}

static void note_tail(fwy_stream *self)
{
    self->retry_size = self->tail.size > SHORT_TAIL ? self->tail.size + self->tail.size / 4 : 0;
}

static fwy_status step_tail(fwy_stream *self, call *call, bool is_last, fwy_buffer *output)
{
    if (!is_last && self->tail.size < self->retry_size)
        return FWY_OK;
    uint64_t consumed = 0;
    TRY(self->class->step(self->state, call, fwy_from_memory(self->tail.data, self->tail.size), 0,
                          is_last, output, &consumed));
    bytes_drop_front(&self->tail, consumed);
    note_tail(self);
    return FWY_OK;
}

static fwy_status hold_back(fwy_stream *self, call *call, fwy_input chunk, uint64_t offset,
                            uint64_t size)
{
    const uint8_t *data;
    if (size == 0)
        return FWY_OK;
    TRY(input_view(call, chunk, &data));
    return bytes_append(&self->tail, data + offset, size);
}

static fwy_status push(fwy_stream *self, call *call, fwy_input chunk, bool is_last,
                       fwy_buffer *output)
{
    const uint64_t size = input_size(chunk);
    uint64_t offset = 0;
    /* Until all that is undecided lies within the chunk. */
    while (self->tail.size > offset) {
        const uint64_t joined = min_u64(size - offset, max_u64(JOINED_SIZE, self->tail.size));
        TRY(hold_back(self, call, chunk, offset, joined));
        offset += joined;
        if (offset == size)
            return joined > 0 || is_last ? step_tail(self, call, is_last, output) : FWY_OK;
        TRY(step_tail(self, call, false, output));
    }
    offset -= self->tail.size;
    self->tail.size = 0;
    if (offset == size && !is_last)
        return FWY_OK;

    uint64_t consumed = 0;
    TRY(self->class->step(self->state, call, chunk, offset, is_last, output, &consumed));
    TRY(hold_back(self, call, chunk, offset + consumed, size - offset - consumed));
    note_tail(self);
    return FWY_OK;
}

fwy_status stream_push(fwy_stream *self, call *call, fwy_input chunk, bool is_last,
                       fwy_buffer *output)
{
    if (self->has_ended)
        return fail(FWY_BAD_ARGUMENT, "the stream has finished or failed");
    self->seen_size += input_size(chunk);
    call->expected_work =
        max_u64(call->expected_work, max_u64(self->expected_size, self->seen_size));
    const fwy_status status = push(self, call, chunk, is_last, output);
    self->has_ended = is_last || status != FWY_OK;
    return status;
}

static fwy_status push_given(call *call, const call_frame *given, bool is_last)
{
    fwy_stream *const self = (fwy_stream *)given->prepared;
    if (buffer_overlaps(given->output, given->input))
        return fail(FWY_BAD_ARGUMENT, "a stream's chunk overlaps its output");
    call->has_delivered = true;
    call->relied_on = self->relied_on;
    const fwy_status status = stream_push(self, call, given->input, is_last, given->output);
    self->relied_on = call->relied_on;
    return status;
}

static fwy_status stream_write(call *call, const call_frame *given)
{
    return push_given(call, given, false);
}

static fwy_status stream_finish(call *call, const call_frame *given)
{
    return push_given(call, given, true);
}

fwy_status fwy_stream_write(fwy_stream *stream, fwy_input chunk, fwy_buffer *output,
                            const fwy_call *call)
{
    return FRAME_RUN(stream_write, stream ? stream->engine : NULL, stream, chunk, NULL, output,
                     call, .has_failed = stream ? &stream->has_ended : NULL);
}

fwy_status fwy_stream_finish(fwy_stream *stream, fwy_buffer *output, const fwy_call *call)
{
    return FRAME_RUN(stream_finish, stream ? stream->engine : NULL, stream, .output = output,
                     .user = call, .has_failed = stream ? &stream->has_ended : NULL);
}
