/* Moving the contents of resident buffers to and from devices, and making them again when their
 * device is lost. */
#ifndef FALLWAY_DISPATCH_RESIDENT_H
#define FALLWAY_DISPATCH_RESIDENT_H

#include "dispatch/contents.h"

/* Makes sure that the contents are in host memory. A copy on a live device stays there. */
fwy_status resident_fetch(call *call, contents *wanted);

/* Copies a range of contents that are away to `data`, unless they have been lost. */
fwy_status resident_peek(call *call, contents *wanted, uint64_t offset, uint64_t size, void *data,
                         bool *is_read);

/* Has the backend that holds the contents copy part of them to the start of a writable block on its
 * card. If that backend cannot, or fails, *is_copied is false. */
fwy_status resident_hand_over(call *call, contents *placed, uint64_t offset, uint64_t size,
                              shared_block *target, bool *is_copied);

/* These work on a session that the caller has entered. If its backend fails, `why_not` says so. */

/* Copies contents that are in host memory to the device. */
fwy_status resident_place(call *call, session *user, contents *source, fallback *why_not);

/* Places contents that are in a shared block with no copy, if the backend can map that. */
fwy_status resident_lend(call *call, session *user, contents *source, fallback *why_not);

/* Gives the contents at least `capacity` bytes on the device, keeping what they hold. */
fwy_status resident_grow(call *call, session *user, contents *target, uint64_t capacity,
                         fallback *why_not);

/* Appends part of the contents' device memory to `fetched`. */
fwy_status resident_read(call *call, session *user, contents *placed, uint64_t offset,
                         uint64_t size, contents *fetched, fallback *why_not);

/* Runs a variant of REQUEST_COPY that has only side outputs on the contents' device memory. */
fwy_status resident_run(call *call, session *user, task *copying, contents *placed,
                        fallback *why_not);

#endif
