/* Gets the first ids of long documents without tokenizing the rest. */
#ifndef FALLWAY_OPS_TOKENIZE_LEADING_IDS_H
#define FALLWAY_OPS_TOKENIZE_LEADING_IDS_H

#include "ops/tokenize/text_call.h"

typedef struct document_ids {
    const uint8_t *text;
    size_t size;
    size_t taken; /* the ids are those of a part of this many bytes; `size` if they are all */
    uint64_t first;
    uint64_t count;
} document_ids;

typedef struct leading_ids {
    text_call tokenizing; /* its call, vocab and flags */
    document_ids *documents;
    size_t count;
    uint64_t wanted;     /* each document gets more ids than this, or all that it has */
    bool compares_pairs; /* and the one of each two that has more in all gets more */
    fwy_buffer *scratch;
    bytes *ids;
} leading_ids;

/* Whether that is likely to save anything for a document of this size. */
bool is_worth_cutting(const fwy_vocab *vocab, uint64_t wanted, uint64_t size);

/* Fills in the documents, which have their text and size, and appends their ids. */
fwy_status find_leading_ids(const leading_ids *job);

#endif
