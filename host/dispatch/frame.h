/* The frame round every public operation. It keeps two promises for all of them: a failure leaves
 * the output empty, and no result stands that came from a backend which has since been caught in a
 * wrong answer. */
#ifndef FALLWAY_DISPATCH_FRAME_H
#define FALLWAY_DISPATCH_FRAME_H

#include "dispatch/call.h"

typedef struct call_frame call_frame;

/* Checks the operation's arguments and does its work. It may be run again from the start. */
typedef fwy_status call_body(call *call, const call_frame *given);

/* The arguments that operations share. One that has more puts this first in a larger struct. */
struct call_frame {
    call_body *body;
    fwy_engine *engine;
    const void *prepared;
    fwy_input input;
    const void *options;
    fwy_buffer *output; /* empty when the body starts, unless it holds the input */
    const fwy_call *user;
    bool has_no_output;
    bool *has_failed;        /* optional: set by any failure, even one before the body has run */
    const atomic_bool *stop; /* in a submitted call: another thread cancels by setting it */
};

/* Runs the call, or submits it if the caller asked for a future. The frame is the first member of a
 * struct of `size` bytes. */
fwy_status frame_run(const call_frame *given, size_t size);

/* The same for a plain frame, given by its members. */
#define FRAME_RUN(...) frame_run(&(call_frame){__VA_ARGS__}, sizeof(call_frame))

#endif
