/* Moving the contents of resident buffers to and from devices, and making them again when their
 * device is lost. */
#ifndef FALLWAY_DISPATCH_RESIDENT_H
#define FALLWAY_DISPATCH_RESIDENT_H

#include "dispatch/run.h"

/* Makes sure that the contents are in host memory. A copy on a live device stays there. */
fwy_status resident_fetch(call *call, contents *wanted);

/* These work on a run's session, and can set it back. */

/* Copies the source, which is in host memory, to the device. */
fwy_status resident_place(run *user);

/* Gives the target at least `capacity` bytes on the device, keeping what it holds. */
fwy_status resident_grow(run *user, uint64_t capacity);

/* Appends part of the source's or the target's device memory to `fetched`. */
fwy_status resident_read(run *user, contents *placed, uint64_t offset, uint64_t size,
                         contents *fetched);

#endif
