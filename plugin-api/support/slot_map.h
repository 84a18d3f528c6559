/* Finds room for a node's children in a double-array trie, trying 64 bases at once. No base is
 * given out twice, and none ends in SLOT_MAP_UNUSED_BYTE; 0 is left for childless nodes. */
#ifndef FALLWAY_SUPPORT_SLOT_MAP_H
#define FALLWAY_SUPPORT_SLOT_MAP_H

#include <stdbool.h>

#include "support/util.h"

#define BYTE_VALUES 256
#define SLOT_MAP_UNUSED_BYTE 0xff
#define SLOT_MAP_CAPACITY (UINT32_C(1) << 23)

/* Holes further back than this are given up. That keeps the search short, and nodes that are
 * placed together close together. */
#define SLOT_MAP_WINDOW 640

/* Zeroed, it is empty. */
typedef struct slot_map {
    uint32_t top; /* no slot from here on is used */
    uint64_t used_slots[SLOT_MAP_CAPACITY / 64];
    uint64_t used_bases[SLOT_MAP_CAPACITY / 64];
} slot_map;

static inline void slot_map_use(slot_map *self, uint32_t slot)
{
    self->used_slots[slot / 64] |= UINT64_C(1) << slot % 64;
    if (slot >= self->top)
        self->top = slot + 1;
}

/* Bit i says whether base 64 * word + i suits these labels. */
static inline uint64_t slot_map_fits(const slot_map *self, uint32_t word, const uint8_t *labels,
                                     uint32_t count)
{
    uint64_t fits = ~self->used_bases[word];
    if (word == 0)
        fits &= ~UINT64_C(1);
    if ((word * 64 + 63) % BYTE_VALUES == SLOT_MAP_UNUSED_BYTE)
        fits &= UINT64_MAX >> 1;
    for (uint32_t i = 0; i < count && fits; i++) {
        const uint64_t *const used = &self->used_slots[word + labels[i] / 64];
        const uint32_t shift = labels[i] % 64;
        fits &= ~(used[0] >> shift | used[1] << 1 << (63 - shift));
    }
    return fits;
}

/* Takes the slots base + label for each label, and returns that base, or 0 if the map is full. */
static inline uint32_t slot_map_place(slot_map *self, const uint8_t *labels, uint32_t count)
{
    const uint32_t last_word = (SLOT_MAP_CAPACITY - 2 * BYTE_VALUES) / 64;
    uint32_t word = self->top > SLOT_MAP_WINDOW ? (self->top - SLOT_MAP_WINDOW) / 64 : 0;
    for (; word <= last_word; word++) {
        const uint64_t fits = slot_map_fits(self, word, labels, count);
        if (!fits)
            continue;
        const uint32_t base = word * 64 + (uint32_t)__builtin_ctzll(fits);
        self->used_bases[word] |= fits & -fits;
        for (uint32_t i = 0; i < count; i++)
            slot_map_use(self, base + labels[i]);
        return base;
    }
    return 0;
}

#endif
