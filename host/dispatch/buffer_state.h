/* The inside of a buffer, which only the dispatcher shares. */
#ifndef FALLWAY_DISPATCH_BUFFER_STATE_H
#define FALLWAY_DISPATCH_BUFFER_STATE_H

#include "dispatch/buffer.h"
#include "dispatch/contents.h"

struct fwy_buffer {
    contents current;
    contents spare;   /* where a result is made while `current` is the input */
    contents origin;  /* a copy of the caller's memory, for the journal of a resident result */
    segment borrowed; /* the caller's memory */
    bool is_borrowed;

    /* Resident buffers only. Reading one can move it, so readers take turns. */
    fwy_engine *engine;
    card *destination; /* may be NULL */
    pthread_mutex_t lock;
    _Atomic uint32_t generation;
};

/* Checks an input, and holds it if it is resident. One thread may hold it several times. */
fwy_status input_hold(call *call, fwy_input input);
void input_let_go(fwy_input input);

/* Fails if a resident buffer belongs to another engine than the call. `self` may be NULL. */
fwy_status buffer_check_engine(const fwy_buffer *self, const call *call);

/* Makes the spare contents current. */
void buffer_promote_spare(fwy_buffer *self);

#endif
