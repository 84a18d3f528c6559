/* Lays the vocabulary's trie out again at a word a node. Low ids are the common tokens, so nodes
 * are placed in order of id: that gathers what most walks touch in a small part of the array. */
#include <limits.h>
#include <stdlib.h>

#include "algorithms/tokenize/tables.h"
#include "support/slot_map.h"

#define NONE UINT32_MAX
/* Finding room for a node's children, in the units of build_progress. */
#define PLACEMENT_WORK 16

/* About a slot of the vocabulary's own trie. */
typedef struct source_node {
    u32 first_child;
    u32 next_sibling;
    u32 next_of_id;
    u32 packed_slot;
    bool is_expanded;
} source_node;

typedef struct trie_packer {
    packed_trie *trie;
    const fwy_vocab_header *vocab;
    const u32 *base;
    const u32 *check;
    const u32 *values;
    source_node *sources;
    u32 *first_of_id;
    slot_map *map;
    build_progress *progress;
    u32 capacity;
} trie_packer;

static bool grow(u32 **array, u32 capacity)
{
    u32 *const grown = realloc(*array, capacity * sizeof *grown);
    if (grown)
        *array = grown;
    return grown;
}

/* Keeps a step from any base within the arrays. A free slot's label fits a base that no node has.
 */
static bool cover_slots(trie_packer *self)
{
    packed_trie *const trie = self->trie;
    const u32 slots = self->map->top + BYTE_VALUES;
    if (slots > self->capacity) {
        self->capacity = 2 * slots;
        if (!grow(&trie->nodes, self->capacity) || !grow(&trie->values, self->capacity))
            return false;
    }
    for (; trie->slots < slots; trie->slots++) {
        trie->nodes[trie->slots] = (trie->slots - SLOT_MAP_UNUSED_BYTE) & NODE_LABEL_MASK;
        trie->values[trie->slots] = NO_TOKEN;
    }
    return true;
}

static u32 label_of(const trie_packer *self, u32 slot)
{
    return slot - self->base[self->check[slot]];
}

/* Places a node's children, and returns their base; or 0 if the build cannot go on. */
static u32 expand(trie_packer *self, u32 parent, bool takes_every_byte)
{
    u8 labels[BYTE_VALUES];
    u32 count = 0;
    for (; takes_every_byte && count < BYTE_VALUES; count++)
        labels[count] = (u8)count;
    const u32 first = self->sources[parent].first_child;
    for (u32 child = first; child != NONE && !takes_every_byte;
         child = self->sources[child].next_sibling)
        labels[count++] = (u8)label_of(self, child);
    const u32 base = slot_map_place(self->map, labels, count);
    if (base == 0 || !cover_slots(self) || !build_continues(self->progress, PLACEMENT_WORK))
        return 0;

    packed_trie *const trie = self->trie;
    for (u32 i = 0; i < count; i++) {
        trie->nodes[base + labels[i]] = labels[i] | (takes_every_byte ? NODE_IS_TOKEN : 0);
        trie->values[base + labels[i]] = self->vocab->unknown_id;
    }
    for (u32 child = first; child != NONE; child = self->sources[child].next_sibling) {
        const u32 slot = base + label_of(self, child);
        self->sources[child].packed_slot = slot;
        if (self->values[child] != FWY_NO_TOKEN) {
            trie->nodes[slot] |= NODE_IS_TOKEN;
            trie->values[slot] = self->values[child];
        }
    }
    self->sources[parent].is_expanded = true;
    return base;
}

/* `second` is NONE for a token of one byte. */
static void note_opening(u8 *tables, u32 first, u32 second)
{
    const u8 bit = (u8)(1U << first % CHAR_BIT);
    tables[first % NIBBLE_VALUES] |= bit;
    tables[NIBBLE_VALUES + first / NIBBLE_VALUES] |= bit;
    for (u32 byte = 0; byte < BYTE_VALUES; byte++) {
        if (byte == second || second == NONE) {
            tables[2 * NIBBLE_VALUES + byte % NIBBLE_VALUES] |= bit;
            tables[3 * NIBBLE_VALUES + byte / NIBBLE_VALUES] |= bit;
        }
    }
}

