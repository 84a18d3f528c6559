/* Tokens as a file lists them, and the two ways to look them up: by their bytes and by id. */
#ifndef FALLWAY_OPS_TOKENIZE_TOKEN_LIST_H
#define FALLWAY_OPS_TOKENIZE_TOKEN_LIST_H

#include <fallway/plugin/tokenize.h>

#include "base/bytes.h"

typedef struct token_entry {
    uint32_t offset; /* into the list's text */
    uint32_t size;
    uint32_t value; /* its id, and for an added token its marks */
} token_entry;

/* A zeroed list is empty. */
typedef struct token_list {
    bytes entries;
    bytes text;
    uint32_t id_count; /* one more than the highest id */
    uint32_t longest;
} token_list;

static inline uint32_t token_list_count(const token_list *self)
{
    return (uint32_t)(self->entries.size / sizeof(token_entry));
}

static inline const token_entry *token_list_entries(const token_list *self)
{
    return (const token_entry *)self->entries.data;
}

/* Checks the token against the ABI's limits. The caller says where a failure happened. */
fwy_status token_list_add(token_list *self, const void *text, size_t size, int64_t id,
                          uint32_t marks);

void token_list_free(token_list *self);

/* A hash table over a list, which must not change meanwhile. */
typedef struct token_index {
    const token_list *list;
    uint64_t *slots;
    uint32_t mask;
} token_index;

/* Two equal tokens are bad input. Free the index even after a failure. */
fwy_status token_index_build(token_index *self, const token_list *list);

/* The token's id, or FWY_NO_TOKEN. */
uint32_t token_index_find(const token_index *self, const uint8_t *text, size_t size);

void token_index_free(token_index *self);

/* The bytes of each id: token i is `text` from starts[i] up to starts[i + 1]. */
typedef struct decode_table {
    bytes starts; /* uint32_t */
    bytes text;   /* DECODE_TABLE_PADDING more bytes can be read after its end */
} decode_table;

#define DECODE_TABLE_PADDING 16

/* If several tokens share an id, the last is kept; with `ids_are_unique` that is bad input. Free
 * the table even after a failure. */
fwy_status decode_table_build(decode_table *self, const token_list *list, bool ids_are_unique);

void decode_table_free(decode_table *self);

#endif
