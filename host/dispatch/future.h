#ifndef FALLWAY_DISPATCH_FUTURE_H
#define FALLWAY_DISPATCH_FUTURE_H

#include "dispatch/frame.h"

/* Copies the frame, which has `frame_size` bytes in all, and queues it. Sets *user->future. */
fwy_status future_submit(const call_frame *given, size_t frame_size, const fwy_call *user);

#endif
