/*
 * Copies an LZ77 match of any length and distance, a vector at a time.
 *
 * The file that includes this defines vector, VECTOR_SIZE, load_vector, store_vector and
 * splat_8.
 */
#include "support/util.h"

/* It may write past the match, but writes nothing at or past `limit`. */
static void copy_match(uint8_t *target, size_t length, size_t distance, const uint8_t *limit)
{
    const uint8_t *const end = target + length;
    if (distance == 1 && limit - target >= VECTOR_SIZE) {
        const vector run = splat_8(target[-1]);
        do {
            store_vector(target, run);
            target += VECTOR_SIZE;
        } while (target < end && limit - target >= VECTOR_SIZE);
    }
    /* When the source overlaps the target, only `distance` bytes of a copy are right. But the
     * bytes repeat with that period, so the next copy can use twice the distance. */
    while (target < end && limit - target >= VECTOR_SIZE) {
        store_vector(target, load_vector(target - distance));
        target += min_u64(distance, VECTOR_SIZE);
        if (distance < VECTOR_SIZE)
            distance *= 2;
    }
    for (; target < end; target++)
        *target = *(target - distance);
}
