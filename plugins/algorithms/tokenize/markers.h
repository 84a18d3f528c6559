/* Takes the markers out of a text of the split variants, and hands on the stretches between them.
 */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_MARKERS_H
#define FALLWAY_ALGORITHMS_TOKENIZE_MARKERS_H

#include "algorithms/tokenize/splitters.h"

/* The backend defines encode_stretch before this, as for added.h. */
FUNCTION void encode_between_markers(const model *m, GLOBAL const u8 *text, u32 at, u32 end,
                                     sink *out)
{
    while (at < end) {
        u32 marker = at;
        while (marker < end && text[marker] != MARKER)
            marker++;
        encode_stretch(m, text, at, marker, out);
        const u32 id = marker_id(text, marker, end);
        if (id != MARKER_NO_ID)
            *out->cursor++ = id;
        at = marker + MARKER_SIZE;
    }
}

#endif
