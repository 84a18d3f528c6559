/* The keys and hash tables of plugin/tokenize_islands.h. */
#ifndef FALLWAY_SUPPORT_ISLANDS_H
#define FALLWAY_SUPPORT_ISLANDS_H

#include <fallway/plugin/tokenize_islands.h>

#include "support/characters.h"
#include "support/util.h"

#define SMALLEST_KEY (2 * sizeof(uint32_t))

/* The size of a table that this many keys fill by half or less. */
static inline uint32_t island_slots_for(uint64_t keys)
{
    uint32_t slots = 1;
    while (slots < 2 * keys)
        slots *= 2;
    return slots;
}

static inline bool island_key_equals(const uint32_t *key, uint32_t head, const uint8_t *text)
{
    return *key == head && memcmp(key + 1, text, FWY_ISLAND_SIZE(head)) == 0;
}

/* The slot that has the edit for a key, or else the empty one where it would go. */
static inline uint32_t island_slot(const uint32_t *edits, uint32_t slot_count, uint32_t head,
                                   const uint8_t *text)
{
    uint32_t slot = fwy_island_hash(head, text) % slot_count;
    while (edits[slot] != 0 && !island_key_equals(edits + edits[slot], head, text))
        slot = (slot + 1) % slot_count;
    return slot;
}

#endif
