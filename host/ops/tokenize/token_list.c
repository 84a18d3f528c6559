#include "ops/tokenize/token_list.h"

#include <inttypes.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "support/util.h"

fwy_status token_list_add(token_list *self, const void *text, size_t size, int64_t id,
                          uint32_t marks)
{
    if (size > FWY_VOCAB_MAX_TOKEN_SIZE)
        return fail(FWY_BAD_INPUT, "a token of %zu bytes is past the limit of %d", size,
                    FWY_VOCAB_MAX_TOKEN_SIZE);
    if (id < 0 || id >= FWY_VOCAB_MAX_IDS)
        return fail(FWY_BAD_INPUT, "id %" PRId64 " is not between 0 and %" PRIu32, id,
                    FWY_VOCAB_MAX_IDS - 1);
    const token_entry added = {(uint32_t)self->text.size, (uint32_t)size, (uint32_t)id | marks};
    TRY(bytes_append(&self->text, text, size));
    TRY(bytes_append(&self->entries, &added, sizeof added));
    self->id_count = (uint32_t)max_u64(self->id_count, (uint64_t)id + 1);
    self->longest = (uint32_t)max_u64(self->longest, size);
    return FWY_OK;
}

void token_list_free(token_list *self)
{
    bytes_free(&self->entries);
    bytes_free(&self->text);
    *self = (token_list){0};
}

/* A slot holds the high half of a token's hash, and its place in the list counted from 1. Returns
 * the slot of this token, or the empty one where it belongs. */
static uint64_t *probe(const token_index *self, const uint8_t *text, size_t size, uint64_t hash)
{
    for (uint32_t place = (uint32_t)hash;; place++) {
        uint64_t *const slot = &self->slots[place & self->mask];
        if (*slot == 0)
            return slot;
        if (*slot >> 32 != hash >> 32)
            continue;
        const token_entry *const found = &token_list_entries(self->list)[(uint32_t)*slot - 1];
        if (found->size == size && memcmp(self->list->text.data + found->offset, text, size) == 0)
            return slot;
    }
}

fwy_status token_index_build(token_index *self, const token_list *list)
{
    const uint32_t count = token_list_count(list);
    const token_entry *const entries = token_list_entries(list);
    size_t capacity = 1;
    while (capacity < 2 * (size_t)count)
        capacity *= 2;
    *self = (token_index){list, calloc(capacity, sizeof *self->slots), (uint32_t)capacity - 1};
    if (!self->slots)
        return fail_no_memory();
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *const text = list->text.data + entries[i].offset;
        const uint64_t hash = XXH3_64bits(text, entries[i].size);
        uint64_t *const slot = probe(self, text, entries[i].size, hash);
        if (*slot)
            return fail(FWY_BAD_INPUT, "ids %" PRIu32 " and %" PRIu32 " are the same token",
                        entries[(uint32_t)*slot - 1].value, entries[i].value);
        *slot = hash >> 32 << 32 | (i + 1);
    }
    return FWY_OK;
}

uint32_t token_index_find(const token_index *self, const uint8_t *text, size_t size)
{
    const uint32_t place = (uint32_t)*probe(self, text, size, XXH3_64bits(text, size));
    return place ? token_list_entries(self->list)[place - 1].value : FWY_NO_TOKEN;
}

void token_index_free(token_index *self)
{
    free(self->slots);
    self->slots = NULL;
}

fwy_status decode_table_build(decode_table *self, const token_list *list, bool ids_are_unique)
{
    const size_t starts_size = ((size_t)list->id_count + 1) * sizeof(uint32_t);
    TRY(bytes_reserve(&self->starts, starts_size));
    TRY(bytes_reserve(&self->text, list->text.size + DECODE_TABLE_PADDING));
    uint32_t *const starts = memset(self->starts.data, 0, starts_size);
    const token_entry *const entries = token_list_entries(list);

    /* In the first pass, starts[id] holds the position of that id in the list, counted from 1. The
     * second pass replaces it with an offset. */
    for (uint32_t i = 0; i < token_list_count(list); i++) {
        const uint32_t id = FWY_TOKEN_ID(entries[i].value);
        if (starts[id] && ids_are_unique)
            return fail(FWY_BAD_INPUT, "two tokens have id %" PRIu32, id);
        starts[id] = i + 1;
    }
    uint32_t size = 0;
    for (uint32_t id = 0; id <= list->id_count; id++) {
        const token_entry entry = starts[id] ? entries[starts[id] - 1] : (token_entry){0};
        starts[id] = size;
        if (entry.size > 0)
            memcpy(self->text.data + size, list->text.data + entry.offset, entry.size);
        size += entry.size;
    }
    memset(self->text.data + size, 0, DECODE_TABLE_PADDING);
    self->starts.size = starts_size;
    self->text.size = size;
    return FWY_OK;
}

void decode_table_free(decode_table *self)
{
    bytes_free(&self->starts);
    bytes_free(&self->text);
}