/* Places the nodes on the way to the token at `slot`, and notes which bytes it joins. */
static bool place_token(trie_packer *self, u32 slot)
{
    u32 path[MAX_TOKEN_SIZE];
    u32 depth = 0;
    u32 root = slot;
    do {
        path[depth++] = root;
        root = self->check[root];
    } while (self->check[root] != NONE);

    if (!build_continues(self->progress, depth))
        return false;

    const bool is_late = root == self->vocab->roots[FWY_ROOT_ADDED_LATE];
    const bool is_added = is_late || root == self->vocab->roots[FWY_ROOT_ADDED];
    if (is_added)
        note_opening(self->trie->openings[is_late], label_of(self, path[depth - 1]),
                     depth > 1 ? label_of(self, path[depth - 2]) : NONE);
    const bool joins = is_added || self->vocab->variant == FWY_TOKENIZE_GREEDY;
    self->trie->has_plain_added |= is_added && !(self->values[slot] & FWY_TOKEN_SPECIAL);
    for (; depth > 1; depth--) {
        const u32 parent = path[depth - 1];
        if (joins) {
            const u32 pair = label_of(self, parent) * BYTE_VALUES + label_of(self, path[depth - 2]);
            self->trie->joined[pair / 32] |= UINT32_C(1) << pair % 32;
        }
        if (self->sources[parent].is_expanded)
            continue;
        const u32 base = expand(self, parent, false);
        if (base == 0)
            return false;
        self->trie->nodes[self->sources[parent].packed_slot] |= base << NODE_BASE_SHIFT;
    }
    return true;
}

static void link_sources(trie_packer *self, u32 id_count)
{
    const u32 slots = self->vocab->base.count;
    memset(self->first_of_id, (u8)NONE, id_count * sizeof *self->first_of_id);
    for (u32 slot = 0; slot < slots && build_continues(self->progress, 1); slot++)
        self->sources[slot] = (source_node){.first_child = NONE};
    for (u32 slot = 0; slot < slots && build_continues(self->progress, 1); slot++) {
        if (self->check[slot] == NONE)
            continue;
        source_node *const parent = &self->sources[self->check[slot]];
        self->sources[slot].next_sibling = parent->first_child;
        parent->first_child = slot;
        if (self->values[slot] != FWY_NO_TOKEN) {
            u32 *const first = &self->first_of_id[FWY_TOKEN_ID(self->values[slot])];
            self->sources[slot].next_of_id = *first;
            *first = slot;
        }
    }
}

static bool pack(trie_packer *self, u32 id_count)
{
    link_sources(self, id_count);
    if (!build_continues(self->progress, 0) || !cover_slots(self))
        return false;
    for (u32 root = 0; root < FWY_ROOT_COUNT; root++) {
        if (self->vocab->roots[root] == FWY_NO_TOKEN)
            continue;
        self->trie->roots[root] =
            expand(self, self->vocab->roots[root], self->vocab->variant == FWY_TOKENIZE_GREEDY);
        if (self->trie->roots[root] == 0)
            return false;
    }
    for (u32 id = 0; id < id_count; id++)
        for (u32 slot = self->first_of_id[id]; slot != NONE; slot = self->sources[slot].next_of_id)
            if (!place_token(self, slot))
                return false;
    return true;
}

bool packed_trie_build(packed_trie *self, const fwy_vocab_header *vocab, build_progress *progress)
{
    trie_packer work = {
        .trie = self,
        .vocab = vocab,
        .progress = progress,
        .base = fwy_vocab_data(vocab, vocab->base),
        .check = fwy_vocab_data(vocab, vocab->check),
        .values = fwy_vocab_data(vocab, vocab->values),
    };
    u32 id_count = 1;
    for (u32 slot = 0; slot < vocab->values.count; slot++)
        if (work.values[slot] != FWY_NO_TOKEN)
            id_count = (u32)max_u64(id_count, FWY_TOKEN_ID(work.values[slot]) + 1);
    work.sources = malloc(vocab->base.count * sizeof *work.sources);
    work.first_of_id = malloc(id_count * sizeof *work.first_of_id);
    work.map = calloc(1, sizeof *work.map);
    const bool is_built = work.sources && work.first_of_id && work.map && pack(&work, id_count);
    free(work.sources);
    free(work.first_of_id);
    free(work.map);
    return is_built;
}
