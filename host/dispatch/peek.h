/* Looking into an input that lies on a device, without fetching all of it. */
#ifndef FALLWAY_DISPATCH_PEEK_H
#define FALLWAY_DISPATCH_PEEK_H

#include <fallway/plugin/excerpts.h>

#include "base/bytes.h"
#include "dispatch/call.h"

/* Whether input_view would have to fetch it. */
fwy_status input_is_away(call *call, fwy_input input, bool *is_away);

/* Replaces `part` with a range that lies within the input. */
fwy_status input_peek(call *call, fwy_input input, uint64_t offset, uint64_t size, bytes *part);

/* Replaces `found` with up to `most` excerpts of a resident input, as plugin/excerpts.h defines
 * them. There are none if no running backend can find them where the input lies. The reference
 * does not check them. */
fwy_status input_find_excerpts(call *call, fwy_input input, fwy_excerpt_params wanted, size_t most,
                               bytes *found);

#endif
