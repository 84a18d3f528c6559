/* What operations need of inputs and buffers, beyond the public functions. */
#ifndef FALLWAY_DISPATCH_BUFFER_H
#define FALLWAY_DISPATCH_BUFFER_H

#include "dispatch/call.h"

uint64_t input_size(fwy_input input);

/* Refuses an input that has no bytes to read. Reading it would too. */
fwy_status input_check(fwy_input input);

/* The input's bytes in host memory; a resident buffer is fetched. Passing part of a library buffer
 * on with fwy_from_memory costs it the crossing with no copy, so prefer a slice's input_offset. */
fwy_status input_view(call *call, fwy_input input, const uint8_t **data);

void buffer_clear(fwy_buffer *self);

/* Adds bytes made on the host to a buffer of any kind. */
fwy_status buffer_append(call *call, fwy_buffer *self, const void *data, size_t size);

/* Ends a call that built `self` by appending: empties it unless `status` is FWY_OK. */
fwy_status buffer_settle(fwy_buffer *self, fwy_status status);

/* Brackets a call that appends its result to *target. That is `output`, emptied, or a stand-in if
 * `output` holds the input, which is then replaced only if `status` is FWY_OK. */
fwy_status buffer_begin(fwy_buffer *output, fwy_input input, fwy_buffer **target);
fwy_status buffer_end(call *call, fwy_buffer *output, fwy_buffer *target, fwy_status status);

/* Refuses an input that overlaps an output which cannot be both. */
fwy_status buffer_check_overlap(const fwy_buffer *self, fwy_input input);

/* Whether it is a library or resident buffer, which can be both input and output of a call. */
bool buffer_owns_memory(const fwy_buffer *self);

bool buffer_is_resident(const fwy_buffer *self);
bool buffer_is_sink(const fwy_buffer *self);

/* Whether writing to the buffer would change the input. dispatch sees to that itself; a call that
 * clears the buffer and appends to it must ask first. */
bool buffer_overlaps(const fwy_buffer *self, fwy_input input);

/* Exchanges the contents of two buffers that own their memory. Each keeps its kind, and nothing is
 * copied unless a library buffer gets contents that are only on a device. */
fwy_status buffer_swap(call *call, fwy_buffer *a, fwy_buffer *b);

#endif
