/* Sequences gathered end to end, as the queries of a scan or as pairs. Zeroed, it is empty. */
#ifndef FALLWAY_OPS_ALIGN_LETTER_LIST_H
#define FALLWAY_OPS_ALIGN_LETTER_LIST_H

#include "ops/align/text.h"

typedef struct letter_list {
    uint32_t count;
    bytes letters;
    bytes starts; /* count + 1, unless the list is empty */
} letter_list;

/* Adds a sequence, whose letters the caller then writes at *letters. */
fwy_status letter_list_extend(letter_list *self, size_t length, char **letters);

fwy_status letter_list_add(letter_list *self, text sequence, bool takes_other_strand);

void letter_list_clear(letter_list *self);
void letter_list_free(letter_list *self);

static inline const uint64_t *letter_list_starts(const letter_list *self)
{
    return (const uint64_t *)self->starts.data;
}

static inline text letter_list_get(const letter_list *self, uint32_t index)
{
    const uint64_t *const start = letter_list_starts(self) + index;
    return (text){(const char *)self->letters.data + start[0], start[1] - start[0]};
}

#endif
