/* Finds a signature in two passes, so that the excerpts come out in order. The first counts each
 * group's places. After a prefix sum, each group that has any finds them again and writes them. */
#include "excerpts.h"
#include "scan.clh"

typedef struct excerpt {
    u64 offset;
    u8 bytes[BYTES_BEFORE + BYTES_AFTER];
} excerpt;

FUNCTION u64 first_place(void)
{
    return ((u64)group_id() * EXCERPT_GROUP + local_id()) * PLACES_PER_THREAD;
}

/* A bit for each of the four places that start in `word`. */
FUNCTION u32 match_word(u32 word, u32 next, u32 signature, u32 mask)
{
    u32 found = 0;
#pragma unroll
    for (u32 byte = 0; byte < 4; byte++)
        found |= (u32)((funnel_right(word, next, 8 * byte) & mask) == signature) << byte;
    return found;
}

/* A bit for each of this thread's places. */
FUNCTION u64 match_places(GLOBAL const u8 *input, u64 length, u32 signature, u32 mask)
{
    const u64 first = first_place();
    if (first + sizeof signature > length)
        return 0;
    GLOBAL const u32x4 *const vectors = (GLOBAL const u32x4 *)(input + first);
    u32 next = *(GLOBAL const u32 *)(input + first + PLACES_PER_THREAD);
    u64 found = 0;
#pragma unroll
    for (i32 index = PLACES_PER_THREAD / sizeof *vectors - 1; index >= 0; index--) {
        const u32x4 words = vectors[index];
        found = found << 16 | match_word(words.w, next, signature, mask) << 12 |
                match_word(words.z, words.w, signature, mask) << 8 |
                match_word(words.y, words.z, signature, mask) << 4 |
                match_word(words.x, words.y, signature, mask);
        next = words.x;
    }
    const u64 whole = length - first - sizeof signature + 1;
    return whole < PLACES_PER_THREAD ? found & (((u64)1 << whole) - 1) : found;
}

FUNCTION u32 count_places(u64 found)
{
    return count_ones((u32)found) + count_ones((u32)(found >> 32));
}

KERNEL(EXCERPT_GROUP)
count_excerpts(GLOBAL const u8 *input, u64 length, u32 signature, u32 mask, GLOBAL u64 *counts)
{
    GROUP_SHARED u32 space[SCAN_SPACE(EXCERPT_GROUP)];
    const u64 found = match_places(input, length, signature, mask);
    u32 total;
    group_scan_u32(count_places(found), space, EXCERPT_GROUP, &total);
    if (local_id() == 0)
        counts[group_id()] = total;
}

KERNEL(EXCERPT_GROUP)
write_excerpts(GLOBAL const u8 *input, u64 length, u32 signature, u32 mask,
               GLOBAL const u64 *starts, GLOBAL excerpt *excerpts, u64 room)
{
    GROUP_SHARED u32 space[SCAN_SPACE(EXCERPT_GROUP)];
    const u64 start = starts[group_id()];
    const bool has_any = start < min(starts[group_id() + 1], room);
    u64 found = has_any ? match_places(input, length, signature, mask) : 0;
    u32 total;
    u64 index = start + group_scan_u32(count_places(found), space, EXCERPT_GROUP, &total);
    for (; found && index < room; found &= found - 1, index++) {
        const u64 offset = first_place() + count_places(~found & (found - 1));
        excerpts[index].offset = offset;
        for (u32 byte = 0; byte < BYTES_BEFORE + BYTES_AFTER; byte++) {
            const u64 at = offset + byte - BYTES_BEFORE; /* it wraps before the input's start */
            excerpts[index].bytes[byte] = at < length ? input[at] : 0;
        }
    }
}
