/* Builds the double-array trie. Once the tokens are sorted, each node is a range of them, and its
 * children are the parts of that range that agree on one more byte. */
#include "ops/tokenize/draft.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/slot_map.h"

typedef struct trie_node {
    uint32_t slot;
    uint32_t depth;
    uint32_t first; /* its range of tokens */
    uint32_t end;
} trie_node;

/* Equal tokens stay in the order in which they were added. */
static int compare_tokens(const void *left, const void *right, void *text)
{
    const token_entry *const a = left;
    const token_entry *const b = right;
    const int order = memcmp((const uint8_t *)text + a->offset, (const uint8_t *)text + b->offset,
                             min_u64(a->size, b->size));
    if (order != 0)
        return order;
    return a->size != b->size ? (int)a->size - (int)b->size : (int)a->offset - (int)b->offset;
}

static fwy_status extend(bytes *array, size_t size, int filler)
{
    if (size <= array->size)
        return FWY_OK;
    TRY(bytes_reserve(array, size - array->size));
    memset(array->data + array->size, filler, size - array->size);
    array->size = size;
    return FWY_OK;
}

static fwy_status cover_slots(vocab_draft *self, const slot_map *map)
{
    if (map->top > FWY_VOCAB_MAX_SLOTS)
        return fail(FWY_BAD_INPUT, "the tokens need more than the limit of %" PRIu32 " trie slots",
                    FWY_VOCAB_MAX_SLOTS);
    const size_t size = map->top * sizeof(uint32_t);
    TRY(extend(&self->base, size, 0));
    TRY(extend(&self->check, size, (uint8_t)FWY_NO_TOKEN));
    return extend(&self->values, size, (uint8_t)FWY_NO_TOKEN);
}

static void set_slot(bytes *array, uint32_t slot, uint32_t value)
{
    store_u32(array->data + slot * sizeof value, value);
}

/* Gives `parent` its value, and places its children and puts them on the stack. */
static fwy_status expand(vocab_draft *self, slot_map *map, const token_list *list, trie_node parent,
                         bytes *stack)
{
    const token_entry *const tokens = token_list_entries(list);
    uint32_t next = parent.first;
    for (; next < parent.end && tokens[next].size == parent.depth; next++)
        set_slot(&self->values, parent.slot, tokens[next].value);

    uint8_t labels[BYTE_VALUES];
    uint32_t firsts[BYTE_VALUES + 1];
    uint32_t count = 0;
    for (; next < parent.end; next++) {
        const uint8_t label = list->text.data[tokens[next].offset + parent.depth];
        if (count == 0 || label != labels[count - 1]) {
            labels[count] = label;
            firsts[count++] = next;
        }
    }
    if (count == 0)
        return FWY_OK;
    firsts[count] = parent.end;

    const uint32_t base = slot_map_place(map, labels, count);
    TRY(cover_slots(self, map));
    set_slot(&self->base, parent.slot, base);
    while (count-- > 0) {
        const trie_node child = {base + labels[count], parent.depth + 1, firsts[count],
                                 firsts[count + 1]};
        set_slot(&self->check, child.slot, parent.slot);
        TRY(bytes_append(stack, &child, sizeof child));
    }
    return FWY_OK;
}

static fwy_status build(vocab_draft *self, slot_map *map)
{
    SCOPED(bytes_free) bytes stack = {0};
    /* Root number i is slot i, so a greedy trie starts at slot 0, as Crayon's does. */
    for (uint32_t root = 0; root < FWY_ROOT_COUNT; root++)
        slot_map_use(map, root);
    TRY(cover_slots(self, map));

    for (uint32_t root = 0; root < FWY_ROOT_COUNT; root++) {
        token_list *const list = &self->roots[root];
        trie_node next = {.slot = root, .end = token_list_count(list)};
        self->header.roots[root] = next.end > 0 ? root : FWY_NO_TOKEN;
        if (next.end == 0)
            continue;
        qsort_r(list->entries.data, next.end, sizeof(token_entry), compare_tokens, list->text.data);
        TRY(bytes_append(&stack, &next, sizeof next));
        while (stack.size > 0) {
            stack.size -= sizeof next;
            memcpy(&next, stack.data + stack.size, sizeof next);
            TRY(expand(self, map, list, next, &stack));
        }
    }
    return FWY_OK;
}

fwy_status draft_build_trie(vocab_draft *self)
{
    slot_map *const map = calloc(1, sizeof *map);
    if (!map)
        return fail_no_memory();
    const fwy_status status = build(self, map);
    free(map);
    return status;
}

trie_match trie_longest_match(const fwy_vocab_header *header, fwy_vocab_root root,
                              const uint8_t *text, size_t size)
{
    trie_match longest = {0, FWY_NO_TOKEN};
    uint32_t slot = header->roots[root];
    for (size_t at = 0; at < size && slot != FWY_NO_TOKEN; at++) {
        uint32_t value;
        slot = trie_follow(header, slot, text[at], &value);
        if (value != FWY_NO_TOKEN)
            longest = (trie_match){at + 1, value};
    }
    return longest;
}
