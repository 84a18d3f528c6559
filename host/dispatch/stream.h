/* The part of a stream that every operation shares: holding back the input that a step could not
 * yet decide, and offering it again, joined to what follows. */
#ifndef FALLWAY_DISPATCH_STREAM_H
#define FALLWAY_DISPATCH_STREAM_H

#include "dispatch/call.h"

typedef struct stream_class {
    /* Appends to `output` what is certain from `input`, starting at `offset`, and sets *consumed
     * to the bytes from there that it is done with: all of them if `is_last`. It is what bounds the
     * rest, by failing. Under `is_last` it is called once, perhaps with no input. */
    fwy_status (*step)(void *state, call *call, fwy_input input, uint64_t offset, bool is_last,
                       fwy_buffer *output, uint64_t *consumed);
    void (*release)(void *state);
} stream_class;

/* Takes over `state`, even when it fails. */
fwy_status stream_open(fwy_engine *engine, const stream_class *class, void *state,
                       fwy_stream **stream);

/* fwy_stream_write or fwy_stream_finish within a call, appending to `output`: for chaining. */
fwy_status stream_push(fwy_stream *self, call *call, fwy_input chunk, bool is_last,
                       fwy_buffer *output);

#endif
