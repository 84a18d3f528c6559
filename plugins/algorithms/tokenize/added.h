/* Takes the added tokens out of a text, and hands on the stretches between them. */
#ifndef FALLWAY_ALGORITHMS_TOKENIZE_ADDED_H
#define FALLWAY_ALGORITHMS_TOKENIZE_ADDED_H

#include "algorithms/tokenize/model.h"

/* The backend defines these. The first may pass over bytes that start no token under `root`, and
 * even past `end`. */
FUNCTION u32 skip_plain_text(sink *out, u32 root, GLOBAL const u8 *text, u32 at, u32 end);
FUNCTION void encode_stretch(const model *m, GLOBAL const u8 *text, u32 start, u32 end, sink *out);

typedef struct added_token {
    u32 start;
    u32 end;
    u32 id;
} added_token;

FUNCTION u32 trim_white_space(const model *m, GLOBAL const u8 *text, u32 start, u32 end)
{
    while (end > start) {
        const character last = char_before(m, text, start, end);
        if (!is_one_of(last, WHITE_SPACE))
            break;
        end -= last.size;
    }
    return end;
}

/* With none, the result is empty and lies at `end`. */
FUNCTION added_token find_added(const model *m, u32 root, GLOBAL const u8 *text, u32 start, u32 end,
                                sink *out)
{
    added_token found = {end, end, NO_TOKEN};
    u32 at = root != 0 ? start : end;
    while (at < end) {
        at = skip_plain_text(out, root, text, at, end);
        const match longest = longest_match(m, root, text, at, end);
        if (longest.end == at) {
            at++;
            continue;
        }
        const u32 value = TABLE(m, u32, values)[longest.slot];
        if (!(value & TOKEN_SPECIAL) || !m->layout.special_is_text) {
            found.start = value & TOKEN_EATS_SPACE ? trim_white_space(m, text, start, at) : at;
            found.end = longest.end;
            found.id = value & ID_MASK;
            break;
        }
        at = longest.end;
    }
    return found;
}

FUNCTION void encode_with_added(const model *m, GLOBAL const u8 *text, u32 at, u32 end, sink *out)
{
    added_token early = {at, at, NO_TOKEN};
    while (at < end) {
        if (early.end <= at)
            early = find_added(m, m->layout.added_root, text, at, end, out);
        added_token next = find_added(m, m->layout.late_root, text, at, early.start, out);
        if (next.id == NO_TOKEN)
            next = early;
        encode_stretch(m, text, at, next.start, out);
        if (next.id != NO_TOKEN)
            *out->cursor++ = next.id;
        at = next.end;
    }
}

#endif
